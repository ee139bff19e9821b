package cli

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/command/check"
	"github.com/daplharness/dtestx/internal/command/explore"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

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
			text("provider P", "test the provider `NAME` (default: soft-ucm, or the replay's)"),
			span("for", time.Minute, "look for `DURATION`"),
			&cli.Uint64Flag{Name: "seed", DefaultText: "from the clock", Usage: "make the scenarios from the seed `N`"},
			toggle("no-faults", "soak: inject nothing, and repeat each scenario in the same processes, watching for growth"),
			number("clients", 3, "use up to `N` client processes"),
			number("sessions", 12, "put up to `N` pairs of endpoints in a scenario"),
			&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Value: min(runtime.NumCPU(), 8),
				DefaultText: "1 a core, at most 8", Usage: "play `N` scenarios at once"},
			&cli.StringFlag{Name: "out", Value: "dtestx-replays", TakesFile: true, Usage: "save replays in `DIR`"},
			span("shrink-for", time.Minute, "spend up to `DURATION` on shrinking each new failure"),
			file("replay", "play the scenario in `FILE`, and say how often it fails"),
			number("repeat", 10, "play a replay `N` times"),
			profileFlag(""),
			toggle("v", "show each failure in full"),
			scaleFlag(), tuningFlag(),
		}, judgeFlags(), libraryFlags(), reportFlags("json"), hostFlags()),
		Action: action(runExplore),
	}
}

func runExplore(c *call) error {
	if c.IsSet("replay") {
		return runReplay(c)
	}
	search := explore.Search{
		For: c.positive("for"), Seed: c.Uint64("seed"), Soak: c.Bool("no-faults"), ShrinkFor: c.Duration("shrink-for"),
		Clients: c.within("clients", 1, scenario.MaxClients), Sessions: c.within("sessions", 1, scenario.MaxSessions),
		Jobs: c.jobs(), Runs: c.within("repeat", 1, maxRepeat), Folder: c.String("out"),
	}
	if !c.IsSet("seed") {
		search.Seed = uint64(time.Now().UnixMilli())
	}
	c.refuse(search.ShrinkFor < 0, "--shrink-for must not be negative")
	c.check(explore.CheckFolder(search.Folder))
	view, where := c.exploreView(), c.dial(2)
	defer where.Close()
	search.Stage = c.stage(where, "", "", !search.Soak, "add --no-faults")
	return c.then(func(ctx context.Context) error { return search.Report(ctx, view) })
}

func runReplay(c *call) error {
	c.refuseFlags(true, "does not go with --replay, whose file says what to play",
		"for", "seed", "no-faults", "clients", "sessions", "out", "shrink-for")
	replay, err := explore.ReadReplay(c.String("replay"))
	c.check(err)
	runs, jobs, view := c.within("repeat", 1, maxRepeat), c.jobs(), c.exploreView()
	where, faults := c.dial(2), len(replay.Scenario.Faults) > 0
	defer where.Close()
	stage := c.stage(where, replay.Provider, replay.Profile, faults, `take "faults" out of the replay`)
	return c.then(func(ctx context.Context) error { return stage.Replay(ctx, replay, runs, jobs, view) })
}

func (c *call) exploreView() explore.View {
	return explore.View{Files: c.reports(), Verbose: c.Bool("v"), Command: func(path string) string {
		return c.again("profile", "explore", "--replay", path)
	}}
}

// stage makes sure that the provider opens. Flags win over provider and profile. If there will be
// faults, otherwise tells a user of hardware how to do without them.
func (c *call) stage(where remote.Hosts, provider, profile string, faults bool, otherwise string) explore.Stage {
	plan := check.Plan{Conditions: check.Conditions{Verbose: c.Bool("v"), KeepTuning: c.Bool("keep-tuning")}}
	plan.Judge = c.judge()
	plan.Conditions.Fabric.Profile = cmp.Or(c.profile(), profile)
	stage := explore.Stage{Conditions: plan.Conditions, TimeoutScale: c.timeoutScale(), Judge: plan.Judge}
	if targets := c.targets(where, cmp.Or(c.String("provider"), provider, "soft-ucm")); c.err == nil {
		c.refuse(faults && !targets[0].Software,
			"wire faults need the software fabric, and %s is not on it: %s", targets[0].Name, otherwise)
		c.check(c.then(func(ctx context.Context) error { return plan.Add(ctx, targets, true) }))
	}
	if c.err == nil {
		stage.Subject = plan.Subjects[0]
	}
	return stage
}
