package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/exit"
	"github.com/daplharness/dtestx/internal/explore"
	"github.com/daplharness/dtestx/internal/known"
	"github.com/daplharness/dtestx/internal/report"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/runner"
	"github.com/daplharness/dtestx/internal/softib"
	"github.com/daplharness/dtestx/internal/version"
)

// openStage makes sure that the provider opens. Call the function when done with the stage.
func openStage(c *cli.Context, provider, profile string) (stage explore.Stage, done func(), err error) {
	stage.Conditions = runner.Conditions{Verbose: c.Bool("v"), Fabric: softib.Options{Profile: profile}}
	if stage.TimeoutScale, err = timeoutScale(c); err != nil {
		return stage, nil, err
	}
	if stage.Known, err = known.Load(c.StringSlice("known")...); err != nil {
		return stage, nil, err
	}
	warnOfSettings()
	where, err := openSides(c)
	if err != nil {
		return stage, nil, err
	}
	targets, err := where.targets(c, provider)
	if err == nil {
		stage.Subject, err = runner.Probe(c.Context, targets, stage.Conditions)
	}
	if err == nil && stage.Subject.Unfit != "" {
		err = errors.New(stage.Subject.Unfit)
	}
	if err != nil {
		where.Close()
		return stage, nil, err
	}
	return stage, where.Close, nil
}

// runReplay fails if the stored failure shows again, known or not, or if any other does that is not known.
func runReplay(c *cli.Context) error {
	replay, err := explore.ReadReplay(c.String("replay"))
	if err != nil {
		return err
	}
	files := reportFiles(c)
	runs, badRuns := intWithin(c, "repeat", 1, maxRepeat)
	jobs, badJobs := intWithin(c, "jobs", 1, maxJobs)
	if err := errors.Join(badRuns, badJobs, files.Check(), files.Spare(c.String("replay"))); err != nil {
		return err
	}
	stage, done, err := openStage(c, cmp.Or(c.String("provider"), replay.Provider), cmp.Or(c.String("profile"), replay.Profile))
	if err != nil {
		return err
	}
	defer done()
	out := textOutput(files)
	fmt.Fprintf(out, "%s\n%s\n", report.ProviderLine(stage.Subject.Info[0]), indented(report.Text(replay.Scenario.String())))
	run := result.Start[result.Case]("replay", version.String())
	run.Arguments, run.Environment.Providers = os.Args[1:], stage.Subject.Info
	if run.Results, err = stage.Repeat(c.Context, replay.Scenario, runs, jobs, 0); err != nil {
		return err
	}
	run.Finish(nil)
	if run.Results[0].Verdict == result.Skip {
		return exit.CannotRunf("%s cannot play this scenario: %s", stage.Subject.Name, run.Results[0].Reason)
	}
	reproduced := explore.Reproduced(run.Results, replay.Signature)
	at := slices.IndexFunc(run.Results, func(outcome result.Case) bool {
		if reproduced > 0 {
			return explore.Reproduced([]result.Case{outcome}, replay.Signature) > 0
		}
		return stage.Fails(outcome, c.Bool("strict"))
	})
	if at >= 0 {
		fmt.Fprintln(out, report.Detail(run.Results[at], c.Bool("v")))
	}
	fmt.Fprintf(out, "Reproduced in %d of %d runs: %s\n", reproduced, runs, report.Line(replay.Signature))
	if err := files.Write(run); err != nil || at < 0 {
		return err
	}
	return exit.Quiet(exit.Failed)
}
