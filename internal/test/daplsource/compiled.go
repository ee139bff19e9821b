package daplsource

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Compiled returns the text of each file that has code in the library. Directives, and the lines that
// they leave out, are turned into spaces, so an offset in the text is one in the file.
func (l *Library) Compiled(ctx context.Context) (map[string][]byte, error) {
	dir := filepath.Join(filepath.Dir(l.Path), "compiled")
	kept := func(file string) string { return filepath.Join(dir, strings.ReplaceAll(file, "/", "-")) }
	err := once(dir, func() error {
		for file, units := range l.usedBy {
			text, err := l.blankInactive(ctx, file, units[0])
			if err != nil {
				return err
			}
			if err := os.WriteFile(kept(file), text, 0o644); err != nil {
				return err
			}
		}
		return nil
	})
	texts := map[string][]byte{}
	for file := range l.usedBy {
		if err == nil {
			texts[file], err = os.ReadFile(kept(file))
		}
	}
	return texts, err
}

var (
	lineMarker = regexp.MustCompile(`^# ([0-9]+) "(.*)"`)
	directive  = regexp.MustCompile(`(?m)^[ \t]*#(.*\\\n)*(/\*(?s:.*?)\*/|.)*`)
)

// blankInactive asks the preprocessor which lines of a file the unit holds.
func (l *Library) blankInactive(ctx context.Context, file, unit string) ([]byte, error) {
	text, err := l.tree.Read(file)
	if err != nil {
		return nil, err
	}
	conditional := bytes.Contains(text, []byte("endif"))
	text = directive.ReplaceAllFunc(text, blank)
	if !conditional {
		return text, nil
	}
	args := slices.Concat(l.compiler[1:], []string{"-E", "-fdirectives-only", unit})
	output, err := run(ctx, l.tree.dir, l.compiler[0], args...)
	if err != nil {
		return nil, fmt.Errorf("preprocess %s: %w", unit, err)
	}
	active := map[int]bool{}
	number, inFile := 0, false
	for line := range strings.Lines(output) {
		if marker := lineMarker.FindStringSubmatch(line); marker != nil {
			number, _ = strconv.Atoi(marker[1])
			inFile = filepath.Clean(marker[2]) == file
			continue
		}
		if inFile && strings.TrimSpace(line) != "" {
			active[number] = true
		}
		number++
	}
	for i, line := range slices.Collect(bytes.Lines(text)) {
		if !active[i+1] {
			copy(line, blank(line))
		}
	}
	return text, nil
}

func blank(text []byte) []byte {
	spaces := bytes.Repeat([]byte(" "), len(text))
	for i, c := range text {
		if c == '\n' {
			spaces[i] = c
		}
	}
	return spaces
}
