package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// Comparison compares two result files of one command.
type Comparison func(before, after *result.File, selection Selection) (*Report, error)

// Request is one run of the command.
type Request struct {
	Old, New  string
	Selection Selection
	// Comparisons are those of the commands that have a type of result of their own, by command.
	Comparisons map[string]Comparison
	Files       *report.Files
}

// Run compares the files and reports. It fails on a regression.
func (r Request) Run(context.Context) error {
	run := result.Start[Change]("diff", version.String())
	changes, err := r.compare()
	if err != nil {
		return exit.CannotRunf("%s", report.Line(err.Error()))
	}
	run.Results = changes.Changes
	run.Finish(nil)
	err = errors.Join(changes.WriteText(r.Files.Terminal()), r.Files.Write(report.Views{Run: run}))
	return cmp.Or(err, exit.FailedIf(changes.Regressions() > 0))
}

func (r Request) compare() (*Report, error) {
	before, oldErr := result.Open(r.Old)
	after, newErr := result.Open(r.New)
	if err := cmp.Or(oldErr, newErr); err != nil {
		return nil, err
	}
	for _, file := range []*result.File{before, after} {
		if file.Void != "" {
			return nil, fmt.Errorf("%s has no results to compare: %s", file.Path, file.Void)
		}
	}
	all := map[string]Comparison{"check": compareCases, "pair": compareCases, "side": compareCases}
	switch maps.Copy(all, r.Comparisons); {
	case before.Command != after.Command:
		return nil, fmt.Errorf("%s is a run of %s and %s is a run of %s: they cannot be compared",
			r.Old, before.Command, r.New, after.Command)
	case all[before.Command] == nil:
		return nil, fmt.Errorf("%s is a run of %s; diff compares runs of %s",
			r.Old, before.Command, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	return all[before.Command](before, after, r.Selection)
}

func compareCases(before, after *result.File, selection Selection) (*Report, error) {
	was, oldErr := result.DecodeCases(before)
	is, newErr := result.DecodeCases(after)
	if err := cmp.Or(oldErr, newErr); err != nil {
		return nil, err
	}
	return Cases(was, is, selection)
}
