package doctor

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// hostsAtOnce bounds the launchers that run side by side.
const hostsAtOnce = 32

var examineOn = remote.Question("examine", Examine)

// Request is one run of the command.
type Request struct {
	Options Options
	// Hosts are examined in place of this one, if there are any.
	Hosts    []string
	Launcher remote.Launcher
	Files    *report.Files
}

// Run examines the hosts and reports. It fails if one has no usable entry.
func (r Request) Run(ctx context.Context) (err error) {
	run := result.Start[Report]("doctor", version.String())
	if run.Results, err = r.examineAll(ctx); err != nil {
		return err
	}
	run.Finish(nil)
	err = errors.Join(WriteText(r.Files.Terminal(), run.Results...), r.Files.Write(report.Views{Run: run}))
	status := exit.Passed
	for _, host := range run.Results {
		if host.Error != "" {
			status = exit.CannotRun
		} else if !host.Usable() {
			status = max(status, exit.Failed)
		}
	}
	return cmp.Or(err, exit.Quiet(status))
}

func (r Request) examineAll(ctx context.Context) ([]Report, error) {
	if len(r.Hosts) == 0 {
		examined, err := Examine(ctx, r.Options)
		return []Report{examined}, err
	}
	reports := make([]Report, len(r.Hosts))
	var visits errgroup.Group
	visits.SetLimit(hostsAtOnce)
	for i, name := range r.Hosts {
		visits.Go(func() error {
			host, err := r.Launcher.Dial(ctx, name)
			if err == nil {
				defer host.Close()
				reports[i], err = examineOn(ctx, host, r.Options)
			}
			reports[i].Name, reports[i].Error = name, exit.Message(err)
			return context.Cause(ctx)
		})
	}
	return reports, visits.Wait()
}
