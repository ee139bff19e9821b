package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/daplharness/dtestx/internal/result"
)

// Format is a kind of report, by the name of the flag that asks for it.
type Format string

// The formats.
const (
	JSON  Format = "json"
	HTML  Format = "html"
	Draft Format = "write-known"
	JUnit Format = "junit"
)

// Formats lists every format. JUnit is last, so that it can tell of a failure to write another.
var Formats = []Format{JSON, HTML, Draft, JUnit}

// Views write one run in each format. One may be nil if the command has no flag for it.
type Views struct {
	// Run is a *result.Run. It is the JSON, and the other views must show it as it is when they are called.
	Run interface {
		WriteJSON(io.Writer) error
		Stop(cause error)
	}
	JUnit, HTML, Draft func(io.Writer) error
}

func (v Views) of(format Format) func(io.Writer) error {
	if format == JSON && v.Run != nil {
		return v.Run.WriteJSON
	}
	return map[Format]func(io.Writer) error{JUnit: v.JUnit, HTML: v.HTML, Draft: v.Draft}[format]
}

// ViewsOf returns the views of a run of cases.
func ViewsOf(run *result.Run[result.Case]) Views {
	return Views{
		Run:   run,
		JUnit: func(w io.Writer) error { return WriteJUnit(w, run) },
		HTML:  func(w io.Writer) error { return WriteHTML(w, run) },
	}
}

// Files are the reports that a command was asked for. From Claim on, each tells of this run: first that it is
// unfinished, then what Write has for it, and at Close why it gave no verdict, if it did not.
type Files struct {
	// Empty returns the views of a run with no results, that stopped for that cause.
	Empty func(cause error) Views

	claimed []*file
}

type file struct {
	format Format
	path   string
	to     destination
	// views are nil until the command has results.
	views *Views
}

// errUnfinished is what a report says if nothing comes after Claim.
var errUnfinished = errors.New("the run has not finished, or was killed")

// Claim adds a report, and replaces what an earlier run left at its path. It finds out before a long run
// whether the report can be written.
func (f *Files) Claim(format Format, path string) error {
	to, err := resolve(path)
	if err != nil {
		return cannotWrite(path, err)
	}
	added := &file{format: format, path: path, to: to}
	shared := slices.ContainsFunc(f.claimed, func(other *file) bool {
		return other.to.descriptor == to.descriptor && other.to.path == to.path && to.path != os.DevNull
	})
	if shared {
		err = fmt.Errorf("two reports would go to %s: give each its own file", Line(path))
	} else {
		err = Writable(path)
	}
	if !to.stream() {
		added.void(f.Empty(errUnfinished))
	}
	if err == nil || !to.stream() {
		f.claimed = append(f.claimed, added)
	}
	return err
}

// void replaces the file with the view of an empty run, even where the disk has no room for a second file.
func (f *file) void(empty Views) {
	if WriteFile(f.path, empty.of(f.format)) == nil || f.to.stream() {
		return
	}
	var content bytes.Buffer
	if empty.of(f.format)(&content) == nil {
		_ = os.WriteFile(f.to.path, content.Bytes(), 0o666) // The run has an error to tell of already.
	}
}

// Any reports whether a report was asked for.
func (f *Files) Any() bool { return len(f.claimed) > 0 }

// UsesStdout reports whether a report goes to stdout.
func (f *Files) UsesStdout() bool {
	return slices.ContainsFunc(f.claimed, func(each *file) bool { return IsStdout(each.path) })
}

// Terminal is where the view for a reader goes: stdout, unless a report goes there.
func (f *Files) Terminal() io.Writer {
	if f.UsesStdout() {
		return os.Stderr
	}
	return Stdout
}

// Write writes each file from its view. An error in one does not keep back the others. A pipe or a device
// can be written only once, so it waits for Close.
func (f *Files) Write(views Views) (err error) {
	for _, each := range f.claimed {
		if views.of(each.format) == nil {
			continue
		}
		if each.views = &views; !each.to.stream() {
			err = errors.Join(err, WriteFile(each.path, views.of(each.format)))
		}
	}
	return err
}

// errNoReport is what a report says if a command ends well without it.
var errNoReport = errors.New("the command has no such report to give")

// Close ends the reports. ended is the command's error, and conclusive says that its results are a verdict in
// spite of that. A second Close does nothing.
func (f *Files) Close(ended error, conclusive bool) (unwritten error) {
	finish := func(each *file) error {
		switch {
		case each.views == nil:
			each.void(f.Empty(cmp.Or(ended, errNoReport)))
			return nil
		case !conclusive && each.views.Run != nil:
			each.views.Run.Stop(ended)
		case !each.to.stream():
			return nil
		}
		return WriteFile(each.path, each.views.of(each.format))
	}
	for _, each := range f.claimed {
		if !each.to.stream() {
			continue
		}
		if err := finish(each); err != nil {
			unwritten, ended, conclusive = errors.Join(unwritten, err), cmp.Or(ended, err), false
		}
	}
	for _, each := range f.claimed {
		if !each.to.stream() && finish(each) != nil {
			each.void(f.Empty(ended)) // Otherwise it might go on saying that the run passed.
		}
	}
	f.claimed = nil
	return unwritten
}
