package daplsource

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Edit puts Text in place of the bytes of File from From up to To.
type Edit struct {
	File     string
	From, To int
	Text     string
	// Renumbers means that Text is whole lines. Otherwise later lines keep their numbers.
	Renumbers bool
}

var editSyntax = regexp.MustCompile(`(?s)^([^:\s]+):([0-9]{1,6})(?:-([0-9]{1,6})|(<))?(?:([ \n])(.*))?$`)

// ParseEdit reads "FILE:LINE TEXT" or "FILE:FIRST-LAST TEXT", which replace whole lines, or
// "FILE:LINE< TEXT", which inserts at the start of one. Without a text the lines are emptied.
func (t *Tree) ParseEdit(spec string) (Edit, error) {
	edit, _, err := t.parse(spec)
	edit.Text += " "
	return edit, err
}

// ParseLines reads the same syntax for an edit that people will read. Its text becomes lines of their own,
// and without one the lines go. A text that follows a space is indented like the first line named;
// one that starts on the next line stays as it is.
func (t *Tree) ParseLines(spec string) (Edit, error) {
	edit, indent, err := t.parse(spec)
	var text strings.Builder
	for line := range strings.Lines(edit.Text) {
		text.WriteString(strings.TrimRight(indent+line, " \t\n") + "\n")
	}
	edit.Text, edit.Renumbers = text.String(), true
	return edit, err
}

func (t *Tree) parse(spec string) (edit Edit, indent string, err error) {
	match := editSyntax.FindStringSubmatch(spec)
	if match == nil {
		return edit, "", fmt.Errorf("edit %.80q: expected FILE:LINE, FILE:FIRST-LAST or FILE:LINE<, and then the text", spec)
	}
	text, err := t.Read(match[1])
	if err != nil {
		return edit, "", fmt.Errorf("edit %.80q: %w", spec, err)
	}
	lines := slices.Collect(bytes.Lines(text))
	first, _ := strconv.Atoi(match[2])
	last, _ := strconv.Atoi(cmp.Or(match[3], match[2]))
	if first < 1 || last < first || last > len(lines) {
		return edit, "", fmt.Errorf("edit %.80q: the file has lines 1 to %d", spec, len(lines))
	}
	edit = Edit{File: match[1], From: len(bytes.Join(lines[:first-1], nil)), Text: match[6]}
	if edit.To = len(bytes.Join(lines[:last], nil)); match[4] != "" {
		edit.To = edit.From
	}
	if line := string(lines[first-1]); match[5] == " " {
		indent = strings.TrimSuffix(line, strings.TrimLeft(line, " \t"))
	}
	return edit, indent, nil
}

// Overlaps reports whether two edits replace the same text, or one inserts into what the other replaces.
func (e Edit) Overlaps(other Edit) bool {
	return e.File == other.File && e.From < other.To && other.From < e.To
}

// Apply makes the edits of one file. Insertions at one place stay in their order, ahead of a replacement.
func Apply(text []byte, edits []Edit) ([]byte, error) {
	var edited []byte
	done := 0
	inOrder := func(a, b Edit) int { return cmp.Or(a.From-b.From, a.To-b.To) }
	for _, edit := range slices.SortedStableFunc(slices.Values(edits), inOrder) {
		if edit.From < done {
			return nil, fmt.Errorf("two edits of %s overlap", edit.File)
		}
		if !edit.Renumbers {
			edit.Text += strings.Repeat("\n", bytes.Count(text[edit.From:edit.To], []byte("\n")))
		}
		edited = append(append(edited, text[done:edit.From]...), edit.Text...)
		done = edit.To
	}
	return append(edited, text[done:]...), nil
}

// copyEdited fills dir with the C files of the tree. Those with no edit are hard links.
func (t *Tree) copyEdited(dir string, edits map[string][]Edit) error {
	return fs.WalkDir(os.DirFS(t.dir), ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case file == "test":
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(dir, file), 0o755)
		case !slices.Contains([]string{".c", ".h", ".map"}, filepath.Ext(file)):
			return nil
		case edits[file] == nil:
			return os.Link(filepath.Join(t.dir, file), filepath.Join(dir, file))
		}
		text, err := t.Read(file)
		if err == nil {
			text, err = Apply(text, edits[file])
		}
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, file), text, 0o644)
	})
}
