package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/ud"
)

// Request is one run of the command.
type Request struct {
	Params Params
	// Launch says where the ranks run.
	Launch launch.Spec
	Judge  judge.Judge
	Files  *report.Files
}

// Run runs a mesh under the ledger, prints the verdict and writes the reports.
func (q Request) Run(ctx context.Context) error {
	return judge.Again("the mesh", func() error { return q.attempt(ctx) })
}

func (q Request) attempt(ctx context.Context) error {
	run, spec := result.Start[Result]("mesh", version.String()), q.Launch
	// Every wait has a deadline of its own, and a watchdog finds a call that never returns. This is for the rest.
	waits := spec.Ranks/ud.MaxOutstanding + q.Params.Resends + additions + spec.Ranks/connectWindow +
		3*len(q.Params.phases())
	spec.Audit, spec.Timeout = true, time.Minute+time.Duration(waits)*q.Params.Timeout
	q.Params.Offers = q.Judge.Offers(spec.Targets)
	spec.Silence, spec.Connections = q.Params.Timeout+session.StuckMargin, spec.Ranks-1
	outcome, stopped := launch.Run(ctx, job, spec, q.Params)
	switch {
	case outcome == nil:
		return stopped
	case outcome.Failure != nil:
		// A lost host is a rank that died. When one does, its launcher may signal the rest, and the
		// verdict is then still worth giving.
		stopped = nil
	}
	pairFailed := slices.ContainsFunc(outcome.Results, func(seen observations) bool { return len(seen.Failures) > 0 })
	failures, err := judge.Failures(outcome.Facts, judge.Rules{Skipped: stopped != nil, Failed: pairFailed})
	cannot, ofRank := errors.AsType[*judge.CannotRun](err)
	if ofRank && !errors.Is(err, judge.ErrSuspended) {
		err = fmt.Errorf("rank %d on %s: %w", cannot.Rank, outcome.Ranks[cannot.Rank].Host, err)
	}
	culprit := result.NoRank
	if ofRank && cannot.Outside { // There is no verdict, but the report says where to look.
		culprit, stopped = cannot.Rank, cmp.Or(context.Cause(ctx), err)
	} else if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	for _, rank := range outcome.Ranks {
		if info := rank.Provider; info != nil && !slices.ContainsFunc(run.Environment.Providers, info.SameBuild) {
			run.Environment.AddProvider(*info)
		}
	}
	run.Strict = q.Judge.Strict
	run.Finish(stopped)
	run.Results = []Result{q.collect(outcome, failures, culprit)}
	r := &run.Results[0]
	r.Provider, r.Seconds, r.stopped = spec.Targets[0].Name, run.Seconds, run.Stopped
	q.divide(r, failures, outcome.Results[keeper].NoCounter)
	err = errors.Join(r.WriteText(q.Files.Terminal(), run.Environment.Providers), q.Files.Write(views(run)))
	return cmp.Or(stopped, err, q.Judge.Status(r.Phases...))
}
