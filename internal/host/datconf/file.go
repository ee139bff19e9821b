// Package datconf reads the DAT static registry, dat.conf, without libdat2.
//
// It accepts what libdat2 accepts, says what is wrong with every other line, and repairs the lines
// whose meaning is plain. libdat2 can crash on a malformed file as it loads, so it is only ever
// given what Render writes.
package datconf

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Limits on a registry file.
const (
	MaxBytes = 1 << 20
	MaxLines = 10000
)

// File is a parsed registry file.
type File struct {
	Path string
	// Override is true if DAT_OVERRIDE chose the file.
	Override bool
	// Missing is true if the system has no registry file. Path is then where one belongs.
	Missing bool
	// Entries are the well-formed and the repaired lines, in order.
	Entries  []Entry
	Problems []Problem
}

// Parse reads the content of the file at path. It fails only on what is no registry file at all.
func Parse(path string, content []byte) (*File, error) {
	file := &File{Path: path}
	text, encoding, err := decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if encoding != "" {
		file.Problems = append(file.Problems,
			Problem{Path: path, Cause: "the file " + encoding, Effect: Unread, Repaired: true})
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if len(lines) > MaxLines {
		return nil, fmt.Errorf("%s has %d lines; the limit is %d", path, len(lines), MaxLines)
	}
	for i := 0; i < len(lines); i++ {
		if problem, isWrapped := unwrap(lines[i:]); isWrapped {
			problem.Path, problem.Line, problem.Corrected.Line = path, i+1, i+1
			file.Problems, i = append(file.Problems, problem), i+problem.Wrapped
		} else {
			file.addLine(i+1, lines[i])
		}
	}
	return file, nil
}

func (f *File) addLine(number int, line string) {
	raw := readLine(line)
	r, repaired := meant(line)
	problem := Problem{Path: f.Path, Line: number, Effect: raw.effect}
	if raw.effect == "" {
		problem.Effect = Skips
	}
	if len(r.fields) > 0 {
		problem.Name = r.fields[fieldName]
	}
	if r.entry != nil {
		r.entry.Line = number
		f.Entries = append(f.Entries, *r.entry)
	}
	switch {
	case r.cause != "":
		if problem.Cause, problem.Corrected = r.cause, guess(r.tokens); problem.Corrected != nil {
			problem.Corrected.Line = number
		}
	case len(repaired) == 0, r.entry == nil && problem.Effect == Skips:
		return // A sound line, or a comment or blank line that does no harm.
	default:
		problem.Cause, problem.Repaired = "it has "+strings.Join(repaired, " and "), true
		problem.Corrected = r.entry
	}
	f.Problems = append(f.Problems, problem)
}

// Named returns the entries with exactly this name, in order.
func (f *File) Named(name string) []Entry {
	return slices.DeleteFunc(slices.Clone(f.Entries), func(e Entry) bool { return e.Name != name })
}

// Render writes entries as a file that is safe to give to libdat2.
func Render(entries []Entry) ([]byte, error) {
	var out bytes.Buffer
	for _, entry := range entries {
		if !entry.Writable() {
			return nil, fmt.Errorf("dat.conf cannot hold a line end or a NUL in a field: %q", entry.String())
		}
		out.WriteString(entry.String() + "\n")
	}
	return out.Bytes(), nil
}
