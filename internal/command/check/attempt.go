package check

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite"
)

// attempt is all that is known of one run of a case.
type attempt struct {
	launch.Facts
	failures   []result.Failure
	figures    map[string]float64
	skip       string
	sweepEnded bool
	connects   bool
}

// attempt runs the case in fresh processes.
func (t trial) attempt(ctx context.Context) (run *attempt, err error) {
	err = judge.Again(t.c.Name+" on "+t.subject.Name, func() error {
		run, err = t.launch(ctx)
		return err
	})
	return run, err
}

func (t trial) launch(ctx context.Context) (*attempt, error) {
	run := &attempt{figures: map[string]float64{}}
	spec := launch.Spec{
		Targets: t.subject.Targets, Ranks: t.c.Ranks, OnNote: run.record,
		Env:    settingsOf(t.c.Env, t.subject.Targets[0].Provider, t.conditions),
		Fabric: launch.FabricSpec{Options: t.conditions.Fabric, Private: t.c.Needs&suite.Software != 0 || t.conditions.Trace},
		Audit:  true, CallFaults: t.conditions.CallFaults,
		Timeout: time.Duration(float64(t.c.Timeout) * t.settings.TimeoutScale),
	}
	spec.Fabric.Seed, spec.Fabric.Trace, spec.Keep = t.settings.Seed, true, t.conditions.keep
	spec.Wrap, t.settings.Debugged = t.conditions.Wrap, t.conditions.Wrap.Debugs()
	t.settings.Disturbed = disturbed(t.c.Env, t.conditions)
	job := caseJob
	if t.subject.split && t.c.Ranks == 1 {
		job, spec.Ranks = splitJob, 2
	}
	outcome, err := launch.Run(ctx, job, spec, caseParams{Case: t.c.Name, Settings: t.settings})
	if err != nil {
		return nil, err
	}
	run.Facts = outcome.Facts
	run.failures, err = judge.Failures(run.Facts, judge.Rules{
		Skipped: run.skip != "", LeavesOpen: t.c.LeavesOpen, MayOpenNothing: true,
		OptionalFaults: t.c.OptionalFaults, SignSteps: !t.c.LikePair,
		Leftovers: !t.c.JudgesResidue && !t.c.LikePair,
	})
	if err != nil {
		return nil, exit.CannotRunf("%s on %s: %w", t.c.Name, t.subject.Name, err)
	}
	return run, nil
}

func (a *attempt) record(_ int, note worker.Note) {
	event, _ := worker.EventOf[suite.Event](note)
	if event.Figure != nil {
		a.figures[event.Figure.Name] += event.Figure.Value
	}
	a.skip, a.sweepEnded = cmp.Or(a.skip, event.Skip), a.sweepEnded || event.SweepEnd
	a.connects = a.connects || event.Connects
}

func (a *attempt) anyFaultFired() bool {
	for _, record := range a.Records() {
		if slices.ContainsFunc(record.Faults, func(f ledger.FaultCount) bool { return f.Fired > 0 }) {
			return true
		}
	}
	return len(a.Unfired()) < len(a.Faults)
}
