package report

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/daplharness/dtestx/internal/result"
)

// Files are the paths given to --json, --junit and --html. An empty one was not asked for.
type Files struct {
	JSON, JUnit, HTML string
}

// Views write one run in each format. One may be nil if the command has no flag for it.
type Views struct {
	JSON, JUnit, HTML func(io.Writer) error
}

// Check finds out before a long run whether the files, and any others that the command will
// write, can be written and are all different.
func (f Files) Check(others ...string) error {
	taken := map[string]bool{}
	for _, path := range append([]string{f.JSON, f.JUnit, f.HTML}, others...) {
		if path == "" {
			continue
		}
		if err := Writable(path); err != nil {
			return err
		}
		to, err := resolve(path)
		if err != nil {
			return cannotWrite(path, err)
		}
		place := fmt.Sprint(to.descriptor, to.path)
		if taken[place] && to.path != os.DevNull {
			return fmt.Errorf("two reports would go to %s: give each its own file", Line(path))
		}
		taken[place] = true
	}
	return nil
}

// Spare refuses a report that would replace one of the command's inputs.
func (f Files) Spare(inputs ...string) error {
	for _, path := range []string{f.JSON, f.JUnit, f.HTML} {
		for _, input := range inputs {
			if sameFile(path, input) {
				return fmt.Errorf("the report would replace %s, which is an input: give it another file", Line(input))
			}
		}
	}
	return nil
}

// sameFile reports whether two paths lead to one regular file that exists.
func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

// UsesStdout reports whether a report goes to stdout, so that the terminal view must go to stderr.
func (f Files) UsesStdout() bool {
	return slices.ContainsFunc([]string{f.JSON, f.JUnit, f.HTML}, IsStdout)
}

// Write writes a run of cases to each file.
func (f Files) Write(run *result.Run[result.Case]) error {
	return f.WriteViews(Views{
		JSON:  run.WriteJSON,
		JUnit: func(w io.Writer) error { return WriteJUnit(w, run) },
		HTML:  func(w io.Writer) error { return WriteHTML(w, run) },
	})
}

// WriteViews writes each file from its view. An error in one does not keep back the others.
func (f Files) WriteViews(views Views) error {
	write := func(path string, view func(io.Writer) error) error {
		if path == "" {
			return nil
		}
		return WriteFile(path, view)
	}
	return errors.Join(write(f.JSON, views.JSON), write(f.JUnit, views.JUnit), write(f.HTML, views.HTML))
}

// Terminal is where the view for a reader goes: stdout, unless a report goes there.
func (f Files) Terminal() io.Writer {
	if f.UsesStdout() {
		return os.Stderr
	}
	return os.Stdout
}
