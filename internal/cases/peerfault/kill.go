package peerfault

import (
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// Which of these events fits when has cases of its own.
var (
	connectFailures = append(stage.Refusals(), dapl.EventUnreachable, dapl.EventUDError)
	acceptFailures  = append(stage.Refusals(), dapl.EventAcceptCompletionError, dapl.EventBroken, dapl.EventUDError)
	endings         = []dapl.EventNumber{dapl.EventBroken, dapl.EventDisconnected}
)

func init() {
	const kill = "kill"
	for _, p := range []plot{
		{step: "listening", env: settings(awaitREP), run: killListening, rule: "A connect to a server that has died fails once."},
		{step: "holding-request", env: settings(awaitREP), run: killHoldingRequest,
			rule: "A connect fails once if the server dies before it answers."},
	} {
		p.register(kill, fixture.Server, p.step == "listening")
		p.datagram().register(kill, fixture.Server, true)
	}
	plot{step: "accepting", env: settings(), run: killAccepting,
		rule: "If the server dies as it accepts, the client's connect fails, or its connection ends at the next send."}.
		register(kill, fixture.Server, false)
	accept := plot{step: "before-accept", env: settings(awaitRTU), run: killBeforeAccept,
		rule: "Accepting the request of a client that has died fails once."}
	accept.register(kill, fixture.Client, false)
	accept.datagram().register(kill, fixture.Client, false)
	plot{step: "before-reject", env: settings(), run: killBeforeReject,
		rule: "The request of a client that has died can be rejected, and the listener goes on."}.register(kill, fixture.Client, true)

	withChannel := suite.Only{Kinds: []harness.Kind{harness.SCM, harness.CMA}, Because: "ucm keeps nothing open that ends with its peer"}
	for i, p := range []plot{
		{step: "idle", only: withChannel, env: settings(), run: killIdle, rule: "An idle connection ends in one event when its peer dies."},
		{step: "before-send", env: settings(), run: killBeforeSend,
			rule: "A send to a peer that has died fails, and the connection ends."},
		{step: "in-transfer", env: settings(), run: killInTransfer,
			rule: "If the peer dies under a stream of RDMA operations, each completes once and in order, and the connection ends."},
		{step: "before-disconnect", env: settings(awaitDREP), run: killBeforeDisconnect,
			rule: "Disconnecting from a peer that has died ends in one event."},
		{step: "disconnecting", env: settings(), run: killDisconnecting,
			rule: "A peer that dies right after dat_ep_disconnect has ended the connection."},
	} {
		p.registerEither(kill, i%2)
	}
	free := plot{step: "before-free", env: settings(), run: killBeforeFree,
		rule: "An endpoint whose peer has died can be freed, and its adapter closed."}
	free.register(kill, fixture.Client, true)
	free.register(kill, fixture.Server, true)
}

// datagram is the plot with datagram endpoints.
func (p plot) datagram() plot {
	p.step, p.needs = p.step+"-ud", suite.UD
	return p
}

// kill returns on the other rank, once the victim is dead.
func (s *scene) kill() {
	if s.isVictim() {
		s.t.Die()
	}
	s.t.Barrier("the peer has died")
	s.t.Step("after the peer's death")
	if s.t.Provider.Kind == harness.CMA {
		fixture.Idle(s.t) // Its answers depend on whether rdmacm has noticed yet.
	}
}

// connectFails awaits the failure of the client's request.
func (s *scene) connectFails() {
	if s.t.Provider.Kind == harness.UCM {
		// A second request wakes ucm's CM thread, which may have overlooked the first. That has cases of its own.
		s.a.Endpoint().Dial(s.target, nil)
	}
	s.e.Expect(connectFailures...)
	if !s.datagrams() {
		s.e.InState("the state", dapl.StateDisconnected)
	}
	s.nothingMore()
}

func killListening(s *scene) {
	s.kill()
	s.e.Dial(s.target, nil)
	s.connectFails()
}

func killHoldingRequest(s *scene) {
	s.ask()
	s.kill()
	s.connectFails()
}

func killAccepting(s *scene) {
	if cr := s.ask(); cr != nil {
		s.t.Must(cr.Accept(s.e.EP, nil))
	}
	s.kill()
	if s.e.Expect(slices.Concat(connectFailures, endings, []dapl.EventNumber{dapl.EventEstablished})...).Number == dapl.EventEstablished {
		s.sendFails()
	}
	s.e.InState("the state", dapl.StateDisconnected)
	s.nothingMore()
}

func killBeforeAccept(s *scene) {
	cr := s.ask()
	s.kill()
	if err := cr.Accept(s.e.EP, nil); err != nil {
		s.t.Logf("the accept failed at once: %v", err)
	} else {
		s.e.Expect(acceptFailures...)
	}
	s.nothingMore()
}

func killBeforeReject(s *scene) {
	cr := s.ask()
	s.kill()
	s.t.Must(cr.Reject(nil))
	stage.Serves(s.a, s.listener)
	s.nothingMore()
}

func killIdle(s *scene) {
	s.connect()
	stage.PostReceives(s.e, receives)
	s.kill()
	s.t.Logf("the connection ended in %v", s.e.Expect(endings...).Number)
	s.over()
	fixture.Idle(s.t)
}

// ends awaits the end of a connection on which a transfer has failed.
func (s *scene) ends() { s.broken = s.e.Expect(endings...).Number == dapl.EventBroken }

// sendFails sends to a dead peer, and awaits the end of the connection. A provider may know of the
// death before the send does.
func (s *scene) sendFails() {
	const cookie = 9
	if err := s.e.PostSend(cookie, 0, s.e.Buffer(32).All()); err != nil {
		s.t.ErrorIs("the send", err, dapl.ErrInvalidState)
	} else {
		s.e.Request.Finished(cookie, dapl.StatusTransport, dapl.StatusFlushed)
	}
	s.ends()
}

func killBeforeSend(s *scene) {
	s.connect()
	stage.PostReceives(s.e, receives)
	s.kill()
	s.t.Logf("before the send, the state is %v", s.e.State())
	s.sendFails()
	s.over()
}

func killInTransfer(s *scene) {
	const size, window = 16 << 10, 4
	t, buffer := s.t, s.e.Buffer(size)
	s.connect()
	stage.PostReceives(s.e, receives)
	remote := fixture.Swap(t, "buffer", buffer.AllRemote())
	t.Step("transfer")
	if s.isVictim() {
		fixture.Eventually(t, "the stream starts", func() bool { return buffer.Data[size-1] != fixture.Blank })
		t.Die()
	}
	buffer.Fill(1)
	var posted, completed uint64
	for failed, patience := false, t.Wait(); !failed || completed < posted; completed++ {
		for ; !failed && posted < completed+window; posted++ {
			post := s.e.PostRDMAWrite
			if posted%2 == 1 {
				post = s.e.PostRDMARead
			}
			t.Must(post(posted, 0, remote, buffer.All()))
		}
		done := s.e.Request.Completion().DTO
		fixture.Same(t, "the order of completions", completed, done.Cookie)
		if failed {
			suite.Equal(t, "the status after a failure", dapl.StatusFlushed, done.Status)
		}
		failed = failed || done.Status != dapl.StatusSuccess
		suite.Require(t, "transfers go on succeeding", false, patience.Err() != nil)
	}
	s.kill()
	s.ends()
	s.over()
}

func killBeforeDisconnect(s *scene) {
	s.connect()
	stage.PostReceives(s.e, receives)
	s.kill()
	s.t.Must(s.e.Disconnect(dapl.Graceful))
	s.e.Expect(endings...)
	s.over()
}

func killDisconnecting(s *scene) {
	s.connect()
	stage.PostReceives(s.e, receives)
	s.t.Barrier("ready")
	if s.isVictim() {
		s.t.Must(s.e.Disconnect(dapl.Graceful))
	}
	s.kill()
	s.e.Expect(endings...)
	s.over()
}

func killBeforeFree(s *scene) {
	s.connect()
	stage.PostReceives(s.e, receives)
	s.kill()
	s.a.Close()
	fixture.NoObjects(s.t, "after the close")
}
