package check

import (
	"slices"
	"sync"

	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// The meetings are tried once between two sides. If one fails, so does each case that needs it, without waiting
// for that again: a pass in one process would read as proof that the sides work together.
const (
	connectMeeting = "sides/connect"
	resolveMeeting = "sides/resolve"
	meetingStep    = "meet"
	cannotMeet     = "the two sides cannot connect"
)

func init() {
	meeting := func(create func(*fixture.Adapter, ...fixture.Option) *fixture.Endpoint,
		meet func(*fixture.Endpoint)) func(*suite.T) {
		return func(t *suite.T) {
			e := create(fixture.Open(t))
			t.Step(meetingStep)
			meet(e)
			t.Step("part")
		}
	}
	suite.Register(
		suite.Case{Name: connectMeeting, Ranks: 2, Unlisted: true,
			Run: meeting((*fixture.Adapter).Endpoint, fixture.ConnectAcross)},
		suite.Case{Name: resolveMeeting, Ranks: 2, Unlisted: true, Needs: suite.UD,
			Run: meeting((*fixture.Adapter).Datagram, func(e *fixture.Endpoint) { fixture.ResolveAcross(e) })},
	)
}

// meeting is the outcome of one, once it has been tried.
type meeting struct {
	once sync.Once
	// failure is nil if the sides met.
	failure *result.Case
	err     error
}

// obstacle returns the failure of the meeting that the case would need, or nil.
func (x *crossing) obstacle() *result.Case {
	name, m := connectMeeting, &x.subject.meetings[0]
	if x.c.Needs&suite.UD != 0 {
		name, m = resolveMeeting, &x.subject.meetings[1]
	}
	m.once.Do(func() {
		c, _ := suite.Find(name)
		conditions := Conditions{Verbose: x.plan.Conditions.Verbose}
		conditions.Fabric.Profile = x.plan.Conditions.Fabric.Profile
		fails := func(sides ...int) (failure *result.Case) {
			var outcome result.Case
			if m.err == nil {
				outcome, m.err = Once(x.ctx, x.subject.placed(sides...), c, conditions, x.plan.Settings)
			}
			if at := slices.IndexFunc(outcome.Failures, keptApart); at >= 0 {
				outcome.Failures = outcome.Failures[at : at+1]
				return &outcome
			}
			return nil
		}
		if m.failure = fails(0, 1); m.failure == nil {
			m.failure = fails(1, 0)
		}
		if m.failure != nil {
			m.failure.AtFault = atFault(fails(0) != nil, fails(1) != nil)
		}
	})
	x.err = m.err
	return m.failure
}

// keptApart tells a failure that ended a meeting from the leaks and the like that have cases of their own.
func keptApart(f result.Failure) bool {
	return f.Step == meetingStep && (f.Fatal || f.Kind != result.Fail)
}

// blocked is the outcome of a case that needs a meeting which has failed.
func blocked(alone, meeting result.Case) result.Case {
	outcome := result.Case{
		Provider: alone.Provider, Case: alone.Case, Rule: alone.Rule, Basis: alone.Basis, Rerun: alone.Rerun,
		TwoEnds: true, AtFault: meeting.AtFault, Ranks: meeting.Ranks, Trace: meeting.Trace,
		Failures: []result.Failure{judge.OfTheRun(cannotMeet, meeting.Failures[0].Signature)},
	}
	outcome.Conclude()
	return outcome
}
