// Package peerfault holds the cases in which one side is killed or stopped, at each step of a connect,
// a transfer and a disconnect. They need no software fabric.
package peerfault

import (
	"maps"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

var roles = map[int]string{fixture.Server: "server", fixture.Client: "client"}

// pause is how long a case looks for an event that must not come.
const pause = 20 * time.Millisecond

// settings shorten one of ucm's timers, so that it gives up soon. The others outlast any case.
func settings(timers ...string) map[string]string {
	env := stage.PatientUCM()
	// The ACK timer lets real adapters give up on a dead peer in half a second.
	maps.Copy(env, map[string]string{"DAPL_UCM_RETRY": "3", "DAPL_ACK_TIMER": "14"})
	for _, timer := range timers {
		env[timer], env["DAPL_UCM_TIMER"] = "10", "5"
	}
	return env
}

// The settings that say how long ucm awaits each answer.
const (
	awaitREP  = "DAPL_UCM_REP_TIME"
	awaitRTU  = "DAPL_UCM_RTU_TIME"
	awaitDREP = "DAPL_UCM_DREP_TIME"
)

// scene is one rank's part in a case.
type scene struct {
	t        *suite.T
	a        *fixture.Adapter
	e        *fixture.Endpoint
	listener *fixture.Listener
	target   fixture.Target
	// victim is the rank that is killed or stopped.
	victim int
	// broken is true once the endpoint has had its DAT_CONNECTION_EVENT_BROKEN.
	broken bool
}

// plot is a case, but for who its victim is.
type plot struct {
	step, rule string
	env        map[string]string
	only       suite.Only
	// needs is suite.UD for a plot with datagram endpoints.
	needs suite.Need
	run   func(*scene)
}

// register adds fault/FATE-ROLE-STEP.
func (p plot) register(fate string, victim int, thorough bool) {
	suite.Register(suite.Case{
		Name: "fault/" + fate + "-" + roles[victim] + "-" + p.step, Rule: p.rule, Basis: suite.Robustness,
		Ranks: 2, Env: p.env, Only: p.only, Needs: p.needs, Thorough: thorough,
		Run: func(t *suite.T) {
			s := &scene{t: t, a: fixture.Open(t), victim: victim}
			if p.needs&suite.UD != 0 {
				s.e = s.a.Datagram()
			} else {
				s.e = s.a.Endpoint()
			}
			s.listener, s.target = s.a.ListenAcross()
			p.run(s)
		},
	})
}

// registerEither adds a plot for each victim. The default run has one of them.
func (p plot) registerEither(fate string, usual int) {
	p.register(fate, usual, false)
	p.register(fate, 1-usual, true)
}

func (s *scene) isVictim() bool { return s.t.Rank() == s.victim }

func (s *scene) datagrams() bool { return s.e.Attr.Service == dapl.ServiceUD }

func (s *scene) request() *dapl.CR {
	if s.datagrams() {
		return s.listener.DatagramRequest()
	}
	return s.listener.Request()
}

// ask returns when the client's request has reached the server, which gets it.
func (s *scene) ask() (cr *dapl.CR) {
	if s.listener == nil {
		s.e.Dial(s.target, nil)
	} else {
		cr = s.request()
	}
	s.t.Barrier("the request has arrived")
	return cr
}

func (s *scene) connect() {
	if cr := s.ask(); cr != nil {
		s.t.Must(cr.Accept(s.e.EP, nil))
	}
	s.e.Expect(dapl.EventEstablished)
	s.t.Barrier("connected")
}

// nothingMore fails the case if the endpoint has an event that the case has not taken, or soon gets one.
func (s *scene) nothingMore() {
	s.t.Step("afterwards")
	if !s.broken { // What may follow that has cases of its own.
		s.e.Conn.Quiet("a further event", pause)
	}
	s.e.Recv.Empty("a further receive")
	s.e.Request.Empty("a further completion")
}

// receives is how many receives are posted for the end of a connection to flush.
const receives = 2

// over checks an endpoint that has had its last connection event.
func (s *scene) over() {
	stage.Flushed(s.e, s.e.Recv, receives)
	s.e.InState("the state", dapl.StateDisconnected)
	s.nothingMore()
}
