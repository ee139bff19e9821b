// Package check runs the cases of the suite, each in fresh processes under the ledger, and turns
// what happened into verdicts.
package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite"
)

// ErrFailFast is why a run with FailFast stopped.
var ErrFailFast = errors.New("stopped at the first failure")

// Plan is one run of the suite.
type Plan struct {
	Subjects []*Subject
	Cases    []suite.Case
	// Jobs is how many cases run at once, and Repeat how often each runs.
	Jobs, Repeat int
	// FailFast stops at the first verdict that fails the run.
	FailFast bool
	// WholeCases is for a second side that runs built-in cases, but no single calls for the first.
	WholeCases bool
	Settings   suite.Settings
	Conditions Conditions
	judge.Judge
	// Hunt is nil unless the run is about one finding.
	Hunt *Hunt
	// Rerun returns the command that runs one case again.
	Rerun func(subject *Subject, c suite.Case, seed uint64) string
}

// Add makes sure that a provider opens, and makes it a subject. One that the user did not name may
// sit out a device profile that it cannot use.
func (p *Plan) Add(ctx context.Context, targets []*launch.Target, named bool) error {
	subject, err := Probe(ctx, targets, p.Conditions)
	if err != nil {
		if subject, err = p.unopened(ctx, targets, err); err != nil {
			return err
		}
		logrus.Warn(subject.Unfit)
	} else if subject.Unfit != "" && named {
		return exit.CannotRunf("%s", subject.Unfit)
	}
	subject.judge = p.Judge
	subject.Offers, p.Subjects = p.Offers(targets), append(p.Subjects, subject)
	return nil
}

// Total is the number of results that a whole run gives.
func (p *Plan) Total() int { return len(p.Subjects) * len(p.Cases) * p.Repeat }

// Run passes each result to finished, one at a time, and returns them all in order of case,
// provider and round. An error means that they are not all there.
func (p *Plan) Run(ctx context.Context, finished func(result.Case)) ([]result.Case, error) {
	var results []result.Case
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.SetLimit(p.Jobs)
	var reporting sync.Mutex
	for round := range p.Repeat {
		if ctx.Err() != nil {
			jobs.Go(func() error { return context.Cause(ctx) })
			break
		}
		for _, c := range p.longestFirst() {
			for _, subject := range p.Subjects {
				jobs.Go(func() error {
					if !p.Hunt.wants(subject, c, round) {
						return nil
					}
					outcome, err := p.runBothWays(ctx, subject, c, round)
					if err != nil {
						return err
					}
					reporting.Lock()
					defer reporting.Unlock()
					finished(outcome)
					results = append(results, outcome)
					if p.FailFast && outcome.Verdict.Fails(p.Strict) {
						return ErrFailFast
					}
					return nil
				})
			}
		}
	}
	err := jobs.Wait()
	position := func(c result.Case) int {
		return slices.IndexFunc(p.Subjects, func(s *Subject) bool { return s.Name == c.Provider })
	}
	slices.SortStableFunc(results, func(a, b result.Case) int {
		return cmp.Or(cmp.Compare(a.Case, b.Case), cmp.Compare(position(a), position(b)))
	})
	return results, err
}

// longestFirst starts the sweeps early, so that none is left to run alone at the end.
func (p *Plan) longestFirst() (ordered []suite.Case) {
	for _, sweeps := range []bool{true, false} {
		other := func(c suite.Case) bool { return c.Sweep != sweeps }
		ordered = append(ordered, slices.DeleteFunc(slices.Clone(p.Cases), other)...)
	}
	return ordered
}

// runChecked runs a case, and again with the next seeds for as long as a known race in it may have grown.
func (p *Plan) runChecked(ctx context.Context, subject *Subject, c suite.Case, round int) (result.Case, error) {
	outcome, err := p.runCase(ctx, subject, c, round)
	if err != nil || p.Known == nil || p.Strict || p.Conditions.Wrap.Debugs() {
		return outcome, err
	}
	err = subject.judge.Known.CheckRates(subject.provider(), &outcome, func(n int) (result.Case, error) {
		return p.runCase(ctx, subject, c, round+n)
	})
	return outcome, err
}

func (p *Plan) runCase(ctx context.Context, subject *Subject, c suite.Case, round int) (result.Case, error) {
	if ctx.Err() != nil {
		return result.Case{}, context.Cause(ctx)
	}
	settings := p.Settings
	settings.Seed += uint64(round)
	outcome, err := Once(ctx, subject, c, p.Conditions, settings)
	if err != nil {
		return outcome, err
	}
	outcome.Rerun = p.Rerun(subject, c, settings.Seed)
	subject.judge.Conclude(subject.provider(), &outcome)
	p.Hunt.expose(&outcome)
	return outcome, nil
}

// Once runs one case on one subject, and gives it a verdict that takes no known finding into account.
func Once(ctx context.Context, subject *Subject, c suite.Case, conditions Conditions,
	settings suite.Settings) (result.Case, error) {
	outcome := result.Case{Provider: subject.Name, Case: c.Name, Rule: c.Rule, Basis: string(c.Basis)}
	conditions, err := conditions.with(c)
	if err != nil {
		return outcome, err
	}
	started := time.Now()
	settings.Offers = subject.Offers
	if reason := subject.skipReason(c, conditions); reason != "" {
		outcome.Verdict, outcome.Reason = result.Skip, reason
	} else if err := (trial{subject, c, conditions, settings}).sweep(ctx, &outcome); err != nil {
		return outcome, err
	}
	outcome.Seconds = time.Since(started).Seconds()
	outcome.Conclude()
	return outcome, nil
}
