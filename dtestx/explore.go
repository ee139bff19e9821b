package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/explore"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

func init() { register(exploreCommand) }

func exploreCommand() *cli.Command {
	return &cli.Command{
		Name:  "explore",
		Usage: "look for bugs with random operations and faults, or soak a provider",
		Description: `Plays random scenarios, groups the failures by signature, shrinks each new one and saves it as a
replay. A failure that no known finding accounts for is exit 1.

Examples:
   dtestx explore --for 10m
   dtestx explore --replay dtestx-replays/soft-ucm-1a2b3c4d.json
   dtestx explore -P ofa-v2-mlx4_0-1u --no-faults --for 8h --hosts a,b    a soak test on hardware`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "provider", Aliases: []string{"P"}, Usage: "test the provider `NAME` (default: soft-ucm, or the replay's)"},
			&cli.DurationFlag{Name: "for", Value: time.Minute, Usage: "look for `DURATION`"},
			&cli.Uint64Flag{Name: "seed", DefaultText: "from the clock", Usage: "make the scenarios from the seed `N`"},
			&cli.BoolFlag{Name: "no-faults", Usage: "soak: inject nothing, and repeat each scenario in the same processes, watching for growth"},
			&cli.IntFlag{Name: "clients", Value: 3, Usage: "use up to `N` client processes"},
			&cli.IntFlag{Name: "sessions", Value: 12, Usage: "put up to `N` pairs of endpoints in a scenario"},
			&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Value: min(runtime.NumCPU(), 8), DefaultText: "1 a core, at most 8", Usage: "play `N` scenarios at once"},
			&cli.StringFlag{Name: "out", Value: "dtestx-replays", TakesFile: true, Usage: "save replays in `DIR`"},
			&cli.DurationFlag{Name: "shrink-for", Value: time.Minute, Usage: "spend up to `DURATION` on shrinking each new failure"},
			&cli.StringFlag{Name: "replay", TakesFile: true, Usage: "play the scenario in `FILE`, and say how often it fails"},
			&cli.IntFlag{Name: "repeat", Value: 10, Usage: "play a replay `N` times"},
			&cli.StringFlag{Name: "profile", Usage: "be the software device `NAME`: " + profileNames()},
			&cli.BoolFlag{Name: "v", Usage: "show each failure in full, and leave the providers' logging on"},
		}, judgingFlags(), libraryFlags(), reportFlags("json"), hostFlags()),
		Action: runExplore,
	}
}

func runExplore(c *cli.Context) error {
	if c.IsSet("replay") {
		return runReplay(c)
	}
	files := reportFiles(c)
	search, err := searchOf(c)
	if err := cmp.Or(err, files.Check(), files.Spare(c.StringSlice("known")...), explore.CheckFolder(search.Folder)); err != nil {
		return err
	}
	request := stageRequest{provider: cmp.Or(c.String("provider"), "soft-ucm"), profile: c.String("profile")}
	if !search.Soak {
		request.faultless = "add --no-faults"
	}
	stage, done, err := request.open(c)
	if err != nil {
		return err
	}
	defer done()
	search.Stage = stage

	text := exploreText(c, files)
	run := result.Start[*explore.Tally]("explore", version.String())
	run.Arguments, run.Seed, run.Strict, run.Environment.Providers = os.Args[1:], search.Seed, stage.Strict, stage.Subject.Info
	fmt.Fprintf(text.Out, "%s\nExploring for %v with --seed %d\n", report.ProviderLine(stage.Subject.Info[0]), search.For, search.Seed)
	tally, stopped := search.Run(c.Context)
	run.Results = append(run.Results, tally)
	run.Finish(stopped)
	text.Tally(tally, stopped != nil)
	if err := errors.Join(stopped, files.WriteViews(report.Views{JSON: run.WriteJSON})); err != nil || len(tally.Failing()) == 0 {
		return err
	}
	return exit.Quiet(exit.Failed)
}

func searchOf(c *cli.Context) (explore.Search, error) {
	search := explore.Search{
		For: c.Duration("for"), Seed: c.Uint64("seed"), Soak: c.Bool("no-faults"), ShrinkFor: c.Duration("shrink-for"), Folder: c.String("out"),
	}
	if !c.IsSet("seed") {
		search.Seed = uint64(time.Now().UnixMilli())
	}
	switch {
	case search.For <= 0:
		return search, exit.CannotRunf("--for must be more than 0")
	case search.ShrinkFor < 0:
		return search, exit.CannotRunf("--shrink-for must not be negative")
	case search.Folder == "":
		return search, exit.CannotRunf("--out needs a folder")
	}
	var errs [4]error
	search.Clients, errs[0] = intWithin(c, "clients", 1, scenario.MaxClients)
	search.Sessions, errs[1] = intWithin(c, "sessions", 1, scenario.MaxSessions)
	search.Jobs, errs[2] = intWithin(c, "jobs", 1, maxJobs)
	search.Runs, errs[3] = intWithin(c, "repeat", 1, maxRepeat)
	return search, errors.Join(errs[:]...)
}

func exploreText(c *cli.Context, files report.Files) explore.Text {
	return explore.Text{Out: textOutput(files), Verbose: c.Bool("v"), Command: func(path string) string {
		return shellescape.QuoteCommand(append([]string{os.Args[0], "explore", "--replay", path}, keptFlags("profile")...))
	}}
}
