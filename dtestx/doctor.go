package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/doctor"
	"github.com/daplharness/dtestx/internal/exit"
	"github.com/daplharness/dtestx/internal/report"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/version"
)

func init() { register(doctorCommand) }

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "say why a provider does or does not work here",
		Description: `Reads dat.conf, lists the RDMA devices, and opens each entry in a process of its own.
Every problem comes with its fix. It changes nothing, and exits 1 if no entry is usable.

Examples:
   dtestx doctor
   DAT_OVERRIDE=my-dat.conf dtestx doctor
   dtestx doctor --json -`,
		Flags: append(reportFlags("json"),
			&cli.DurationFlag{Name: "timeout", Value: doctor.DefaultTimeout, Usage: "give up on an entry after `DURATION`"},
			&cli.StringFlag{Name: "dat-lib", TakesFile: true, Usage: "use the libdat2 at `PATH`"},
		),
		Action: runDoctor,
	}
}

func runDoctor(c *cli.Context) error {
	options := doctor.Options{DATLibrary: c.String("dat-lib"), Timeout: c.Duration("timeout")}
	if options.Timeout <= 0 {
		return exit.CannotRunf("--timeout must be more than 0")
	}
	files := reportFiles(c)
	if err := files.Check(); err != nil {
		return err
	}
	run := result.Start[doctor.Report]("doctor", version.String())
	examined, err := doctor.Examine(c.Context, options)
	if err != nil {
		return err
	}
	run.Results = append(run.Results, examined)
	run.Finish(nil)

	if err := doctor.WriteText(textOutput(files), run.Results...); err != nil {
		return err
	}
	if err := files.WriteViews(report.Views{JSON: run.WriteJSON}); err != nil {
		return err
	}
	if slices.ContainsFunc(run.Results, func(r doctor.Report) bool { return !r.Usable() }) {
		return exit.Quiet(exit.Failed)
	}
	return nil
}
