package check

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite"
)

// maxSweep is the most runs that a sweep may take.
const maxSweep = 2000

// keptMessages is how many of its last connection messages a failed case keeps.
const keptMessages = 500

// trial is one case on one subject.
type trial struct {
	subject    *Subject
	c          suite.Case
	conditions Conditions
	settings   suite.Settings
}

// sweep runs the case once, or until a sweep ends, and adds what happened to outcome.
func (t trial) sweep(ctx context.Context, outcome *result.Case) error {
	for t.settings.Iteration = 1; t.settings.Iteration <= maxSweep; t.settings.Iteration++ {
		run, err := t.attempt(ctx)
		if err != nil {
			return err
		}
		failures := run.failures(t.c)
		if len(outcome.Failures) == 0 { // The logs are those of the first run that failed.
			outcome.Ranks, outcome.Faults = run.logs(t.conditions.Verbose || len(failures) > 0), run.Faults
			outcome.Trace = t.trace(run, len(failures) > 0)
		}
		for _, failure := range failures {
			if t.c.Sweep {
				failure.Step = fmt.Sprintf("%s (run %d of the sweep)", failure.Step, t.settings.Iteration)
			}
			outcome.Failures = addFailure(outcome.Failures, failure)
		}
		for name, value := range run.figures {
			if outcome.Figures == nil {
				outcome.Figures = result.Figures{}
			}
			outcome.Figures[name] = max(outcome.Figures[name], value)
		}
		if run.skip != "" {
			outcome.Verdict, outcome.Reason = result.Skip, run.skip
			return nil
		}
		// A run that breaks before its fault fires would break in the same way for ever.
		if !t.c.Sweep || run.sweepEnded || !run.completed() && !run.anyFaultFired() {
			return nil
		}
	}
	outcome.Failures = append(outcome.Failures, harnessFailure("the sweep does not end", fmt.Sprintf("%d runs", maxSweep)))
	return nil
}

// trace returns the connection messages that the result keeps.
func (t trial) trace(run *attempt, failed bool) []result.Message {
	switch {
	case t.conditions.Trace:
		return cmtrace.Results(run.Trace)
	case failed:
		return cmtrace.Results(run.Trace[max(0, len(run.Trace)-keptMessages):])
	}
	return nil
}

// addFailure keeps one failure for each signature and rank, with the largest amount.
func addFailure(failures []result.Failure, failure result.Failure) []result.Failure {
	at := slices.IndexFunc(failures, func(f result.Failure) bool { return f.Signature == failure.Signature && f.Rank == failure.Rank })
	switch {
	case at < 0:
		return append(failures, failure)
	case failure.Amount > failures[at].Amount:
		failures[at] = failure
	}
	return failures
}

// attempt runs the case in fresh processes.
func (t trial) attempt(ctx context.Context) (*attempt, error) {
	run := &attempt{ranks: make([]rankEvents, t.c.Ranks), figures: map[string]float64{}}
	spec := launch.Spec{
		Targets: t.subject.Targets, Ranks: t.c.Ranks, Verbose: t.conditions.Verbose,
		Env:    settingsOf(t.c.Env, t.subject.Targets[0].Provider, t.conditions),
		Fabric: launch.FabricSpec{Options: t.conditions.Fabric, Private: t.c.Needs&suite.Software != 0 || t.conditions.Trace},
		Audit:  true, CallFaults: t.conditions.CallFaults,
		Timeout: time.Duration(float64(t.c.Timeout) * t.settings.TimeoutScale),
		OnEvent: func(rank int, encoded json.RawMessage) {
			var event suite.Event
			if err := json.Unmarshal(encoded, &event); err != nil {
				event.Failure = &suite.Failure{What: "garbled event", Actual: err.Error(), Signature: "garbled event"}
			}
			run.record(rank, event)
		},
	}
	spec.Fabric.Seed, spec.Fabric.Trace = t.settings.Seed, true
	var err error
	if run.Outcome, err = launch.Run(ctx, caseJob, spec, caseParams{Case: t.c.Name, Settings: t.settings}); err != nil {
		return nil, err
	}
	for _, rank := range run.Ranks {
		if rank.Err != nil {
			return nil, exit.CannotRunf("%s on %s: %v", t.c.Name, t.subject.Name, rank.Err)
		}
	}
	return run, nil
}
