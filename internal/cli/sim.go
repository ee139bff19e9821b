package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/command/audit"
)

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
		Flags: slices.Concat(fabricFlags(), []cli.Flag{
			buildFlag(), traceFlag(), toggle("v", "leave the providers' logging on"),
		}),
		Action: action(runSim),
	}
}

func runSim(c *call) error {
	c.refuse(!c.Args().Present(), "sim needs a command: %s sim -- CMD...", programName())
	program := audit.Program{Args: c.Args().Slice(), Sim: true, Build: c.build(), Verbose: c.Bool("v")}
	program.Fabric, program.CallFaults = c.fabric()
	return c.then(program.Simulate)
}
