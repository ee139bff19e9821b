package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/exit"
	"github.com/daplharness/dtestx/internal/explore"
	"github.com/daplharness/dtestx/internal/report"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/scenario"
	"github.com/daplharness/dtestx/internal/version"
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
			&cli.BoolFlag{Name: "no-faults", Usage: "inject nothing, and keep the processes for ever longer, watching for growth"},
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
	if err := errors.Join(files.Check(), files.Spare(c.StringSlice("known")...), checkFolder(c.String("out"))); err != nil {
		return err
	}
	search, err := searchOf(c)
	if err != nil {
		return err
	}
	var closeStage func()
	if search.Stage, closeStage, err = openStage(c, cmp.Or(c.String("provider"), "soft-ucm"), c.String("profile")); err != nil {
		return err
	}
	defer closeStage()
	target := search.Subject.Targets[0]
	if !target.Software && !search.Soak {
		return exit.CannotRunf("wire faults need the software fabric, and %s is not on it: add --no-faults", target.Name)
	}
	search.Scope.UD, search.Scope.DataFaults, search.Scope.CMFaults = search.Subject.HasUD(), !search.Soak, !search.Soak && target.Kind == harness.UCM

	out := textOutput(files)
	run := result.Start[*explore.Tally]("explore", version.String())
	run.Arguments, run.Seed, run.Strict, run.Environment.Providers = os.Args[1:], search.Seed, c.Bool("strict"), search.Subject.Info
	fmt.Fprintf(out, "%s\nExploring for %v with --seed %d\n", report.ProviderLine(search.Subject.Info[0]), search.For, search.Seed)
	tally, stopped := search.Run(c.Context)
	failing := slices.DeleteFunc(slices.Clone(tally.Groups), func(g *explore.Group) bool { return g.Finding != "" && !run.Strict })
	unsaved := distil(c, search, failing)
	run.Results = append(run.Results, tally)
	run.Finish(stopped)
	printTally(out, tally, failing, c.Bool("v"), stopped)
	if err := errors.Join(stopped, unsaved, files.WriteViews(report.Views{JSON: run.WriteJSON})); err != nil || len(failing) == 0 {
		return err
	}
	return exit.Quiet(exit.Failed)
}

// checkFolder finds out whether replays could be saved, without making their folder.
func checkFolder(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		dir = filepath.Join(dir, "replay.json")
	}
	return report.Writable(dir)
}

func searchOf(c *cli.Context) (search explore.Search, err error) {
	search = explore.Search{For: c.Duration("for"), Seed: c.Uint64("seed"), Soak: c.Bool("no-faults")}
	if !c.IsSet("seed") {
		search.Seed = uint64(time.Now().UnixMilli())
	}
	if search.For <= 0 {
		return search, exit.CannotRunf("--for must be more than 0")
	}
	search.OnFound = func(group *explore.Group) {
		if group.Finding == "" {
			logrus.Info("found: ", group.Signature)
		}
	}
	if search.Scope.Clients, err = intWithin(c, "clients", 1, scenario.MaxClients); err != nil {
		return search, err
	}
	if search.Scope.Sessions, err = intWithin(c, "sessions", 1, scenario.MaxSessions); err != nil {
		return search, err
	}
	if search.Jobs, err = intWithin(c, "jobs", 1, maxJobs); err != nil {
		return search, err
	}
	_, err = intWithin(c, "repeat", 1, maxRepeat)
	return search, err
}

// distil shrinks each group, measures how often it reproduces, and saves it. After Ctrl-C it only saves.
func distil(c *cli.Context, search explore.Search, groups []*explore.Group) error {
	errs, slots := make([]error, len(groups)), make(chan struct{}, search.Jobs)
	var distilling sync.WaitGroup
	for i, group := range groups {
		distilling.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			search.Shrink(c.Context, group, c.Duration("shrink-for"))
			outcomes, _ := search.Repeat(c.Context, group.Scenario, c.Int("repeat"), c.Int("repeat"), max(c.Duration("shrink-for"), 1))
			group.Reproduced, group.Runs = explore.Reproduced(outcomes, group.Signature), len(outcomes)
			errs[i] = saveReplay(c, search.Subject.Name, group)
		})
	}
	distilling.Wait()
	return errors.Join(errs...)
}

func saveReplay(c *cli.Context, provider string, group *explore.Group) error {
	replay := explore.Replay{
		Version: explore.ReplayVersion, Provider: provider, Profile: c.String("profile"),
		Signature: group.Signature, Reproduced: group.Reproduced, Runs: group.Runs, Scenario: group.Scenario,
	}
	// The name follows from the scenario too, so a replay never takes the place of another.
	name := fmt.Sprintf("%s-%.4x.json", filepath.Base(provider), sha256.Sum256(fmt.Append(nil, group.Signature, group.Scenario)))
	group.Replay = filepath.Join(c.String("out"), name)
	if err := os.MkdirAll(c.String("out"), 0o777); err != nil {
		return err
	}
	return report.WriteFile(group.Replay, replay.Write)
}

func printTally(out io.Writer, tally *explore.Tally, failing []*explore.Group, verbose bool, stopped error) {
	byFinding := map[string]int{}
	for _, group := range tally.Groups {
		if !slices.Contains(failing, group) {
			byFinding[group.Finding] += group.Count
		}
	}
	for _, finding := range slices.Sorted(maps.Keys(byFinding)) {
		fmt.Fprintf(out, "KNOWN %s, %s\n", finding, report.Plural(byFinding[finding], "time"))
	}
	for _, group := range failing {
		fmt.Fprintf(out, "\nFAIL  %s\n      seen %s; shrunk to this, which failed in %d of %d runs:\n%s\n      %s\n",
			report.Line(group.Signature), report.Plural(group.Count, "time"), group.Reproduced, group.Runs,
			indented(group.Scenario.String()), replayCommand(group.Replay))
		if verbose {
			fmt.Fprintln(out, indented(report.Detail(group.Outcome, false)))
		}
	}
	verdict := "PASSED"
	if len(failing) > 0 {
		verdict = "\nFAILED"
	} else if stopped != nil {
		verdict = "STOPPED"
	}
	fmt.Fprintf(out, "%s: %s, %s; %d of %d faults fired; %s\n", verdict, report.Plural(tally.Scenarios, "scenario"),
		report.Plural(tally.Sessions, "session"), tally.Fired, tally.Faults, report.Plural(len(failing), "failing signature"))
}

func replayCommand(path string) string {
	return shellescape.QuoteCommand(append([]string{os.Args[0], "explore", "--replay", path}, keptFlags("profile")...))
}

func indented(text string) string {
	const margin = "        "
	return margin + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+margin)
}
