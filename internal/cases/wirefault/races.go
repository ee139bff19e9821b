package wirefault

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	expiring := rig.Impatient("DAPL_UCM_WAIT_TIME")
	expiring["DAPL_UCM_TIMER"] = "1"
	suite.Register(
		declare("send-before-rtu", rig.RC, rig.Impatient(rig.REPTimer), sendBeforeRTU,
			"A message that overtakes a lost RTU is delivered, and the server is established once."),
		declare("disconnect-before-rtu", rig.RC, rig.Impatient(rig.REPTimer, rig.DREQTimer), disconnectBeforeRTU,
			"A server that missed the RTU does not end up connected to a client that has disconnected."),
		declare("crossing-dreqs-lost", rig.RC, rig.Impatient(rig.DREQTimer), crossingLost,
			"If both sides disconnect and both DREQs are lost, each gets one event."),
		declare("repeated-req-meets-reject", rig.RC, rig.Impatient(rig.REQTimer), requestMeetsReject,
			"A REQ that is repeated while its request is being rejected blocks nothing."),
		declare("reject-after-failed-send", rig.RC, rig.Impatient(), rejectAgain,
			"A reject that could not be sent can be made again, and the listener goes on."),
		suite.Case{Name: "fault/request-meets-psp-free", Basis: suite.Robustness, Run: requestMeetsFree,
			Rule: "A request that arrives while its service point is being freed is refused, or can be answered."},
		declare("lossy-link", rig.RC, rig.Impatient(rig.REQTimer, rig.REPTimer, rig.DREQTimer), lossyLink,
			"Many connections at once are each made and ended once, though a tenth of their messages are lost."),
		declare("drop-rtus-of-one-pair", rig.UDFreed, rig.Impatient(rig.REPTimer), repeatedResolutions,
			"Each resolution of the same two endpoints reaches the server, though its RTU is lost and the client has freed it."),
		suite.Case{Name: "fault/time-wait-ends-in-ep-free", Basis: suite.Robustness,
			Run:   rig.FreeAcrossExpiry("pthread_mutex_lock"),
			Needs: suite.UD, Only: onlyUCM, Env: expiring, Thorough: true,
			Rule: "dat_ep_free is safe at each moment while a CM object of the endpoint leaves time-wait."},
	)
}

func sendBeforeRTU(s *side) {
	send, finish := s.oneMessage()
	s.arm("drop:rtu")
	s.Begin()
	if s.IsClient() {
		s.Established()
		send()
		finish()
	}
	s.disarm()
	if !s.IsClient() {
		s.Established()
		finish()
	}
	s.nothingMore()
	s.Disconnect()
}

func repeatedResolutions(s *side) {
	const resolutions = 4
	s.arm("drop:rtu")
	for range resolutions {
		s.Begin()
		if s.IsClient() {
			s.Established()
		}
	}
	s.disarm()
	if !s.IsClient() {
		for range resolutions {
			s.Established()
		}
	}
	s.nothingMore()
	s.talk()
}

func disconnectBeforeRTU(s *side) {
	t := s.T
	s.arm("drop:rtu")
	s.Begin()
	if s.IsClient() {
		s.Established()
		t.Must(s.EP.Disconnect(dapl.Graceful))
		s.EP.Expect(dapl.EventDisconnected)
	}
	s.disarm()
	t.Step("the client has gone")
	if !s.IsClient() {
		s.EP.Expect(dapl.EventEstablished, dapl.EventAcceptCompletionError, dapl.EventDisconnected, dapl.EventBroken)
	}
	s.settle()
	if !s.EP.InState("the state", dapl.StateDisconnected) {
		t.Must(s.EP.Disconnect(dapl.Graceful))
		s.EP.Expect(dapl.EventDisconnected)
	}
	s.NewEndpoint()
	s.Connect()
	s.talk()
	s.Disconnect()
}

