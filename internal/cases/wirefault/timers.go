package wirefault

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() { suite.Generate("fault", timerCases) }

func timerCases() []suite.Case {
	const late = "The wait for the RTU starts at the accept, however late that comes."
	cases := []suite.Case{
		declare("lossless", rig.RC, rig.Impatient(), lossless, "Without a fault, each connection message is sent once."),
		declare("late-accept-rc", rig.RC, rig.Impatient(rig.REPTimer), lateAccept, late),
		declare("late-accept-ud", rig.UD, rig.Impatient(rig.REPTimer), lateAccept, late),
		declare("drop-req-alone", rig.RC, rig.Impatient(rig.REQTimer), lostRequestAlone,
			"A lost REQ is sent again, though nothing else wakes the connection manager."),
	}
	register := func(lost string, service rig.Service, timer, rule string, thorough bool, run func(*side, string)) {
		play := func(s *side) { run(s, "drop:"+lost) }
		c := declare(fmt.Sprintf("lose-every-%s-%s", lost, service), service, limited(timer), play, rule)
		c.Thorough = thorough
		cases = append(cases, c)
	}
	const (
		connectFails = "A connect whose REQs are all lost fails once, after DAPL_UCM_RETRY of them, and no more are sent."
		acceptFails  = "An accept that is never confirmed fails once, after DAPL_UCM_RETRY REPs, and no more are sent."
		stillEnds    = "A disconnect that is never answered ends in one event, after DAPL_UCM_DREQ_RETRY resends."
	)
	for _, service := range []rig.Service{rig.RC, rig.UD} {
		register("req", service, rig.REQTimer, connectFails, service == rig.UD, unheardRequest)
		register("rep", service, rig.REPTimer, acceptFails, true, unconfirmedAccept)
		register("rtu", service, rig.REPTimer, acceptFails, false, unconfirmedAccept)
	}
	register("dreq", rig.RC, rig.DREQTimer, stillEnds, false, unansweredDisconnect)
	register("drep", rig.RC, rig.DREQTimer, stillEnds, false, unansweredDisconnect)
	return cases
}

func lossless(s *side) {
	s.Connect()
	s.talk()
	s.Disconnect()
	s.T.Barrier("disconnected")
	ops := []cmtrace.Op{cmtrace.REP, cmtrace.DREP}
	if s.IsClient() {
		ops = []cmtrace.Op{cmtrace.REQ, cmtrace.RTU, cmtrace.DREQ}
	}
	for _, op := range ops {
		suite.Equal(s.T, fmt.Sprintf("how often %v was sent", op), 1, len(s.sent(s.T.Rank(), op)))
	}
}

// lateAccept stops the client, so that the REP is certain to be repeated, and looks at when.
func lateAccept(s *side) {
	const lateness = 8 * rig.ShortTimer
	t := s.T
	t.Step("accept late")
	cr := s.Ask()
	stage.WithStoppedClient(t, func() {
		s.EP.Conn.Quiet("an event before the accept", lateness)
		accepted := time.Now()
		t.Must(cr.Accept(s.EP.EP, rig.Answer))
		var replies int
		fixture.Eventually(t, "the REP is repeated", func() bool {
			replies = len(s.sent(fixture.Server, cmtrace.REP))
			return replies > 1
		})
		if took, due := time.Since(accepted), rig.ShortTimer<<(replies-2); took < due {
			t.Errorf("the REP is repeated early", "%d were sent within %v", replies, took)
		}
	})
	s.Established()
	s.nothingMore()
	s.talk()
}

func lostRequestAlone(s *side) {
	t := s.T
	s.arm("drop:req:1")
	if t.Step("connect"); s.IsClient() {
		t.Must(stage.Yield(t, "dat_ep_connect", func() error {
			return s.EP.Connect(s.Target.Address, s.Target.Qualifier, dapl.Forever, rig.Question)
		}))
		rest := make(chan struct{})
		// Stuck takes several times as long as the timer and its tick.
		fixture.Start(t, func() error { <-rest; return nil }).Stuck()
		close(rest)
		if len(s.sent(fixture.Client, cmtrace.REQ)) == 1 {
			t.Errorf("the REQ is never sent again", "every thread sleeps, long after its timer was due")
			s.KeepTicking()
		}
	} else {
		s.Begin()
	}
	s.Established()
	s.nothingMore()
	s.talk()
	s.Disconnect()
}

