package datconf

import (
	"fmt"
	"strings"
)

// Effect is what a faulty line does to programs that hand the file straight to libdat2.
type Effect string

// The effects.
const (
	Skips    Effect = "other DAT programs reject this line"
	Stops    Effect = "other DAT programs reject this line and all that follow"
	Overruns Effect = "libdat2 reads past the end of this field, so other DAT programs may reject the line"
	Corrupts Effect = "this corrupts libdat2's heap, so other DAT programs may crash as they start"
	Unread   Effect = "other DAT programs reject the whole file"
)

// Problem is a line that libdat2 does not read as it was meant.
type Problem struct {
	Path string
	// Line is 0 for a problem of the whole file.
	Line int
	// Name is the line's first field, if it has one.
	Name   string
	Cause  string
	Effect Effect
	// Repaired is true if the meaning is plain, and File.Entries holds it.
	Repaired bool
	// Corrected is the line as it was probably meant, or nil if there is no telling.
	Corrected *Entry
	// Wrapped counts the lines that follow, and are the rest of this one.
	Wrapped int
}

// Where is the file and the line.
func (p Problem) Where() string {
	if p.Line == 0 {
		return p.Path
	}
	return fmt.Sprintf("%s:%d", p.Path, p.Line)
}

// Fix says what to do.
func (p Problem) Fix() string {
	switch {
	case p.Wrapped > 0 && p.Corrected != nil:
		return "join the lines, and write the line as: " + p.Corrected.String()
	case p.Wrapped > 0:
		return "join the lines"
	case p.Corrected != nil:
		return "write the line as: " + p.Corrected.String()
	case p.Line == 0:
		return "save the file as plain UTF-8 with Unix line ends"
	case p.Repaired:
		return "save the file with plain quotes and spaces, Unix line ends and no byte order mark"
	}
	return "start the line with #, or give it these fields: " + strings.Join(fieldNames[:], ", ")
}

func (p Problem) String() string {
	return fmt.Sprintf("%s: %s; %s", p.Where(), p.Cause, p.Effect)
}
