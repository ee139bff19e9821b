// Package rig holds the set-ups that the areas of faults and datagrams share. It is no area.
package rig

import (
	"fmt"
	"maps"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// Service is the kind of endpoint that a case uses, as its name ends.
type Service string

// The services.
const (
	RC Service = "rc"
	UD Service = "ud"
	// UDFreed calls dat_ib_ud_cm_free as soon as a side is established, when the other may not be.
	UDFreed Service = "ud-cm-free"
)

// Needs is what a case of this service needs.
func (s Service) Needs() suite.Need {
	return map[Service]suite.Need{UD: suite.UD, UDFreed: suite.UD}[s]
}

// The settings that say how long ucm waits before it first repeats a REQ, a REP and a DREQ.
const (
	REQTimer  = "DAPL_UCM_REP_TIME"
	REPTimer  = "DAPL_UCM_RTU_TIME"
	DREQTimer = "DAPL_UCM_DREP_TIME"
)

// ShortTimer is the value of a timer that a case needs to expire. Each later wait is twice as long.
const ShortTimer = 10 * time.Millisecond

// Impatient returns settings under which only those timers expire, and ucm never gives up. A busy
// machine can then add resends of the messages that the case is about, but no other.
func Impatient(timers ...string) map[string]string {
	env := stage.PatientUCM()
	maps.Copy(env, map[string]string{"DAPL_UCM_TIMER": "5", "DAPL_UCM_RETRY": "20", "DAPL_UCM_DREQ_RETRY": "20"})
	for _, timer := range timers {
		env[timer] = fmt.Sprint(ShortTimer.Milliseconds())
	}
	return env
}

// Question and Answer are the private data of each request and accept. They are equally long, as the
// reported length has cases of its own.
var (
	Question = fixture.Pattern(1, 24)
	Answer   = fixture.Pattern(2, 24)
)

// Side is one of the two ranks of a case. The server listens from the start.
type Side struct {
	T        *suite.T
	Service  Service
	Adapter  *fixture.Adapter
	EP       *fixture.Endpoint
	Listener *fixture.Listener
	Target   fixture.Target
	// Route is a datagram endpoint's latest resolution.
	Route *fixture.Route
}

// Open opens this rank's side.
func Open(t *suite.T, service Service) *Side {
	s := &Side{T: t, Service: service, Adapter: fixture.Open(t)}
	s.NewEndpoint()
	s.Listener, s.Target = s.Adapter.ListenAcross()
	return s
}

// NewEndpoint replaces EP.
func (s *Side) NewEndpoint() {
	if s.Service == RC {
		s.EP = s.Adapter.Endpoint()
	} else {
		s.EP = s.Adapter.Datagram()
	}
}

// IsClient is false on the server.
func (s *Side) IsClient() bool { return s.T.Rank() == fixture.Client }

// KeepTicking leaves a connection in time-wait on the client, so that ucm looks at its timers at every
// tick. Otherwise it may overlook a new request, which fault/drop-req-alone is about.
func (s *Side) KeepTicking() {
	if s.IsClient() && s.T.Provider.Kind == harness.UCM {
		client, server := s.Adapter.Pair(fixture.WithDepth(1))
		fixture.Disconnect(client, server, dapl.Graceful)
	}
}

// Request awaits the client's request on the server.
func (s *Side) Request() *dapl.CR {
	await := s.Listener.DatagramRequest
	if s.Service == RC {
		await = s.Listener.Request
	}
	cr := await()
	stage.Carries(s.T, Question, fixture.Get(cr.Query())(s.T).PrivateData)
	return cr
}

// Ask returns when the client's request has reached the server, which gets it.
func (s *Side) Ask() (cr *dapl.CR) {
	if s.IsClient() {
		s.EP.Dial(s.Target, Question)
	} else {
		cr = s.Request()
	}
	s.T.Barrier("the request has arrived")
	return cr
}

// Begin has the client ask and the server accept.
func (s *Side) Begin() {
	s.T.Step("connect")
	if s.IsClient() {
		s.EP.Dial(s.Target, Question)
	} else {
		s.T.Must(s.Request().Accept(s.EP.EP, Answer))
	}
}

// Established awaits this side's end of the handshake.
func (s *Side) Established() {
	var event dapl.Event
	if s.Service == RC {
		event = s.EP.Expect(dapl.EventEstablished)
	} else {
		s.Route = s.EP.Resolved()
		event = s.Route.Event
	}
	if s.Service == UDFreed {
		s.T.Must(s.EP.FreeCM(event.Extension.CM))
	}
	if s.IsClient() {
		stage.Carries(s.T, Answer, event.Connection.PrivateData)
	}
}

// Connect returns when both sides are established.
func (s *Side) Connect() {
	s.Begin()
	s.Established()
	s.T.Barrier("established")
}

// Talk passes a message each way.
func (s *Side) Talk() {
	if s.Service == RC {
		fixture.PingAcross(s.EP)
		return
	}
	const size, cookie = 32, 1
	rank := uint64(s.T.Rank())
	out, in := s.EP.Buffer(size).Fill(rank), s.EP.Buffer(dapl.GRHSize+size)
	s.T.Must(s.EP.PostRecv(cookie, 0, in.All()))
	s.T.Barrier("ready for a datagram")
	s.Route.Send(cookie, out.All())
	s.EP.Received(cookie)
	in.HoldsAt("the datagram", dapl.GRHSize, fixture.Pattern(1-rank, size))
}

// Receives is how many receives a case posts for the end of a connection to flush.
const Receives = 2

// Disconnect has the client end a connection, which must flush the receives of both sides.
func (s *Side) Disconnect() {
	if s.Service == RC {
		s.T.Step("disconnect")
		stage.PostReceives(s.EP, Receives)
		stage.DisconnectAcross(s.EP)
		Ended(s.EP, Receives)
	}
}

// Ended checks an endpoint that has had its last connection event, with that many receives posted.
func Ended(e *fixture.Endpoint, receives int) {
	stage.Flushed(e, e.Recv, receives)
	e.InState("the state", dapl.StateDisconnected)
	e.Request.Empty("a further completion")
}
