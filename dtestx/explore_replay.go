package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/explore"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// searchOnly are the flags that a replay would ignore.
var searchOnly = []string{"for", "seed", "no-faults", "clients", "sessions", "out", "shrink-for"}

// runReplay fails if the stored failure shows again, known or not, or if any other does that is not known.
func runReplay(c *cli.Context) error {
	for _, name := range searchOnly {
		if c.IsSet(name) {
			return exit.CannotRunf("%s does not go with --replay, whose file says what to play", spelled(name))
		}
	}
	replay, unread := explore.ReadReplay(c.String("replay"))
	files := reportFiles(c)
	runs, badRuns := intWithin(c, "repeat", 1, maxRepeat)
	jobs, badJobs := intWithin(c, "jobs", 1, maxJobs)
	if err := cmp.Or(unread, badRuns, badJobs, files.Check(), files.Spare(append(c.StringSlice("known"), c.String("replay"))...)); err != nil {
		return err
	}
	request := stageRequest{provider: cmp.Or(c.String("provider"), replay.Provider, "soft-ucm"), profile: cmp.Or(c.String("profile"), replay.Profile)}
	if len(replay.Scenario.Faults) > 0 {
		request.faultless = `take "faults" out of the replay`
	}
	stage, done, err := request.open(c)
	if err != nil {
		return err
	}
	defer done()

	text := exploreText(c, files)
	fmt.Fprintln(text.Out, report.ProviderLine(stage.Subject.Info[0]))
	text.Scenario(replay.Scenario)
	run := result.Start[result.Case]("replay", version.String())
	run.Arguments, run.Strict, run.Environment.Providers = os.Args[1:], stage.Strict, stage.Subject.Info
	repeats, stopped := stage.Repeat(c.Context, replay.Signature, replay.Scenario, runs, jobs)
	if len(repeats.Outcomes) == 0 {
		return stopped
	}
	run.Results = repeats.Outcomes
	run.Finish(stopped)
	text.Repeats(repeats)
	if err := errors.Join(stopped, files.Write(run)); err != nil || repeats.Failed == nil {
		return err
	}
	return exit.Quiet(exit.Failed)
}
