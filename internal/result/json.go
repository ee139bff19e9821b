package result

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/daplharness/dtestx/internal/base/textfile"
)

// MaxFileSize is the size of the largest result file that Open reads.
const MaxFileSize = 256 << 20

// WriteJSON writes the run in the current schema.
func (r *Run[R]) WriteJSON(w io.Writer) error {
	run := *r
	run.Schema = Schema
	if run.Results == nil {
		run.Results = []R{}
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(run)
}

// File is a result file in a schema that we know, whose results are not yet decoded.
type File struct {
	Path string
	// Command wrote the file, and so says what type its results have.
	Command string
	// Void says why the run has no results, if it stopped before the first.
	Void string
	text []byte
}

// Open reads a result file.
func Open(path string) (*File, error) {
	text, err := textfile.Read(path, MaxFileSize)
	if err != nil {
		return nil, err
	}
	file := &File{Path: path, text: text}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, fmt.Errorf("%s is not a result file: expected the JSON object that --json writes", path)
	}
	// The version comes first and alone: in a later schema any other key may have another type.
	var version struct{ Schema *int }
	if err := json.Unmarshal(text, &version); err != nil {
		return nil, file.explain(err)
	}
	switch {
	case version.Schema == nil || *version.Schema < 1:
		return nil, fmt.Errorf(`%s is not a result file: it has no "schema" of 1 or more`, path)
	case *version.Schema > Schema:
		return nil, fmt.Errorf("%s has schema %d, and this dtestx reads up to %d: use a newer dtestx",
			path, *version.Schema, Schema)
	}
	var head struct {
		Command, Stopped string
		Partial          bool
		Results          []struct{ Case, Test string }
	}
	if err := json.Unmarshal(text, &head); err != nil {
		return nil, file.explain(err)
	}
	if head.Results == nil {
		return nil, fmt.Errorf(`%s is not a result file: it has no "results"`, path)
	}
	if head.Partial && len(head.Results) == 0 {
		file.Void = cmp.Or(head.Stopped, "it stopped early")
	}
	// A file that was filtered down to the required keys has no "command".
	if file.Command = head.Command; file.Command == "" {
		file.Command = "check"
		if len(head.Results) > 0 && head.Results[0].Case == "" && head.Results[0].Test != "" {
			file.Command = "bench"
		}
	}
	return file, nil
}

// Decode returns the run in a file whose results have type R.
func Decode[R any](file *File) (*Run[R], error) {
	run := &Run[R]{}
	if err := json.Unmarshal(file.text, run); err != nil {
		return nil, file.explain(err)
	}
	run.Command = file.Command
	return run, nil
}

// DecodeCases returns the run in a file of test results. Each must be whole.
func DecodeCases(file *File) (*Run[Case], error) {
	run, err := Decode[Case](file)
	if err != nil {
		return nil, err
	}
	for i := range run.Results {
		c := &run.Results[i]
		c.Provider, c.Case = strings.TrimSpace(c.Provider), strings.TrimSpace(c.Case)
		c.Verdict = Verdict(strings.ToLower(strings.TrimSpace(string(c.Verdict))))
		if c.Provider == "" || c.Case == "" {
			return nil, fmt.Errorf(`%s: result %d lacks its "provider" or its "case"`, file.Path, i+1)
		}
		if !c.Verdict.Valid() {
			return nil, fmt.Errorf("%s: result %d (%q) has the verdict %q, which is none of %v",
				file.Path, i+1, c.Case, c.Verdict, Verdicts)
		}
	}
	return run, nil
}

func (f *File) explain(err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: not valid JSON: %w", f.Path, textfile.Line(f.text, int(syntax.Offset)-1), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		line := textfile.Line(f.text, int(wrong.Offset)-1)
		return fmt.Errorf("%s:%d: %q cannot be a JSON %s", f.Path, line, strings.ToLower(wrong.Field), wrong.Value)
	}
	if date, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("%s: %q is not an RFC 3339 time, such as 2026-01-02T03:04:05Z", f.Path, date.Value)
	}
	return fmt.Errorf("%s: %w", f.Path, err)
}
