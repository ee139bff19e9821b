package peerfault

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	const freeze = "freeze"
	listening := plot{step: "listening", env: settings(), run: freezeListening,
		rule: "A connect waits for a server that is stopped, and succeeds when it goes on."}
	listening.register(freeze, fixture.Server, false)
	listening.datagram().register(freeze, fixture.Server, true)
	accept := plot{step: "before-accept", env: settings(), run: freezeBeforeAccept,
		rule: "An accept waits for a client that is stopped, and succeeds when it goes on."}
	accept.register(freeze, fixture.Client, false)
	accept.datagram().register(freeze, fixture.Client, true)
	plot{step: "past-timeout", env: settings(), run: freezePastTimeout,
		rule: "A connect to a server that is stopped times out."}.register(freeze, fixture.Server, true)

	for i, p := range []plot{
		{step: "in-transfer", env: settings(), run: freezeInTransfer,
			rule: "Sends and RDMA operations to a peer that is stopped complete once, in order and intact, when it goes on."},
		{step: "abrupt-disconnect", env: settings(awaitDREP), run: freezeAbrupt,
			rule: "An abrupt disconnect from a peer that is stopped ends without it, and each side gets one event."},
	} {
		p.registerEither(freeze, i%2)
	}
	for _, p := range []plot{
		{step: "graceful-disconnect", env: settings(), run: freezeGraceful,
			rule: "A graceful disconnect from a peer that is stopped returns, and each side gets one event when it goes on."},
		{step: "before-free", env: settings(), run: freezeBeforeFree,
			rule: "An adapter can be closed while its peer is stopped, which learns of it when it goes on."},
	} {
		p.register(freeze, fixture.Client, true)
		p.register(freeze, fixture.Server, true)
	}
}

// whileFrozen runs work on the other rank, while every thread of the victim is stopped.
func (s *scene) whileFrozen(work func()) {
	s.t.Barrier("ready to stop")
	if s.isVictim() {
		s.t.Freeze()
	} else {
		s.t.Barrier("the peer has stopped")
		s.t.Step("while the peer is stopped")
		work()
		s.t.Thaw(s.victim)
	}
	s.t.Step("after the peer goes on")
}

// completes awaits this side's end of the handshake, and tries a connection.
func (s *scene) completes() {
	if s.datagrams() {
		s.e.Resolved()
	} else {
		s.e.Expect(dapl.EventEstablished)
		fixture.PingAcross(s.e)
		stage.DisconnectAcross(s.e)
	}
	s.nothingMore()
}

func freezeListening(s *scene) {
	s.whileFrozen(func() {
		s.e.Dial(s.target, nil)
		s.e.Conn.Quiet("an event", pause)
	})
	if s.isVictim() {
		s.t.Must(s.request().Accept(s.e.EP, nil))
	}
	s.completes()
}

func freezeBeforeAccept(s *scene) {
	cr := s.ask()
	s.whileFrozen(func() {
		s.t.Must(cr.Accept(s.e.EP, nil))
		s.e.Conn.Quiet("an event", pause)
	})
	s.completes()
}

func freezePastTimeout(s *scene) {
	s.whileFrozen(func() {
		s.t.Must(s.e.Connect(s.target.Address, s.target.Qualifier, stage.ShortTimeout, nil))
		s.e.Expect(dapl.EventTimedOut)
		s.e.InState("the state", dapl.StateDisconnected)
		s.nothingMore()
	})
	if s.isVictim() {
		stage.RejectAll(s.a, s.listener)
	}
}

func freezeInTransfer(s *scene) {
	const size = 4096
	const send, write, read = 1, 2, 3
	t := s.t
	message, written, source := s.e.Buffer(size), s.e.Buffer(size), s.e.Buffer(size)
	s.connect()
	if s.isVictim() {
		source.Fill(read)
		t.Must(s.e.PostRecv(send, 0, message.All()))
	}
	remote := fixture.Swap(t, "buffers", []dapl.RemoteSegment{written.AllRemote(), source.AllRemote()})
	s.whileFrozen(func() {
		t.Must(s.e.PostSend(send, 0, message.Fill(send).All()))
		t.Must(s.e.PostRDMAWrite(write, 0, remote[0], written.Fill(write).All()))
		t.Must(s.e.PostRDMARead(read, 0, remote[1], source.All()))
		s.e.Conn.Quiet("an event", pause)
	})
	if s.isVictim() {
		s.e.Received(send)
	} else {
		for _, cookie := range []uint64{send, write, read} {
			s.e.Sent(cookie)
		}
	}
	t.Barrier("transferred")
	message.Holds("the message", send)
	written.Holds("the write", write)
	source.Holds("the read", read)
	stage.DisconnectAcross(s.e)
	s.nothingMore()
}

func freezeAbrupt(s *scene) {
	s.connect()
	stage.PostReceives(s.e, receives)
	s.whileFrozen(func() {
		s.t.Must(s.e.Disconnect(dapl.Abrupt))
		s.e.Expect(dapl.EventDisconnected)
	})
	if s.isVictim() {
		s.e.Expect(dapl.EventDisconnected)
	}
	s.t.Barrier("both are disconnected")
	s.over()
}

func freezeGraceful(s *scene) {
	s.connect()
	stage.PostReceives(s.e, receives)
	s.whileFrozen(func() { s.t.Must(s.e.Disconnect(dapl.Graceful)) })
	s.e.Expect(dapl.EventDisconnected)
	s.t.Barrier("both are disconnected")
	s.over()
}

func freezeBeforeFree(s *scene) {
	s.connect()
	stage.PostReceives(s.e, receives)
	s.whileFrozen(func() {
		s.a.Close()
		fixture.NoObjects(s.t, "after the close")
	})
	if s.isVictim() {
		s.e.Expect(endings...)
		s.over()
	}
}
