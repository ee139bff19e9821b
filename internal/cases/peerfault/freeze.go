package peerfault

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	register("freeze",
		plot{step: "listening", run: freezeListening, usual: server, thoroughUD: server,
			rule: "A connect waits for a server that is stopped, and succeeds when it goes on."},
		plot{step: "before-accept", run: freezeBeforeAccept, usual: client, thoroughUD: client,
			rule: "An accept waits for a client that is stopped, and succeeds when it goes on."},
		plot{step: "past-timeout", run: freezePastTimeout, thorough: server,
			rule: "A connect to a server that is stopped times out."},
		plot{step: "in-transfer", run: freezeInTransfer, usual: server, thorough: client,
			rule: "Sends and RDMA operations to a peer that is stopped complete once, in order and intact, when it goes on."},
		plot{step: "abrupt-disconnect", run: freezeAbrupt, timer: rig.DREQTimer, usual: client, thorough: server,
			rule: "An abrupt disconnect from a peer that is stopped ends without it, and each side gets one event."},
		plot{step: "graceful-disconnect", run: freezeGraceful, thorough: either,
			rule: "A graceful disconnect from a peer that is stopped returns, and each side gets one event when it goes on."},
		plot{step: "before-free", run: freezeBeforeFree, thorough: either,
			rule: "An adapter can be closed while its peer is stopped, which learns of it when it goes on."},
	)
}

// whileFrozen runs work on the other rank, while every thread of the victim is stopped.
func (s *scene) whileFrozen(work func()) {
	s.T.Barrier("ready to stop")
	if s.isVictim() {
		s.T.Freeze()
	} else {
		s.T.Barrier("the peer has stopped")
		s.T.Step("while the peer is stopped")
		work()
		s.T.Thaw(s.victim)
	}
	s.T.Step("after the peer goes on")
}

// completes awaits this side's end of the handshake, and tries a connection.
func (s *scene) completes() {
	s.Established()
	s.Talk()
	s.Disconnect()
	s.nothingMore()
}

func freezeListening(s *scene) {
	s.whileFrozen(func() {
		s.EP.Dial(s.Target, rig.Question)
		s.EP.Conn.Quiet("an event", pause)
	})
	if s.isVictim() {
		s.T.Must(s.Request().Accept(s.EP.EP, rig.Answer))
	}
	s.completes()
}

func freezeBeforeAccept(s *scene) {
	cr := s.Ask()
	s.whileFrozen(func() {
		s.T.Must(cr.Accept(s.EP.EP, rig.Answer))
		s.EP.Conn.Quiet("an event", pause)
	})
	s.completes()
}

func freezePastTimeout(s *scene) {
	s.whileFrozen(func() {
		s.T.Must(s.EP.Connect(s.Target.Address, s.Target.Qualifier, stage.ShortTimeout, nil))
		s.EP.Expect(dapl.EventTimedOut)
		s.EP.InState("the state", dapl.StateDisconnected)
		s.nothingMore()
	})
	if s.isVictim() {
		stage.RejectAll(s.Adapter, s.Listener)
	}
}

func freezeInTransfer(s *scene) {
	const size = 4096
	const send, write, read = 1, 2, 3
	t := s.T
	message, written, source := s.EP.Buffer(size), s.EP.Buffer(size), s.EP.Buffer(size)
	s.Connect()
	if s.isVictim() {
		source.Fill(read)
		t.Must(s.EP.PostRecv(send, 0, message.All()))
	}
	remote := fixture.Swap(t, "buffers", []dapl.RemoteSegment{written.AllRemote(), source.AllRemote()})
	s.whileFrozen(func() {
		t.Must(s.EP.PostSend(send, 0, message.Fill(send).All()))
		t.Must(s.EP.PostRDMAWrite(write, 0, remote[0], written.Fill(write).All()))
		t.Must(s.EP.PostRDMARead(read, 0, remote[1], source.All()))
		s.EP.Conn.Quiet("an event", pause)
	})
	if s.isVictim() {
		s.EP.Received(send)
	} else {
		for _, cookie := range []uint64{send, write, read} {
			s.EP.Sent(cookie)
		}
	}
	t.Barrier("transferred")
	message.Holds("the message", send)
	written.Holds("the write", write)
	source.Holds("the read", read)
	stage.DisconnectAcross(s.EP)
	s.nothingMore()
}

func freezeAbrupt(s *scene) {
	s.connect()
	s.whileFrozen(func() {
		s.T.Must(s.EP.Disconnect(dapl.Abrupt))
		s.EP.Expect(dapl.EventDisconnected)
	})
	if s.isVictim() {
		s.EP.Expect(dapl.EventDisconnected)
	}
	s.T.Barrier("both are disconnected")
	s.ended()
	stage.CloseGracefully(s.Adapter)
}

func freezeGraceful(s *scene) {
	s.connect()
	s.whileFrozen(func() { s.T.Must(s.EP.Disconnect(dapl.Graceful)) })
	s.EP.Expect(dapl.EventDisconnected)
	s.T.Barrier("both are disconnected")
	s.ended()
}

func freezeBeforeFree(s *scene) {
	s.connect()
	s.whileFrozen(func() {
		s.Adapter.Close()
		fixture.NoObjects(s.T, "after the close")
	})
	if s.isVictim() {
		s.EP.Expect(endings...)
		s.ended()
	}
}
