package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/pair"
)

const maxCycles = 100_000

func init() { register(pairCommand) }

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
			&cli.IntFlag{Name: "cycles", Value: 1, Usage: "run the test `N` times in the same processes; the JSON has each cycle's growth"},
			traceFlag(),
		}, fabricFlags(), hostFlags()),
		Action: runPair,
	}
}

func runPair(c *cli.Context) error {
	request, err := testRequest(c)
	if err != nil {
		return err
	}
	if request.Params.Cycles, err = intWithin(c, "cycles", 1, maxCycles); err != nil {
		return err
	}
	spec := &request.Launch
	if spec.Fabric.Options, spec.CallFaults, err = fabricOptions(c); err != nil {
		return err
	}
	if test := request.Params.Test; test.Multi && !test.UD() {
		return exit.CannotRunf("-m is for the UD test; add -u or -U N")
	}
	if len(spec.CallFaults) > 0 && !spec.Audit {
		return exit.CannotRunf("the ledger injects fail: faults, so they cannot go with --no-audit")
	}
	where, err := openSides(c)
	if err != nil {
		return err
	}
	defer where.Close()
	if spec.Targets, err = where.targets(c, c.String("provider")); err != nil {
		return err
	}
	if err := checkTraceable(c, spec.Targets[0]); err != nil {
		return err
	}
	if c.Bool("trace") {
		spec.Fabric.Trace, spec.Fabric.Private = true, true
	}
	warnOfSettings()
	return pair.Run(c.Context, request)
}
