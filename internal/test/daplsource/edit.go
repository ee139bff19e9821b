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

// Edit puts Text in place of the bytes of File from From up to To. Later lines keep their numbers.
type Edit struct {
	File     string
	From, To int
	Text     string
}

var editSyntax = regexp.MustCompile(`^([^: ]+):([0-9]{1,6})(?:-([0-9]{1,6})|(<))?(?: (.*))?$`)

// ParseEdit reads "FILE:LINE TEXT" or "FILE:FIRST-LAST TEXT", which replace whole lines, or
// "FILE:LINE< TEXT", which inserts at the start of one. Without a text the lines are emptied.
func (t *Tree) ParseEdit(spec string) (Edit, error) {
	match := editSyntax.FindStringSubmatch(spec)
	if match == nil {
		return Edit{}, fmt.Errorf("edit %q: expected FILE:LINE, FILE:FIRST-LAST or FILE:LINE<, and then the text", spec)
	}
	text, err := t.Read(match[1])
	if err != nil {
		return Edit{}, fmt.Errorf("edit %q: %w", spec, err)
	}
	lines := slices.Collect(bytes.Lines(text))
	first, _ := strconv.Atoi(match[2])
	last, _ := strconv.Atoi(cmp.Or(match[3], match[2]))
	if first < 1 || last < first || last > len(lines) {
		return Edit{}, fmt.Errorf("edit %q: the file has lines 1 to %d", spec, len(lines))
	}
	edit := Edit{File: match[1], From: len(bytes.Join(lines[:first-1], nil)), Text: match[5] + " "}
	if edit.To = len(bytes.Join(lines[:last], nil)); match[4] != "" {
		edit.To = edit.From
	}
	return edit, nil
}

// apply makes the edits of one file. Insertions at one place stay in their order.
func apply(text []byte, edits []Edit) ([]byte, error) {
	var edited []byte
	done := 0
	for _, edit := range slices.SortedStableFunc(slices.Values(edits), func(a, b Edit) int { return a.From - b.From }) {
		if edit.From < done {
			return nil, fmt.Errorf("two edits of %s overlap", edit.File)
		}
		lines := strings.Repeat("\n", bytes.Count(text[edit.From:edit.To], []byte("\n")))
		edited = append(append(edited, text[done:edit.From]...), edit.Text+lines...)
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
			text, err = apply(text, edits[file])
		}
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, file), text, 0o644)
	})
}
