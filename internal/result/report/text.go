// Package report shows a run on a terminal and writes it as JSON, JUnit XML and HTML.
package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/daplharness/dtestx/internal/result"
)

// Text makes text from a provider, a peer or a file safe to show: anything that could move the
// cursor, reorder the line or break XML is spelled out as an escape. Line feeds and tabs stay.
func Text(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

// Line is Text for something that must stay on one line.
func Line(text string) string { return escape(text, "") }

// Plain passes on what is written as Text, so that a provider's output cannot steer the terminal.
type Plain struct{ io.Writer }

func (p Plain) Write(text []byte) (int, error) {
	_, err := io.WriteString(p.Writer, Text(string(text)))
	return len(text), err
}

func escape(text, keep string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case unicode.IsGraphic(r) || strings.ContainsRune(keep, r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
		text = text[size:]
	}
	return out.String()
}

// IsTerminal reports whether w is a terminal that understands escape sequences.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(interface{ Fd() uintptr })
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Colour is the parameter of a terminal's "select graphic rendition".
type Colour string

// The colours in use.
const (
	Bold   Colour = "1"
	Dim    Colour = "2"
	Red    Colour = "1;31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// Palette colours text if it is true.
type Palette bool

// PaletteFor colours only on a terminal, and not if NO_COLOR is set.
func PaletteFor(w io.Writer) Palette { return Palette(IsTerminal(w) && os.Getenv("NO_COLOR") == "") }

// Paint returns text in a colour.
func (p Palette) Paint(colour Colour, text string) string {
	if !p {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

// Verdict returns a verdict in capitals, in its colour, and padded to the width of the longest.
func (p Palette) Verdict(verdict result.Verdict) string {
	colour := Red
	switch verdict {
	case result.Pass:
		colour = Green
	case result.Fixed:
		colour = Cyan
	case result.Skip:
		colour = Dim
	case result.Known:
		colour = Yellow
	}
	return p.Paint(colour, fmt.Sprintf("%-5s", Line(strings.ToUpper(string(verdict)))))
}

// Plural is like "1 case" or "2 cases".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
