package wirefault

import (
	"fmt"
	"strconv"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// tries is how often these cases let ucm send a message.
const tries = 3

// limited is impatient with one timer, and gives up after tries.
func limited(timer string) map[string]string {
	env := impatient(timer)
	env["DAPL_UCM_RETRY"], env["DAPL_UCM_DREQ_RETRY"] = strconv.Itoa(tries), strconv.Itoa(tries-1)
	return env
}

func init() {
	register := func(lost string, service service, timer, rule string, thorough bool, run func(*side, string)) {
		suite.Register(suite.Case{
			Name: fmt.Sprintf("fault/lose-every-%s-%s", lost, service), Rule: rule, Basis: suite.Robustness,
			Ranks: 2, Needs: service.needs(), Only: onlyUCM, Env: limited(timer), Thorough: thorough,
			Run: func(t *suite.T) { run(newSide(t, service), "drop:"+lost) },
		})
	}
	const (
		connectFails = "A connect whose REQs are all lost fails once, after DAPL_UCM_RETRY of them, and no more are sent."
		acceptFails  = "An accept that is never confirmed fails once, after DAPL_UCM_RETRY REPs, and no more are sent."
		stillEnds    = "A disconnect that is never answered ends in one event, after DAPL_UCM_DREQ_RETRY resends."
	)
	for _, service := range []service{rc, ud} {
		register("req", service, reqTimer, connectFails, service == ud, unheardRequest)
		register("rep", service, repTimer, acceptFails, true, unconfirmedAccept)
		register("rtu", service, repTimer, acceptFails, false, unconfirmedAccept)
	}
	register("dreq", rc, dreqTimer, stillEnds, false, unansweredDisconnect)
	register("drep", rc, dreqTimer, stillEnds, false, unansweredDisconnect)
}

// givesUp awaits the event with which this side stops sending, no sooner than its timers allow. Which
// of the events fits has cases of its own.
func (s *side) givesUp(started time.Time, earliest time.Duration, events ...dapl.EventNumber) {
	s.e.Expect(events...)
	if took := time.Since(started); took < earliest {
		s.t.Errorf("it gave up early", "after %v, not %v", took, earliest)
	}
}

// lastWait is when the wait for an answer to the last try ends.
const lastWait = shortTimer << (tries - 1)

// triedEnough fails the case unless this side's first connection has sent op just as often as allowed.
func (s *side) triedEnough(op cmtrace.Op) {
	messages, count := s.sent(s.t.Rank(), op), 0
	for _, m := range messages {
		if m.SourcePort == messages[0].SourcePort && m.DestPort == messages[0].DestPort {
			count++
		}
	}
	if count > tries {
		s.t.Mismatch(fmt.Sprintf("%v is sent past the limit", op), strconv.Itoa(tries), strconv.Itoa(count))
	} else {
		suite.Equal(s.t, fmt.Sprintf("how often %v was sent", op), tries, count)
	}
}

// failTwice has a second endpoint fail as the first did. By the provider's own clock, that takes
// until the first would have sent op once more.
func (s *side) failTwice(rank int, op cmtrace.Op, fail func()) {
	first := s.e
	fail()
	s.t.Barrier("the first has failed")
	s.e = s.service.endpoint(s.a)
	fail()
	s.t.Step("after the event")
	if s.t.Rank() == rank {
		first.Conn.Empty("a further event")
		s.triedEnough(op)
	}
}

func unheardRequest(s *side, spec string) {
	s.arm(spec)
	s.t.Step("connect")
	s.failTwice(fixture.Client, cmtrace.REQ, func() {
		if s.client() {
			started := time.Now()
			s.e.Dial(s.target, question)
			s.a.Endpoint().Dial(s.target, nil) // It wakes the CM thread, as keepTicking would with more tries.
			s.givesUp(started, lastWait, dapl.EventUnreachable, dapl.EventUDError)
		}
	})
}

func unconfirmedAccept(s *side, spec string) {
	s.arm(spec)
	s.failTwice(fixture.Server, cmtrace.REP, func() {
		started := time.Now()
		s.begin()
		if !s.client() {
			s.givesUp(started, lastWait, dapl.EventAcceptCompletionError, dapl.EventBroken, dapl.EventUDError)
		} else if spec == "drop:rtu" {
			s.established()
		}
	})
}

func unansweredDisconnect(s *side, spec string) {
	s.connect()
	s.arm(spec)
	s.t.Step("disconnect")
	if s.client() {
		started := time.Now()
		s.t.Must(s.e.Disconnect(dapl.Graceful))
		s.givesUp(started, lastWait/2, dapl.EventDisconnected) // The last DREQ is not waited for.
		s.e.Conn.Quiet("a further event", lastWait)
		s.triedEnough(cmtrace.DREQ)
	}
	s.t.Barrier("the client has given up")
	if !s.client() {
		s.t.Step("the server disconnects")
		if spec == "drop:dreq" {
			s.t.Must(s.e.Disconnect(dapl.Graceful))
		}
		s.e.Expect(dapl.EventDisconnected)
	}
	s.nothingMore()
}
