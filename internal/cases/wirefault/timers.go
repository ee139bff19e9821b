package wirefault

import (
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	register := func(name string, service service, env map[string]string, rule string, run func(*side)) {
		suite.Register(suite.Case{
			Name: "fault/" + name, Rule: rule, Basis: suite.Robustness, Ranks: 2, Needs: service.needs(), Only: onlyUCM, Env: env,
			Run: func(t *suite.T) { run(newSide(t, service)) },
		})
	}
	register("lossless", rc, impatient(), "Without a fault, each connection message is sent once.", lossless)
	for _, service := range []service{rc, ud} {
		register("late-accept-"+string(service), service, impatient(repTimer),
			"The wait for the RTU starts at the accept, however late that comes.", lateAccept)
	}
	register("drop-req-alone", rc, impatient(reqTimer),
		"A lost REQ is sent again, though nothing else wakes the connection manager.", lostRequestAlone)
}

func lossless(s *side) {
	s.connect()
	s.talk()
	s.part()
	s.t.Barrier("disconnected")
	ops := []cmtrace.Op{cmtrace.REP, cmtrace.DREP}
	if s.client() {
		ops = []cmtrace.Op{cmtrace.REQ, cmtrace.RTU, cmtrace.DREQ}
	}
	for _, op := range ops {
		suite.Equal(s.t, fmt.Sprintf("how often %v was sent", op), 1, len(s.sent(s.t.Rank(), op)))
	}
}

// lateAccept stops the client, so that the REP is certain to be repeated, and looks at when.
func lateAccept(s *side) {
	const lateness = 8 * shortTimer
	t := s.t
	t.Step("accept late")
	cr := s.ask()
	stage.WithStoppedClient(t, func() {
		s.e.Conn.Quiet("an event before the accept", lateness)
		accepted := time.Now()
		t.Must(cr.Accept(s.e.EP, answer))
		var replies int
		fixture.Eventually(t, "the REP is repeated", func() bool {
			replies = len(s.sent(fixture.Server, cmtrace.REP))
			return replies > 1
		})
		if took, due := time.Since(accepted), shortTimer<<(replies-2); took < due {
			t.Errorf("the REP is repeated early", "%d were sent within %v", replies, took)
		}
	})
	s.established()
	s.nothingMore()
	s.talk()
}

func lostRequestAlone(s *side) {
	t := s.t
	s.arm("drop:req:1")
	s.begin()
	if !s.client() {
		s.established()
		return
	}
	var event dapl.Event
	ctx := t.Context()
	wait := fixture.Start(t, func() (err error) {
		event, err = s.e.Conn.Wait(ctx)
		return err
	})
	// Stuck takes several times as long as the timer and its tick.
	if wait.Stuck() && len(s.sent(fixture.Client, cmtrace.REQ)) == 1 {
		t.Fatalf("the REQ is never sent again", "every thread sleeps, long after its timer was due")
	}
	t.Must(wait.Result("dat_evd_wait"))
	suite.Equal(t, "event", dapl.EventEstablished, event.Number)
}
