package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
)

func init() { register(simCommand) }

func simCommand() *cli.Command {
	return &cli.Command{
		Name:      "sim",
		Usage:     "run any program, and its children, on a private software fabric",
		ArgsUsage: "-- CMD...",
		Description: `The program sees one InfiniBand device, soft0, and the providers soft-ucm, soft-scm and
soft-cma beside those of your dat.conf. The exit status is the program's, or 1 if it succeeded
but a fault never fired.

Examples:
   dtestx sim -- ibv_devinfo
   dtestx sim -- bash                      a shell in which servers and clients meet
   dtestx sim --fault drop:rtu:1 --trace -- ./my-dat-test
   dtestx sim --profile ethernet -- dtestx doctor`,
		Flags:  slices.Concat(fabricFlags(), []cli.Flag{traceFlag(), &cli.BoolFlag{Name: "v", Usage: "leave the providers' logging on"}}),
		Action: runSim,
	}
}

func runSim(c *cli.Context) error {
	if !c.Args().Present() {
		return exit.CannotRunf("sim needs a command: %s sim -- CMD...", programName())
	}
	options, calls, err := fabricOptions(c)
	if err != nil {
		return err
	}
	options.Trace = c.Bool("trace")
	fabric, err := softib.Create(options)
	if err != nil {
		return err
	}
	defer func() { _ = fabric.Close() }()
	command := launch.Foreign{Args: c.Args().Slice(), Fabric: fabric, Verbose: c.Bool("v")}
	if len(calls) > 0 {
		dir, err := scratch.New("ledger")
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }()
		command.Ledger = &ledger.Options{Dir: dir.Path, Faults: calls}
	}
	status, err := command.Run()
	if err != nil {
		return err
	}
	evidence, err := command.Evidence()
	if err != nil {
		return err
	}
	if options.Trace { // Standard output is the program's.
		if err := cmtrace.WriteLadder(os.Stderr, cmtrace.Results(evidence.Trace)); err != nil {
			return err
		}
	}
	if unfired := evidence.Unfired(); len(unfired) > 0 {
		return &exit.Error{Status: max(status, exit.Failed), Cause: fmt.Errorf("never fired: %s", strings.Join(unfired, ", "))}
	}
	return exit.Quiet(status)
}