func crossingLost(s *side) {
	s.Connect()
	s.arm("drop:dreq")
	s.T.Step("disconnect")
	s.T.Must(s.EP.Disconnect(dapl.Graceful))
	s.disarm()
	s.EP.Expect(dapl.EventDisconnected)
	s.nothingMore()
}

func (s *side) failToReject(cr *dapl.CR) {
	fixture.Idle(s.T)
	disarm := fixture.Arm(s.T, ledger.Fault{Function: "ibv_post_send", Nth: 1})
	suite.Require(s.T, "a reject that could not be sent fails", true, cr.Reject(nil) != nil)
	disarm()
}

func rejectAgain(s *side) {
	if cr := s.Ask(); cr != nil {
		s.failToReject(cr)
		s.reject(cr)
	} else {
		stage.Carries(s.T, rig.Answer, s.EP.Expect(dapl.EventPeerRejected).Connection.PrivateData)
	}
	s.nothingMore()
	s.NewEndpoint()
	s.Connect()
	s.talk()
	s.Disconnect()
}

// requestMeetsFree holds the provider's thread as it makes its record of the request.
func requestMeetsFree(t *suite.T) {
	a, listener := stage.Listening(t)
	client := a.Endpoint()
	t.Step("free the service point")
	hold := fixture.HoldProvider(t, ledger.Alloc)
	client.Dial(listener.Target, nil)
	t.Must(hold.Overtake("dat_psp_free", listener.Close))
	stage.RejectAll(a, listener)
	client.Expect(stage.Refusals()...)
}

// requestMeetsReject fails the send of a reject. That keeps the request in the state that it otherwise
// has for a moment within dat_cr_reject, until the client's resend has met it.
func requestMeetsReject(s *side) {
	t := s.T
	s.KeepTicking()
	t.Step("reject")
	cr := s.Ask()
	stage.WithStoppedClient(t, func() { s.failToReject(cr) })
	if s.IsClient() {
		before := len(s.sent(fixture.Client, cmtrace.REQ))
		fixture.Eventually(t, "the REQ is repeated", func() bool { return len(s.sent(fixture.Client, cmtrace.REQ)) > before })
		s.Adapter.Endpoint().Dial(s.nowhere(), nil) // It cannot leave until the resend has.
	}
	t.Barrier("the REQ has been repeated")
	if !s.IsClient() {
		fixture.Idle(t)
		t.Must(fixture.Start(t, func() error { return cr.Reject(nil) }).PromptResult("dat_cr_reject"))
	}
	t.Barrier("rejected")
	if s.IsClient() {
		s.EP.Expect(dapl.EventPeerRejected)
	}
}

func lossyLink(s *side) {
	const connections = 48
	t := s.T
	s.KeepTicking()
	events := s.Adapter.Queue(4*connections, dapl.StreamConnection)
	transfers := s.Adapter.Queue(4*connections, dapl.StreamDTO)
	endpoints := make([]*fixture.Endpoint, connections)
	for i := range endpoints {
		endpoints[i] = s.Adapter.Endpoint(fixture.WithDepth(1), fixture.WithQueues(transfers, transfers, events))
	}
	s.arm("drop:cm:10%")
	t.Step("connect")
	for _, e := range endpoints {
		if s.IsClient() {
			e.Dial(s.Target, rig.Question)
		} else {
			t.Must(s.Request().Accept(e.EP, rig.Answer))
		}
	}
	stage.OneEach(events, endpoints, dapl.EventEstablished)
	s.settle() // The provider would take a late REP for the answer to a DREQ.
	s.arm("drop:cm:10%")
	t.Step("disconnect")
	if s.IsClient() {
		for _, e := range endpoints {
			t.Must(e.Disconnect(dapl.Graceful))
		}
	}
	stage.OneEach(events, endpoints, dapl.EventDisconnected)
	s.nothingMore()
	events.Empty("a further event")
}
