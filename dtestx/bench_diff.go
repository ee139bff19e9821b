package main

import (
	"math"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/bench"
	"github.com/daplharness/dtestx/internal/command/diff"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

func init() { comparisons["bench"] = comparison{flags: benchDiffFlags, compare: compareBenchmarks} }

func benchDiffFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "threshold", Value: "10", Usage: "for bench: fail if the same work takes more than `PERCENT` longer"},
		&cli.Float64Flag{Name: "alpha", Value: 0.01, Usage: "for bench: count a difference only if its p-value is at most `P`"},
		&cli.StringFlag{Name: "html", TakesFile: true, Usage: "for bench: plot both runs in `FILE`"},
	}
}

func compareBenchmarks(c *cli.Context, before, after *result.File, selection diff.Selection) (*diff.Report, error) {
	percent, err := strconv.ParseFloat(strings.TrimSuffix(c.String("threshold"), "%"), 64)
	criteria := bench.Criteria{Threshold: percent / 100, Alpha: c.Float64("alpha")}
	files := report.Files{HTML: c.String("html")}
	switch {
	case err != nil || !(percent >= 0) || math.IsInf(percent, 0):
		return nil, exit.CannotRunf("--threshold %q: it must be a percentage, 0 or more", c.String("threshold"))
	case !(criteria.Alpha > 0 && criteria.Alpha <= 1):
		return nil, exit.CannotRunf("--alpha %g: it must be above 0, and at most 1", criteria.Alpha)
	case files.UsesStdout():
		return nil, exit.CannotRunf("--html needs a file, since the changes go to stdout")
	}
	if err := files.Spare(before.Path, after.Path); err != nil {
		return nil, err
	}
	if err := reportFiles(c).Check(); err != nil {
		return nil, err
	}
	was, err := bench.Decode(before)
	if err != nil {
		return nil, err
	}
	is, err := bench.Decode(after)
	if err != nil {
		return nil, err
	}
	compared, err := bench.Compare(was, is, selection, criteria)
	if err != nil {
		return nil, err
	}
	if err := files.WriteViews(report.Views{HTML: compared.WriteHTML}); err != nil {
		return nil, err
	}
	return &compared.Report, compared.Inconclusive()
}
