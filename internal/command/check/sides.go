package check

import (
	"context"
	"slices"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite"
)

// placed is the subject with its ranks on those of its sides, in turn.
func (s *Subject) placed(sides ...int) *Subject {
	moved := *s
	moved.Targets = nil
	for _, side := range sides {
		moved.Targets = append(moved.Targets, s.Targets[side])
	}
	return &moved
}

// runBothWays runs a case once with each side first, if there are two, and returns the worse outcome.
func (p *Plan) runBothWays(ctx context.Context, subject *Subject, c suite.Case, round int) (result.Case, error) {
	if len(subject.Targets) == 1 {
		outcome, err := p.runChecked(ctx, subject, c, round)
		outcome.Crossed = new(false)
		return outcome, err
	}
	ways, err := p.runEach(ctx, c, round, subject.placed(0, 1), subject.placed(1, 0))
	if err != nil {
		return result.Case{}, err
	}
	outcome := ways[0]
	if ways[1].Verdict.Worse(outcome.Verdict) {
		outcome = ways[1]
	}
	outcome.Seconds = ways[0].Seconds + ways[1].Seconds
	switch {
	case outcome.Verdict == result.Skip:
		outcome.NotCrossed = "it was skipped"
	case c.Ranks == 1:
		outcome.NotCrossed = "it runs in one process, so it ran on each side alone"
	}
	outcome.Crossed = new(outcome.NotCrossed == "")
	if outcome.Verdict.Fails(false) && outcome.HasCrossed() {
		// What each side does against itself is the evidence.
		ways, err = p.runEach(ctx, c, round, subject.placed(0), subject.placed(1))
	}
	if outcome.Verdict.Fails(false) && err == nil {
		outcome.AtFault = atFault(ways[0].Verdict.Fails(false), ways[1].Verdict.Fails(false))
	}
	return outcome, err
}

func (p *Plan) runEach(ctx context.Context, c suite.Case, round int, subjects ...*Subject) ([]result.Case, error) {
	var outcomes []result.Case
	for _, subject := range subjects {
		outcome, err := p.runChecked(ctx, subject, c, round)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, nil
}

// atFault takes whether each side fails alone.
func atFault(first, second bool) string {
	switch {
	case first && second:
		return "both sides"
	case first:
		return "first side"
	case second:
		return "second side"
	}
	return "only together"
}

// requireCrossing refuses to call it a pass if there were two sides, and no case ran between them.
func requireCrossing(results []result.Case) error {
	if len(results) == 0 || slices.ContainsFunc(results, func(c result.Case) bool { return c.NotCrossed == "" }) {
		return nil
	}
	return exit.CannotRunf("no case ran between the two sides, so the run says nothing of how they work together; " +
		"select one that has two ranks, such as with --run ^dtestx/")
}
