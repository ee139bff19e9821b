package main

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/mesh"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/session/rendezvous"
)

func init() { register(meshCommand) }

func meshCommand() *cli.Command {
	return &cli.Command{
		Name:  "mesh",
		Usage: "test every pair of N ranks, under Slurm or mpirun or on this machine",
		Description: `Every rank resolves a UD address handle to every other, exchanges checked datagrams, adds to a shared
counter over RC, and frees it all under the ledger. Rank 0 reports, and every rank exits with the verdict.

Examples:
   dtestx mesh --ranks 64 --ranks-per-node 8 --html mesh.html
   srun -n 1024 dtestx mesh -P ofa-v2-mlx4_0-1u --json mesh.json
   mpirun -n 64 -H a:32,b:32 dtestx mesh -P ofa-v2-mlx4_0-1u --root a`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "provider", Aliases: []string{"P"}, Usage: "test the provider `NAME` (default without a launcher: soft-ucm)"},
			&cli.IntFlag{Name: "ranks", Value: 4, Usage: "without a launcher, start `N` ranks on this machine"},
			&cli.DurationFlag{Name: "timeout", Value: 30 * time.Second, Usage: "fail a pair after `DURATION` of silence"},
			&cli.IntFlag{Name: "resends", Value: 3, Usage: "send a lost datagram again up to `N` times"},
			&cli.StringFlag{Name: "root", Usage: "the `HOST` of rank 0, if the launcher does not say"},
			&cli.IntFlag{Name: "port", DefaultText: "from the job's id", Usage: "the TCP `PORT` of rank 0"},
			&cli.StringFlag{Name: "job", Usage: "a `NAME` that tells this job from others, if the launcher gives it no id"},
			&cli.DurationFlag{Name: "launch-timeout", Value: time.Minute, Usage: "give up on a rank that has not arrived after `DURATION`"},
		}, libraryFlags(), reportFlags("json", "junit", "html"), fabricFlags()),
		Action: runMesh,
	}
}

func runMesh(c *cli.Context) error {
	if c.Duration("timeout") <= 0 || c.Duration("launch-timeout") <= 0 {
		return exit.CannotRunf("--timeout and --launch-timeout must be more than 0")
	}
	place, err := rendezvous.Detect(os.Getenv)
	if err != nil {
		return err
	}
	if place != nil && (place.Size > 1 || !c.IsSet("ranks")) {
		return runLaunchedMesh(c, place)
	}
	// Under a launcher that we do not know, each process would pass a mesh of its own.
	for _, name := range []string{"root", "port", "job"} {
		if c.IsSet(name) {
			return exit.CannotRunf("%s is for ranks that srun or mpirun started, and no launcher has set this process's rank", spelled(name))
		}
	}
	ranks, err := intWithin(c, "ranks", 2, mesh.MaxRanks)
	if err != nil {
		return err
	}
	target, err := resolveProvider(c, cmp.Or(c.String("provider"), "soft-ucm"))
	if err != nil {
		return err
	}
	return leadMesh(c, []*launch.Target{target}, ranks)
}

// leadMesh runs the ranks, wherever their targets are, and reports.
func leadMesh(c *cli.Context, targets []*launch.Target, ranks int) (err error) {
	spec, params, files := launch.Spec{Targets: targets, Ranks: ranks}, mesh.Params{Timeout: c.Duration("timeout")}, reportFiles(c)
	if params.Resends, err = intWithin(c, "resends", 0, mesh.MaxResends); err != nil {
		return err
	}
	if spec.Fabric.Options, spec.CallFaults, err = fabricOptions(c); err != nil {
		return err
	}
	if err := files.Check(); err != nil {
		return err
	}
	warnOfSettings()
	run := result.Start[mesh.Result]("mesh", version.String())
	run.Arguments = os.Args[1:]
	if err := mesh.Run(c.Context, spec, params, run); err != nil {
		return err
	}
	run.Finish(nil)
	outcome := &run.Results[0]
	if err := errors.Join(outcome.WriteText(textOutput(files), run.Environment.Providers), files.WriteViews(mesh.Views(run))); err != nil {
		return err
	}
	if outcome.Verdict != result.Pass {
		return exit.Quiet(exit.Failed)
	}
	return nil
}
