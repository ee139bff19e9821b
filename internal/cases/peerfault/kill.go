package peerfault

import (
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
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
	const noSocket = "only scm watches a socket while a request awaits its answer"
	withChannel := suite.Only{Kinds: []harness.Kind{harness.SCM, harness.CMA},
		Because: "ucm keeps nothing open that ends with its peer"}
	register("kill",
		plot{step: "listening", run: killListening, timer: rig.REQTimer, thorough: server, thoroughUD: server,
			rule: "A connect to a server that has died fails once."},
		plot{step: "holding-request", run: killHoldingRequest, timer: rig.REQTimer, usual: server, thoroughUD: server,
			rule: "A connect fails once if the server dies before it answers."},
		plot{step: "accepting", run: killAccepting, usual: server,
			rule: "If the server dies as it accepts, the client's connect fails, or its connection ends at the next send."},
		plot{step: "before-accept", run: killBeforeAccept, timer: rig.REPTimer, usual: client, usualUD: client,
			rule: "Accepting the request of a client that has died fails once."},
		plot{step: "during-accept", run: killDuringAccept, only: stage.OnlyOn(harness.SCM, noSocket),
			usual: client, usualUD: client,
			rule: "An accept fails once if the provider's thread learns of the client's death in the middle of the call."},
		plot{step: "before-reject", run: killBeforeReject, thorough: client,
			rule: "The request of a client that has died can be rejected, and the listener goes on."},
		plot{step: "idle", run: killIdle, only: withChannel, usual: server, thorough: client,
			rule: "An idle connection ends in one event when its peer dies."},
		plot{step: "before-send", run: killBeforeSend, usual: client, thorough: server,
			rule: "A send to a peer that has died fails, and the connection ends."},
		plot{step: "in-transfer", run: killInTransfer, usual: server, thorough: client,
			rule: "If the peer dies under a stream of RDMA operations, each completes once and in order, " +
				"and the connection ends."},
		plot{step: "before-disconnect", run: killBeforeDisconnect, timer: rig.DREQTimer, usual: client, thorough: server,
			rule: "Disconnecting from a peer that has died ends in one event."},
		plot{step: "disconnecting", run: killDisconnecting, usual: server, thorough: client,
			rule: "A peer that dies right after dat_ep_disconnect has ended the connection."},
		plot{step: "before-free", run: killBeforeFree, thorough: either,
			rule: "An endpoint whose peer has died can be freed, and its adapter closed."},
	)
}

// kill returns on the other rank, once the victim is dead.
func (s *scene) kill() {
	if s.isVictim() {
		s.T.Die()
	}
	s.T.Barrier("the peer has died")
	s.T.Step("after the peer's death")
	if s.T.Provider.Kind == harness.CMA {
		fixture.Idle(s.T) // Its answers depend on whether rdmacm has noticed yet.
	}
}

// connectFails awaits the failure of the client's request.
func (s *scene) connectFails() {
	if s.T.Provider.Kind == harness.UCM {
		// A second request wakes ucm's CM thread, which may have overlooked the first. That has cases of its own.
		s.Adapter.Endpoint().Dial(s.Target, nil)
	}
	s.EP.Expect(connectFailures...)
	if s.Service == rig.RC {
		s.EP.InState("the state", dapl.StateDisconnected)
	}
	s.nothingMore()
}

func killListening(s *scene) {
	s.kill()
	s.EP.Dial(s.Target, nil)
	s.connectFails()
}

func killHoldingRequest(s *scene) {
	s.Ask()
	s.kill()
	s.connectFails()
}

func killAccepting(s *scene) {
	if cr := s.Ask(); cr != nil {
		s.T.Must(cr.Accept(s.EP.EP, nil))
	}
	s.kill()
	event := s.EP.Expect(append(slices.Concat(connectFailures, endings), dapl.EventEstablished)...)
	if event.Number == dapl.EventEstablished {
		s.sendFails()
	}
	s.EP.InState("the state", dapl.StateDisconnected)
	s.nothingMore()
}

func killBeforeAccept(s *scene) { acceptFails(s, stage.Outrun) }
func killDuringAccept(s *scene) { acceptFails(s, stage.Yield) }

func acceptFails(s *scene, pace func(*suite.T, string, func() error) error) {
	cr := s.Ask()
	s.kill()
	if err := pace(s.T, "dat_cr_accept", func() error { return cr.Accept(s.EP.EP, nil) }); err != nil {
		s.T.Logf("the accept failed at once: %v", err)
	} else {
		s.EP.Expect(acceptFailures...)
	}
	s.nothingMore()
}

func killBeforeReject(s *scene) {
	cr := s.Ask()
	s.kill()
	s.T.NoError("", cr.Reject(nil))
	stage.Serves(s.Adapter, s.Listener)
	s.nothingMore()
}

func killIdle(s *scene) {
	s.connect()
	s.kill()
	s.T.Logf("the connection ended in %v", s.EP.Expect(endings...).Number)
	s.ended()
	fixture.Idle(s.T)
}

// awaitEnd awaits the end of a connection on which a transfer has failed.
func (s *scene) awaitEnd() { s.broken = s.EP.Expect(endings...).Number == dapl.EventBroken }

// sendFails sends to a dead peer, and awaits the end of the connection. A provider may know of the
// death before the send does.
func (s *scene) sendFails() {
	const cookie = 9
	if err := s.EP.PostSend(cookie, 0, s.EP.Buffer(32).All()); err != nil {
		s.T.ErrorIs("the send", err, dapl.ErrInvalidState)
	} else {
		s.EP.Request.Finished(cookie, dapl.StatusTransport, dapl.StatusFlushed)
	}
	s.awaitEnd()
}

func killBeforeSend(s *scene) {
	s.connect()
	s.kill()
	s.T.Logf("before the send, the state is %v", s.EP.State())
	s.sendFails()
	s.ended()
}

func killInTransfer(s *scene) {
	const size, window = 16 << 10, 4
	t, buffer := s.T, s.EP.Buffer(size)
	s.connect()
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
			post := s.EP.PostRDMAWrite
			if posted%2 == 1 {
				post = s.EP.PostRDMARead
			}
			t.Must(post(posted, 0, remote, buffer.All()))
		}
		done := s.EP.Request.Completion().DTO
		fixture.Same(t, "the order of completions", completed, done.Cookie)
		if failed {
			suite.Equal(t, "the status after a failure", dapl.StatusFlushed, done.Status)
		}
		failed = failed || done.Status != dapl.StatusSuccess
		suite.Require(t, "transfers go on succeeding", false, patience.Err() != nil)
	}
	s.kill()
	s.awaitEnd()
	s.ended()
}

func killBeforeDisconnect(s *scene) {
	s.connect()
	s.kill()
	s.T.Must(s.EP.Disconnect(dapl.Graceful))
	s.EP.Expect(endings...)
	s.ended()
}

func killDisconnecting(s *scene) {
	s.connect()
	s.T.Barrier("ready")
	if s.isVictim() {
		s.T.Must(s.EP.Disconnect(dapl.Graceful))
	}
	s.kill()
	s.EP.Expect(endings...)
	s.ended()
}

func killBeforeFree(s *scene) {
	s.connect()
	s.kill()
	s.Adapter.Close()
	fixture.NoObjects(s.T, "after the close")
}
