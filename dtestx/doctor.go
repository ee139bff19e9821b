package main

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/doctor"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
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
   dtestx doctor --json -
   dtestx doctor --hosts node1,node2,node3`,
		Flags: slices.Concat(reportFlags("json"), []cli.Flag{
			&cli.DurationFlag{Name: "timeout", Value: doctor.DefaultTimeout, Usage: "give up on an entry after `DURATION`"},
			&cli.StringFlag{Name: "dat-lib", TakesFile: true, Usage: "use the libdat2 at `PATH`"},
			&cli.StringFlag{Name: "hosts", Usage: "examine the hosts `A,B,...`, fold identical ones and name the odd ones"},
		}, launcherFlags()),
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
	var err error
	if run.Results, err = examineAll(c, options); err != nil {
		return err
	}
	run.Finish(nil)

	if err := doctor.WriteText(textOutput(files), run.Results...); err != nil {
		return err
	}
	if err := files.WriteViews(report.Views{JSON: run.WriteJSON}); err != nil {
		return err
	}
	if slices.ContainsFunc(run.Results, func(r doctor.Report) bool { return r.Error != "" }) {
		return exit.Quiet(exit.CannotRun)
	}
	if slices.ContainsFunc(run.Results, func(r doctor.Report) bool { return !r.Usable() }) {
		return exit.Quiet(exit.Failed)
	}
	return nil
}

// hostsAtOnce bounds the launchers that run side by side.
const hostsAtOnce = 32

// examineAll examines the hosts of --hosts, or else this one.
func examineAll(c *cli.Context, options doctor.Options) ([]doctor.Report, error) {
	launcher, err := launcherOf(c)
	if err != nil {
		return nil, err
	}
	if !c.IsSet("hosts") {
		examined, err := doctor.Examine(c.Context, options)
		return []doctor.Report{examined}, err
	}
	names, err := remote.ParseHosts(c.String("hosts"))
	if err != nil {
		return nil, err
	}
	reports := make([]doctor.Report, len(names))
	var visits errgroup.Group
	visits.SetLimit(hostsAtOnce)
	for i, name := range names {
		visits.Go(func() error {
			examined, err := examineHost(c.Context, launcher, name, options)
			if err != nil {
				examined = doctor.Report{Error: err.Error()}
			}
			examined.Name = name
			reports[i] = examined
			return context.Cause(c.Context)
		})
	}
	return reports, visits.Wait()
}

func examineHost(ctx context.Context, launcher remote.Launcher, name string, options doctor.Options) (doctor.Report, error) {
	host, err := launcher.Dial(ctx, name)
	if err != nil {
		return doctor.Report{}, err
	}
	defer host.Close()
	return host.Examine(ctx, options)
}
