package cli

import (
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/host/hostlist"
	"github.com/daplharness/dtestx/internal/suite"
)

const maxCycles = 100_000

func pairCommand() *cli.Command {
	return &cli.Command{
		Name:  "pair",
		Usage: "run both sides of a test, and give one verdict",
		Description: `The connected test covers write with immediate data, compare-and-swap and fetch-and-add. The UD test
resolves address handles, sends through them and frees them. Both run under the ledger.

Examples:
   dtestx pair                          the connected test, on the software fabric
   dtestx pair -P soft-scm -U 1000 -m   a thousand UD endpoints a side
   dtestx pair -u --fault drop:rtu:1    lose a connection message
   dtestx pair -u --cycles 10 --json -  what the provider keeps from one run to the next
   dtestx pair -P ofa-v2-mlx4_0-1u      on hardware; add --hosts node1,node2 to cross the fabric`,
		Flags: slices.Concat(testFlags("soft-ucm"), []cli.Flag{
			number("cycles", 1, "run the test `N` times in the same processes; the JSON has each cycle's growth"),
			traceFlag(),
		}, fabricFlags(), wrapFlags(), hostFlags()),
		Action: action(runPair),
	}
}

func runPair(c *call) error {
	request := c.test()
	request.Params.Cycles = c.within("cycles", 1, maxCycles)
	spec := &request.Launch
	spec.Fabric.Options, spec.CallFaults = c.fabric()
	switch spec.Wrap = c.wrap(); {
	case c.IsSet("timeout"):
	case spec.Wrap.Debugs():
		request.Params.Timeout = suite.Forever
	default:
		request.Params.Timeout *= time.Duration(spec.Wrap.Slowdown())
	}
	c.refuse(request.Params.Test.Multi && !request.Params.Test.UD(), "-m is for the UD test; add -u or -U N")
	c.refuse(len(spec.CallFaults) > 0 && !spec.Audit, "the ledger injects fail: faults, so they cannot go with --no-audit")
	where := c.dial(hostlist.MaxHosts)
	defer where.Close()
	spec.Targets, spec.Fabric.Private = c.targets(where, c.String("provider")), spec.Fabric.Trace
	request.Hosts = where.Names()
	return c.then(request.Run)
}
