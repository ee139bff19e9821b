package wirefault

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// service is the kind of endpoint that a case uses, as its name ends.
type service string

const (
	rc service = "rc"
	ud service = "ud"
	// udFreed calls dat_ib_ud_cm_free as soon as a side is established, when the other may not be.
	udFreed service = "ud-cm-free"
)

func (s service) endpoint(a *fixture.Adapter) *fixture.Endpoint {
	if s == rc {
		return a.Endpoint()
	}
	return a.Datagram()
}

func (s service) needs() suite.Need {
	if s == rc {
		return suite.Software
	}
	return suite.Software | suite.UD
}

// The private data of each request and answer. They are equally long, as the reported length has
// cases of its own.
var question, answer = fixture.Pattern(1, 24), fixture.Pattern(2, 24)

// request awaits the client's request on the server.
func (s *side) request() *dapl.CR {
	var cr *dapl.CR
	if s.service == rc {
		cr = s.listener.Request()
	} else {
		cr = s.listener.DatagramRequest()
	}
	stage.Carries(s.t, question, fixture.Get(cr.Query())(s.t).PrivateData)
	return cr
}

// begin has the client ask and the server accept.
func (s *side) begin() {
	s.t.Step("connect")
	if s.client() {
		s.e.Dial(s.target, question)
	} else {
		s.t.Must(s.request().Accept(s.e.EP, answer))
	}
}

// established awaits this side's end of the handshake.
func (s *side) established() {
	var event dapl.Event
	if s.service == rc {
		event = s.e.Expect(dapl.EventEstablished)
	} else {
		s.route = s.e.Resolved()
		event = s.route.Event
	}
	if s.service == udFreed {
		s.t.Must(s.e.FreeCM(event.Extension.CM))
	}
	if s.client() {
		stage.Carries(s.t, answer, event.Connection.PrivateData)
	}
}

func (s *side) connect() {
	s.begin()
	s.established()
	s.t.Barrier("established")
}

// talk passes a message each way.
func (s *side) talk() {
	s.t.Step("transfer")
	if s.service == rc {
		fixture.PingAcross(s.e)
		return
	}
	const size, cookie = 32, 1
	rank := uint64(s.t.Rank())
	out, in := s.e.Buffer(size).Fill(rank), s.e.Buffer(dapl.GRHSize+size)
	s.t.Must(s.e.PostRecv(cookie, 0, in.All()))
	s.t.Barrier("ready for a datagram")
	s.route.Send(cookie, out.All())
	s.e.Received(cookie)
	in.HoldsAt("the datagram", dapl.GRHSize, fixture.Pattern(1-rank, size))
}

// part has the client end a connection, which must flush the receives of both sides.
func (s *side) part() {
	const receives = 2
	if s.service != rc {
		return
	}
	s.t.Step("disconnect")
	stage.PostReceives(s.e, receives)
	stage.DisconnectAcross(s.e)
	stage.Flushed(s.e, s.e.Recv, receives)
	s.e.InState("the state", dapl.StateDisconnected)
}
