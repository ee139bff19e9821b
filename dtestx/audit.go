package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
)

func init() { register(auditCommand) }

func auditCommand() *cli.Command {
	own := []cli.Flag{
		&cli.BoolFlag{Name: "sim", Usage: "run on a private software fabric, as the sim command does"},
		&cli.StringFlag{Name: "out", TakesFile: true, Usage: "keep one record for each host and process in `DIR`"},
		&cli.StringFlag{Name: "merge", TakesFile: true, Usage: "run nothing, and report on the records in `DIR` and in any further folders"},
		&cli.BoolFlag{Name: "strict", Usage: "fail also on heap, descriptors and threads that a provider kept"},
		&cli.BoolFlag{Name: "v", Usage: "with --sim, leave the providers' logging on"},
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
		Action: runAudit,
	}
}

func runAudit(c *cli.Context) error {
	if err := checkAuditFlags(c); err != nil {
		return err
	}
	verdict, err := newAuditVerdict(c)
	if err != nil {
		return err
	}
	if c.IsSet("merge") {
		evidence, err := balance.Collect(append([]string{c.String("merge")}, c.Args().Slice()...)...)
		if err != nil {
			return err
		}
		return verdict.give(evidence, nil, nil)
	}
	dir, closeDir, err := recordFolder(c.String("out"))
	if err != nil {
		return err
	}
	err = auditProgram(c, dir, verdict)
	if closeErr := closeDir(); closeErr != nil {
		return errors.Join(err, fmt.Errorf("the records stay in %s: %w", dir, closeErr))
	}
	return err
}

func checkAuditFlags(c *cli.Context) error {
	fabricOnly := []string{"profile", "ranks-per-node", "seed", "v"}
	if c.IsSet("merge") {
		if i := slices.IndexFunc(append(fabricOnly, "sim", "out", "fault"), c.IsSet); i >= 0 {
			return exit.CannotRunf("--merge runs nothing, so it takes only --json and --strict")
		}
		return nil
	}
	if i := slices.IndexFunc(fabricOnly, c.IsSet); i >= 0 && !c.Bool("sim") {
		return exit.CannotRunf("%s needs --sim", spelled(fabricOnly[i]))
	}
	if !c.Args().Present() {
		return exit.CannotRunf("audit needs a command: %s audit -- CMD...", programName())
	}
	return nil
}

func recordFolder(out string) (dir string, closeDir func() error, err error) {
	if out != "" {
		stage, err := balance.NewStage(out)
		if err != nil {
			return "", nil, exit.CannotRunf("--out: %w", err)
		}
		return stage.Dir, stage.Close, nil
	}
	private, err := scratch.New("ledger")
	if err != nil {
		return "", nil, err
	}
	return private.Path, private.Close, nil
}

func auditProgram(c *cli.Context, dir string, verdict auditVerdict) error {
	options, calls, err := fabricOptions(c)
	if err != nil {
		return err
	}
	command := launch.Foreign{Args: c.Args().Slice(), Ledger: &ledger.Options{Dir: dir, Faults: calls}, Verbose: c.Bool("v")}
	if c.Bool("sim") {
		if command.Fabric, err = softib.Create(options); err != nil {
			return err
		}
		defer func() { _ = command.Fabric.Close() }()
	} else if len(options.Faults) > 0 {
		return exit.CannotRunf("--fault %s needs --sim: only call faults work on a real device", strings.Join(c.StringSlice("fault"), ","))
	}
	status, err := runAside(command, verdict.files.UsesStdout())
	if err != nil {
		return err
	}
	verdict.leftRunning = command.LeftRunning()
	evidence, err := balance.Collect(dir)
	if err != nil {
		return err
	}
	faults, err := launch.Gather(command.Fabric, calls, evidence.Records)
	if err != nil {
		return err
	}
	return verdict.give(evidence, &status, faults.Unfired())
}

// runAside runs the command, with its output on stderr if stdout is taken by a report.
func runAside(command launch.Foreign, stdoutTaken bool) (int, error) {
	if stdout := os.Stdout; stdoutTaken {
		os.Stdout = os.Stderr
		defer func() { os.Stdout = stdout }()
	}
	return command.Run()
}
