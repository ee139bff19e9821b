package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/command/audit"
)

func auditCommand() *cli.Command {
	own := []cli.Flag{
		toggle("sim", "run on a private software fabric, as the sim command does"),
		file("out", "keep one record for each host and process in `DIR`"),
		file("merge", "run nothing, and report on the records in `DIR` and in any further folders"),
		buildFlag(),
		knownFlag(),
		toggle("strict", "fail also on known findings, and on heap, descriptors and threads that a provider kept"),
		toggle("v", "with --sim, leave the providers' logging on"),
	}
	return &cli.Command{
		Name:      "audit",
		Usage:     "find leaked and misused verbs objects in any program and its children",
		ArgsUsage: "-- CMD...",
		Description: `Tracks every verbs and rdmacm object by handle, on hardware or on the software fabric. The exit
status is the program's if that is not 0. Otherwise it is 1 on a finding, and 2 if no process
opened a device, or one that did outlives the command by 10 s.

Examples:
   dtestx audit -- ./my-dat-test
   dtestx audit --sim -- sh -c 'dtest -P soft-scm & sleep 1; dtest -P soft-scm -h 127.0.0.1; wait'
   dtestx audit --fault fail:ibv_reg_mr:2 -- ./my-dat-test
   srun dtestx audit --out records -- ./my-mpi-job
   dtestx audit --merge records --json audit.json`,
		Flags:  slices.Concat(own, reportFlags("json"), fabricFlags()),
		Action: action(runAudit),
	}
}

func runAudit(c *call) error {
	fabricOnly := []string{"profile", "ranks-per-node", "seed", "v"}
	request := audit.Request{Program: audit.Program{Args: c.Args().Slice(), Sim: c.Bool("sim"), Verbose: c.Bool("v")}}
	if c.IsSet("merge") {
		c.refuse(slices.ContainsFunc(append(fabricOnly, "sim", "out", "fault", "build"), c.IsSet),
			"--merge runs nothing, so it takes only --json, --known and --strict")
		request.Merge = append([]string{c.String("merge")}, request.Args...)
	}
	c.refuseFlags(!request.Sim, "needs --sim", fabricOnly...)
	c.refuse(!c.IsSet("merge") && !c.Args().Present(), "audit needs a command: %s audit -- CMD...", programName())
	request.Fabric, request.CallFaults = c.fabric()
	c.refuse(!request.Sim && len(request.Fabric.Faults) > 0,
		"--fault %s needs --sim: only call faults work on a real device", strings.Join(c.StringSlice("fault"), ","))
	request.Build = c.build()
	request.Out, request.Judge, request.Files = c.String("out"), c.judge(), c.reports()
	return c.then(request.Run)
}
