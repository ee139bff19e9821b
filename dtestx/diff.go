package main

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/diff"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// comparison compares two result files of one command.
type comparison struct {
	// flags are those that only this comparison reads. It may be nil.
	flags   func() []cli.Flag
	compare func(c *cli.Context, before, after *result.File, selection diff.Selection) (*diff.Report, error)
}

// comparisons is keyed by the command that wrote the files. A command with its own type of
// result adds its entry from init.
var comparisons = map[string]comparison{
	"check": {compare: compareCases},
	"pair":  {compare: compareCases},
	"side":  {compare: compareCases},
}

func init() { register(diffCommand) }

func diffCommand() *cli.Command {
	flags := []cli.Flag{
		&cli.StringSliceFlag{Name: "match", Usage: "compare only the providers `OLD=NEW`; may be repeated"},
		&cli.StringFlag{Name: "run", Usage: "compare only what matches `REGEX`"},
		&cli.StringFlag{Name: "json", Usage: "write the changes to `FILE` (- is stdout)"},
	}
	for _, name := range slices.Sorted(maps.Keys(comparisons)) {
		if own := comparisons[name].flags; own != nil {
			flags = append(flags, own()...)
		}
	}
	return &cli.Command{
		Name:      "diff",
		Usage:     "show what got worse, better, new or gone between two runs",
		ArgsUsage: "OLD.json NEW.json",
		Description: `Compares two files that --json wrote, and exits 1 on a regression. For check, that is a case that
fails newly or in a new way, is newly skipped, newly known or gone, or has a resource figure that grew.

Examples:
   dtestx diff release.json candidate.json
   dtestx diff --run '^ud/' full.json ud-only.json
   dtestx diff --match old-ucm=new-ucm both.json both.json`,
		Flags:  flags,
		Action: runDiff,
	}
}

func runDiff(c *cli.Context) error {
	if c.NArg() != 2 {
		return exit.CannotRunf("diff needs two files, OLD.json and NEW.json, and got %d", c.NArg())
	}
	files := report.Files{JSON: c.String("json")}
	if err := files.Spare(c.Args().Slice()...); err != nil {
		return err
	}
	run := result.Start[diff.Change]("diff", c.App.Version)
	changes, err := compareFiles(c, c.Args().Get(0), c.Args().Get(1))
	if err != nil {
		return exit.CannotRunf("%s", report.Line(err.Error()))
	}
	out := os.Stdout
	if files.UsesStdout() {
		out = os.Stderr
	}
	if err := changes.WriteText(out); err != nil {
		return err
	}
	run.Arguments, run.Results = os.Args[1:], changes.Changes
	run.Finish(nil)
	if err := files.WriteViews(report.Views{JSON: run.WriteJSON}); err != nil {
		return err
	}
	if changes.Regressions() > 0 {
		return exit.Quiet(exit.Failed)
	}
	return nil
}

func compareFiles(c *cli.Context, oldPath, newPath string) (*diff.Report, error) {
	selection := diff.Selection{Matches: c.StringSlice("match")}
	var err error
	if selection.Run, err = regexp.Compile(c.String("run")); err != nil {
		return nil, exit.CannotRunf("--run: %w", err)
	}
	before, err := result.Open(oldPath)
	if err != nil {
		return nil, err
	}
	after, err := result.Open(newPath)
	if err != nil {
		return nil, err
	}
	if before.Command != after.Command {
		return nil, exit.CannotRunf("%s is a run of %s and %s is a run of %s: they cannot be compared",
			oldPath, before.Command, newPath, after.Command)
	}
	chosen, ok := comparisons[before.Command]
	if !ok {
		return nil, exit.CannotRunf("%s is a run of %s; diff compares runs of %s",
			oldPath, before.Command, strings.Join(slices.Sorted(maps.Keys(comparisons)), ", "))
	}
	return chosen.compare(c, before, after, selection)
}

func compareCases(_ *cli.Context, before, after *result.File, selection diff.Selection) (*diff.Report, error) {
	was, err := result.DecodeCases(before)
	if err != nil {
		return nil, err
	}
	is, err := result.DecodeCases(after)
	if err != nil {
		return nil, err
	}
	return diff.Cases(was, is, selection)
}
