package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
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
	failed := false
	for t.settings.Iteration = 1; t.settings.Iteration <= maxSweep; t.settings.Iteration++ {
		run, err := t.attempt(ctx)
		if err != nil {
			return err
		}
		failures := run.failures
		outcome.TwoEnds = outcome.TwoEnds || run.connects
		for _, rank := range run.Ranks {
			if outcome.Overridden == nil && rank.Overridden != nil {
				outcome.Overridden = map[string]string{}
			}
			maps.Copy(outcome.Overridden, rank.Overridden)
		}
		if !failed { // The logs are those of the first run that failed.
			failed = !t.subject.judge.Excuses(t.subject.provider(), t.c.Name, failures)
			outcome.Ranks, outcome.Faults = judge.Logs(run.Facts, t.conditions.Verbose || failed), run.Faults
			outcome.Trace = t.trace(run, failed)
		}
		for _, failure := range failures {
			if t.c.Sweep {
				failure.Step = fmt.Sprintf("%s (run %d of the sweep)", failure.Step, t.settings.Iteration)
			}
			outcome.Failures = addFailure(outcome.Failures, failure)
		}
		for _, gap := range judge.Unchecked(run.Facts) {
			if !slices.Contains(outcome.Unchecked, gap) {
				outcome.Unchecked = append(outcome.Unchecked, gap)
			}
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
		if !t.c.Sweep || run.sweepEnded || !run.Completed() && !run.anyFaultFired() {
			return nil
		}
	}
	outcome.Failures = append(outcome.Failures, judge.OfTheRun("the sweep does not end", fmt.Sprintf("%d runs", maxSweep)))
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
	at := slices.IndexFunc(failures, func(f result.Failure) bool {
		return f.Signature == failure.Signature && f.Rank == failure.Rank
	})
	switch {
	case at < 0:
		return append(failures, failure)
	case failure.Amount > failures[at].Amount:
		failures[at] = failure
	}
	return failures
}
