package cli

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/command/bench"
	"github.com/daplharness/dtestx/internal/command/diff"
	"github.com/daplharness/dtestx/internal/result/report"
)

func diffCommand() *cli.Command {
	flags := []cli.Flag{
		&cli.StringSliceFlag{Name: "match", Usage: "compare only the providers `OLD=NEW`; may be repeated"},
		text("run", "compare only what matches `REGEX`"),
		text("json", "write the changes to `FILE` (- is stdout)"),
		&cli.StringFlag{Name: "threshold", Value: "10",
			Usage: "for bench: fail if the same work takes more than `PERCENT` longer"},
		&cli.Float64Flag{Name: "alpha", Value: 0.01,
			Usage: "for bench: count a difference only if its p-value is at most `P`"},
		file("html", "for bench: plot both runs in `FILE`"),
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
		Action: action(runDiff),
	}
}

func runDiff(c *call) error {
	c.refuse(c.NArg() != 2, "diff needs two files, OLD.json and NEW.json, and got %d", c.NArg())
	only, err := regexp.Compile(c.String("run"))
	c.refuse(err != nil, "--run: %w", err)
	percent, err := strconv.ParseFloat(strings.TrimSuffix(c.String("threshold"), "%"), 64)
	c.refuse(err != nil || !(percent >= 0) || math.IsInf(percent, 0),
		"--threshold %q: it must be a percentage, 0 or more", c.String("threshold"))
	criteria := bench.Criteria{Threshold: percent / 100, Alpha: c.Float64("alpha")}
	c.refuse(!(criteria.Alpha > 0 && criteria.Alpha <= 1), "--alpha %g: it must be above 0, and at most 1", criteria.Alpha)
	files := c.reports()
	c.refuse(report.IsStdout(c.String("html")), "--html needs a file, since the changes go to stdout")
	return c.then(diff.Request{
		Old: c.Args().Get(0), New: c.Args().Get(1), Files: files,
		Selection:   diff.Selection{Matches: c.StringSlice("match"), Run: only},
		Comparisons: map[string]diff.Comparison{"bench": criteria.Comparison(files)},
	}.Run)
}
