package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/command/mesh"
	"github.com/daplharness/dtestx/internal/host/hostlist"
	"github.com/daplharness/dtestx/internal/session/rendezvous"
)

func meshCommand() *cli.Command {
	return &cli.Command{
		Name:  "mesh",
		Usage: "test every pair of N ranks, under Slurm or mpirun or on this machine",
		Description: `Every rank resolves a UD address handle to every other, exchanges checked datagrams, adds to a shared
counter over RC, and frees it all under the ledger. Rank 0 reports, and every rank exits with the verdict.

Examples:
   dtestx mesh --ranks 64 --ranks-per-node 8 --html mesh.html
   dtestx mesh --rc -P ofa-v2-ib0 --hosts 'node[01-16]'
   srun -n 1024 dtestx mesh -P ofa-v2-mlx4_0-1u --json mesh.json
   mpirun -n 64 -H a:32,b:32 dtestx mesh -P ofa-v2-mlx4_0-1u --root a`,
		Flags: slices.Concat([]cli.Flag{
			text("provider P", "test the provider `NAME` (default without a launcher: soft-ucm)"),
			toggle("rc", "connect every pair over RC, with checked sends, writes and reads, in place of datagrams"),
			text("hosts", "start the ranks over ssh, on the hosts `A,B,...`"+hostForms),
			&cli.IntFlag{Name: "ranks", Value: 4, DefaultText: "4, or one for each of --hosts",
				Usage: "without a launcher, start `N` ranks"},
			span("timeout", 30*time.Second, "fail a pair after `DURATION` of silence"),
			number("resends", 3, "send a lost datagram again up to `N` times"),
			text("root", "the `HOST` of rank 0, if the launcher does not say"),
			&cli.IntFlag{Name: "port", DefaultText: "from the job's id", Usage: "the TCP `PORT` of rank 0"},
			text("job", "a `NAME` that tells this job from others, if the launcher gives it no id"),
		}, launcherFlags(), judgeFlags(), libraryFlags(), reportFlags("json", "junit", "html"), fabricFlags()),
		Action: action(runMesh),
	}
}

func runMesh(c *call) error {
	params := mesh.Params{Timeout: c.positive("timeout"), Resends: c.within("resends", 0, mesh.MaxResends),
		RC: c.Bool("rc")}
	request, patience := mesh.Request{Params: params, Judge: c.judge()}, c.positive("launch-timeout")
	request.Launch.Fabric.Options, request.Launch.CallFaults = c.fabric()
	place, err := rendezvous.Detect(os.Getenv)
	c.check(err)
	if place != nil && (place.Size > 1 || !c.IsSet("ranks") && !c.IsSet("hosts")) {
		return c.launchedMesh(mesh.Launched{Request: request, Place: place, Patience: patience, End: c.ending.end})
	}
	// Under a launcher that we do not know, each process would pass a mesh of its own.
	c.refuseFlags(true, "is for ranks that srun or mpirun started, and no launcher has set this process's rank",
		"root", "port", "job")
	request.Launch.Ranks, request.Files = c.within("ranks", 2, mesh.MaxRanks), c.reports()
	hosts := c.dial(hostlist.MaxHosts)
	defer hosts.Close()
	request.Launch.Targets = c.targets(hosts, cmp.Or(c.String("provider"), "soft-ucm"))
	if c.IsSet("hosts") && !c.IsSet("ranks") {
		request.Launch.Ranks = len(hosts)
	}
	c.refuse(request.Launch.Ranks < len(hosts), "--ranks %d leaves some of the %d hosts out", request.Launch.Ranks,
		len(hosts))
	return c.then(request.Run)
}

func (c *call) launchedMesh(rank mesh.Launched) error {
	place, by := rank.Place, rank.Place.Launcher
	place.Root, place.Job = cmp.Or(c.String("root"), place.Root), cmp.Or(c.String("job"), place.Job)
	place.Port, rank.Provider = c.within("port", 0, maxPort), c.String("provider")
	c.refuse(!c.IsSet("provider"), "under %s, mesh needs -P: the default provider is on the software fabric", by)
	c.refuseFlags(true, fmt.Sprintf("is for a mesh without a launcher; %s has started %d", by, place.Size),
		"ranks", "hosts", "launcher", "remote-binary")
	c.refuse(place.Size < 2 || place.Size > mesh.MaxRanks,
		"a mesh has 2 to %d ranks; %s has started %d", mesh.MaxRanks, by, place.Size)
	c.refuse(place.Root == "", "%s does not say where rank 0 runs: give --root HOST", by)
	c.refuse(place.Job == "", "%s gives this job no id to tell it from others: give --job NAME", by)
	if c.err != nil {
		return c.err
	}
	// What follows can differ from host to host, so the other ranks must hear of it.
	rank.Files = c.reports()
	rank.Target = c.resolve(nil, rank.Provider, c.libraries())
	rank.Unresolved = c.err
	return rank.Run(c.ctx())
}