// tries is how often these cases let ucm send a message.
const tries = 3

// limited is impatient with one timer, and gives up after tries.
func limited(timer string) map[string]string {
	env := rig.Impatient(timer)
	env["DAPL_UCM_RETRY"], env["DAPL_UCM_DREQ_RETRY"] = strconv.Itoa(tries), strconv.Itoa(tries-1)
	return env
}

// givesUp awaits the event with which this side stops sending, no sooner than its timers allow. Which
// of the events fits has cases of its own.
func (s *side) givesUp(started time.Time, earliest time.Duration, events ...dapl.EventNumber) {
	s.EP.Expect(events...)
	if took := time.Since(started); took < earliest {
		s.T.Errorf("it gave up early", "after %v, not %v", took, earliest)
	}
}

// lastWait is when the wait for an answer to the last try ends.
const lastWait = rig.ShortTimer << (tries - 1)

// triedEnough fails the case unless this side's first connection has sent op just as often as allowed.
func (s *side) triedEnough(op cmtrace.Op) {
	all := s.sent(s.T.Rank(), op)
	messages := slices.DeleteFunc(slices.Clone(all), func(m cmtrace.Message) bool {
		return m.SourcePort != all[0].SourcePort || m.DestPort != all[0].DestPort
	})
	suite.Equal(s.T, fmt.Sprintf("how often %v was sent", op), tries, min(len(messages), tries))
	if len(messages) > tries {
		// How many more follow depends on the time. The count in the first shows whether the limit was passed over.
		suite.Equal(s.T, fmt.Sprintf("%v is sent past the limit", op), "nothing",
			fmt.Sprint("retry ", messages[tries].Retries))
	}
}

// failTwice has a second endpoint fail as the first did. By the provider's own clock, that takes
// until the first would have sent op once more.
func (s *side) failTwice(rank int, op cmtrace.Op, fail func()) {
	first := s.EP
	fail()
	s.T.Barrier("the first has failed")
	s.NewEndpoint()
	fail()
	s.T.Step("after the event")
	if s.T.Rank() == rank {
		fixture.AwaitRest(s.T)
		s.Adapter.Endpoint() // To make a queue pair, the device first sends what has been posted.
		first.Conn.Empty("a further event")
		s.triedEnough(op)
	}
}

func unheardRequest(s *side, spec string) {
	s.arm(spec)
	s.T.Step("connect")
	s.failTwice(fixture.Client, cmtrace.REQ, func() {
		if s.IsClient() {
			started := time.Now()
			s.EP.Dial(s.Target, rig.Question)
			s.Adapter.Endpoint().Dial(s.Target, nil) // It wakes the CM thread, as KeepTicking would with more tries.
			s.givesUp(started, lastWait, dapl.EventUnreachable, dapl.EventUDError)
		}
	})
}

func unconfirmedAccept(s *side, spec string) {
	s.arm(spec)
	s.failTwice(fixture.Server, cmtrace.REP, func() {
		started := time.Now()
		s.Begin()
		if !s.IsClient() {
			s.givesUp(started, lastWait, dapl.EventAcceptCompletionError, dapl.EventBroken, dapl.EventUDError)
			if s.EP.Attr.Service == dapl.ServiceRC {
				s.EP.InState("the state", dapl.StateDisconnected)
			}
		} else if spec == "drop:rtu" {
			s.Established()
		}
	})
}

func unansweredDisconnect(s *side, spec string) {
	s.Connect()
	s.arm(spec)
	s.T.Step("disconnect")
	if s.IsClient() {
		started := time.Now()
		s.T.Must(s.EP.Disconnect(dapl.Graceful))
		s.givesUp(started, lastWait/2, dapl.EventDisconnected) // The last DREQ is not waited for.
		s.EP.Conn.Quiet("a further event", lastWait)
		s.triedEnough(cmtrace.DREQ)
	}
	s.T.Barrier("the client has given up")
	if !s.IsClient() {
		s.T.Step("the server disconnects")
		if spec == "drop:dreq" {
			s.T.Must(s.EP.Disconnect(dapl.Graceful))
		}
		s.EP.Expect(dapl.EventDisconnected)
	}
	s.nothingMore()
}
