package check

import (
	"context"
	"slices"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite"
)

// The reasons why a case is not crossed, beside those that a case gives itself.
const (
	skipped  = "it was skipped"
	oneEnd   = "it has one end, so it ran on each side"
	noSplits = "a `check -s` server runs whole cases only, and this one has both of its ends in one rank"
)

// placed is the subject with its ranks on those of its sides, in turn. With two, a case of one rank is split.
func (s *Subject) placed(sides ...int) *Subject {
	moved := *s
	moved.Targets, moved.split = nil, len(sides) > 1
	for _, side := range sides {
		moved.Targets = append(moved.Targets, s.Targets[side])
	}
	if slices.Contains(sides, 1) && s.Targets[0].Libraries != s.Targets[1].Libraries {
		moved.judge.Known = s.judge.Known.Reinstated()
	}
	return &moved
}

// judgedAlike reports whether both sides have the same known findings.
func (s *Subject) judgedAlike() bool {
	return s.placed(1).judge == s.judge && s.Targets[0].Traits == s.Targets[1].Traits
}

// runBothWays runs a case in each placement that the subject has for it, and returns the worst outcome.
func (p *Plan) runBothWays(ctx context.Context, subject *Subject, c suite.Case, round int) (result.Case, error) {
	if len(subject.Targets) == 1 {
		outcome, err := p.runChecked(ctx, subject, c, round)
		outcome.Crossed = new(false)
		return outcome, err
	}
	x := &crossing{ctx: ctx, plan: p, subject: subject, c: c, round: round}
	x.worst.NotCrossed = x.cross()
	x.worst.Crossed, x.worst.Seconds = new(x.worst.NotCrossed == ""), x.seconds
	return x.worst, x.err
}

// crossing is one case on a subject with two sides.
type crossing struct {
	ctx     context.Context
	plan    *Plan
	subject *Subject
	c       suite.Case
	round   int

	worst   result.Case
	seconds float64
	err     error
}

// cross makes the runs, and returns why none was between the sides, if none was.
func (x *crossing) cross() (whyNot string) {
	obstacle, alike := x.obstacle(), x.subject.judgedAlike()
	if x.c.Ranks > 1 && obstacle == nil && alike {
		return x.across(nil)
	}
	// A run on the first side alone shows whether the case has two ends, and checks what only one process can.
	first := x.count(x.run(0), true)
	switch {
	case first.Verdict == result.Skip:
		return skipped
	case first.TwoEnds && obstacle != nil:
		x.worst = blocked(first, *obstacle)
		return cannotMeet
	case x.c.Ranks == 1 && !first.TwoEnds:
		whyNot = oneEnd
	case x.c.Ranks == 1 && x.plan.WholeCases:
		whyNot = noSplits
	default:
		whyNot = x.across(&first)
	}
	// Between the sides, the known findings of either excuse a failure. Alone, each is held to its own.
	if x.worst.AtFault == "" && (whyNot != "" || !alike) {
		x.blame(first, x.count(x.run(1), false))
	}
	return whyNot
}

// across runs the case between the sides, both ways. first is its run on the first side alone, if there was one.
func (x *crossing) across(first *result.Case) (whyNot string) {
	for _, active := range []int{0, 1} {
		outcome := x.run(active, 1-active)
		if outcome.Verdict == result.Skip && x.c.Ranks == 1 {
			return outcome.Reason // It says why the case cannot be split.
		}
		x.count(outcome, first == nil)
	}
	switch {
	case x.worst.Verdict == result.Skip:
		return skipped
	case first != nil && first.Verdict.Fails(false):
		x.blame(*first, x.run(1))
	case x.failed():
		x.blame(x.run(0, 0), x.run(1, 1))
	}
	return ""
}

func (x *crossing) run(sides ...int) (outcome result.Case) {
	if x.err == nil {
		outcome, x.err = x.plan.runChecked(x.ctx, x.subject.placed(sides...), x.c, x.round)
		x.seconds += outcome.Seconds
	}
	return outcome
}

// count lets a run bear on the verdict. Not every run may call a finding fixed: a bug need not show with the ends
// apart, and it is the first side that is under test.
func (x *crossing) count(outcome result.Case, mayFix bool) result.Case {
	if outcome.Verdict == result.Fixed && !mayFix {
		return outcome
	}
	twoEnds, atFault := x.worst.TwoEnds || outcome.TwoEnds, x.worst.AtFault
	if x.worst.Verdict == "" || outcome.Verdict.Worse(x.worst.Verdict) {
		x.worst = outcome
	}
	x.worst.TwoEnds, x.worst.AtFault = twoEnds, atFault
	return outcome
}

func (x *crossing) failed() bool { return x.worst.Verdict.Fails(false) }

// blame takes what each side does against itself for the evidence.
func (x *crossing) blame(first, second result.Case) {
	if x.failed() {
		x.worst.AtFault = atFault(first.Verdict.Fails(false), second.Verdict.Fails(false))
	}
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
	return exit.CannotRunf("no case ran between the two sides, so the run says nothing of how they work together; "+
		"%s, for one: %s. Select a case that connects, such as with --run ^dtestx/", results[0].Case, results[0].NotCrossed)
}
