package wirefault

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	register := func(name string, env map[string]string, rule string, run func(*side)) {
		suite.Register(suite.Case{
			Name: "fault/" + name, Rule: rule, Basis: suite.Robustness, Ranks: 2, Needs: suite.Software, Only: onlyUCM, Env: env,
			Run: func(t *suite.T) { run(newSide(t, rc)) },
		})
	}
	register("send-before-rtu", impatient(repTimer),
		"A message that overtakes a lost RTU is delivered, and the server is established once.", sendBeforeRTU)
	register("disconnect-before-rtu", impatient(repTimer, dreqTimer),
		"A server that missed the RTU does not end up connected to a client that has disconnected.", disconnectBeforeRTU)
	register("crossing-dreqs-lost", impatient(dreqTimer),
		"If both sides disconnect and both DREQs are lost, each gets one event.", crossingLost)
	register("repeated-req-meets-reject", impatient(reqTimer),
		"A REQ that is repeated while its request is being rejected blocks nothing.", requestMeetsReject)
	register("lossy-link", impatient(reqTimer, repTimer, dreqTimer),
		"Many connections at once are each made and ended once, though a tenth of their messages are lost.", lossyLink)
	expiring := impatient()
	expiring["DAPL_UCM_WAIT_TIME"], expiring["DAPL_UCM_TIMER"] = milliseconds(shortTimer), "1"
	suite.Register(suite.Case{
		Name: "fault/drop-rtus-of-one-pair", Basis: suite.Robustness, Ranks: 2, Needs: udFreed.needs(), Only: onlyUCM, Env: impatient(repTimer),
		Rule: "Each resolution of the same two endpoints reaches the server, though its RTU is lost and the client has freed it.",
		Run:  func(t *suite.T) { repeatedResolutions(newSide(t, udFreed)) },
	}, suite.Case{
		Name: "fault/time-wait-ends-in-ep-free", Basis: suite.Robustness, Needs: suite.UD, Only: onlyUCM, Thorough: true, Timeout: 2 * time.Minute,
		Env:  expiring,
		Rule: "dat_ep_free is safe while many of the endpoint's CM objects leave time-wait.", Run: expiryMeetsFree,
	})
}

func sendBeforeRTU(s *side) {
	const size, cookie = 32, 1
	t, buffer := s.t, s.e.Buffer(size)
	if !s.client() {
		t.Must(s.e.PostRecv(cookie, 0, buffer.All()))
	}
	s.arm("drop:rtu")
	s.begin()
	if s.client() {
		s.established()
		t.Must(s.e.PostSend(cookie, 0, buffer.Fill(1).All()))
		s.e.Sent(cookie)
	}
	s.disarm()
	if !s.client() {
		s.established()
		s.e.Received(cookie)
		buffer.Holds("the message", 1)
	}
	s.nothingMore()
	s.part()
}

func repeatedResolutions(s *side) {
	const resolutions = 4
	s.arm("drop:rtu")
	for range resolutions {
		s.begin()
		if s.client() {
			s.established()
		}
	}
	s.disarm()
	if !s.client() {
		for range resolutions {
			s.established()
		}
	}
	s.nothingMore()
	s.talk()
}

func disconnectBeforeRTU(s *side) {
	t := s.t
	s.arm("drop:rtu")
	s.begin()
	if s.client() {
		s.established()
		t.Must(s.e.Disconnect(dapl.Graceful))
		s.e.Expect(dapl.EventDisconnected)
	}
	s.disarm()
	t.Step("the client has gone")
	if !s.client() {
		s.e.Expect(dapl.EventEstablished, dapl.EventAcceptCompletionError, dapl.EventDisconnected, dapl.EventBroken)
	}
	s.settle()
	s.e.InState("the state", dapl.StateDisconnected)
}

func crossingLost(s *side) {
	s.connect()
	s.arm("drop:dreq")
	s.t.Step("disconnect")
	s.t.Must(s.e.Disconnect(dapl.Graceful))
	s.disarm()
	s.e.Expect(dapl.EventDisconnected)
	s.nothingMore()
}

// requestMeetsReject fails the send of a reject. That keeps the request in the state that it otherwise
// has for a moment within dat_cr_reject, until the client's resend has met it.
func requestMeetsReject(s *side) {
	t := s.t
	s.keepTicking()
	t.Step("reject")
	cr := s.ask()
	stage.WithStoppedClient(t, func() {
		fixture.Idle(t)
		armed, err := ledger.Arm(ledger.Fault{Function: "ibv_post_send", Nth: 1})
		s.must(err)
		suite.Require(t, "a reject that could not be sent fails", true, cr.Reject(nil) != nil)
		armed.Disarm()
	})
	if s.client() {
		before := len(s.sent(fixture.Client, cmtrace.REQ))
		fixture.Eventually(t, "the REQ is repeated", func() bool { return len(s.sent(fixture.Client, cmtrace.REQ)) > before })
		s.a.Endpoint().Dial(s.nowhere(), nil) // It cannot leave until the resend has.
	}
	t.Barrier("the REQ has been repeated")
	if !s.client() {
		fixture.Idle(t)
		t.Must(fixture.Start(t, func() error { return cr.Reject(nil) }).PromptResult("dat_cr_reject"))
	}
	t.Barrier("rejected")
	if s.client() {
		s.e.Expect(dapl.EventPeerRejected)
	}
}

func lossyLink(s *side) {
	const connections = 48
	t := s.t
	s.keepTicking()
	events, transfers := s.a.Queue(4*connections, dapl.StreamConnection), s.a.Queue(4*connections, dapl.StreamDTO)
	endpoints := make([]*fixture.Endpoint, connections)
	for i := range endpoints {
		endpoints[i] = s.a.Endpoint(fixture.WithDepth(1), fixture.WithQueues(transfers, transfers, events))
	}
	s.arm("drop:cm:10%")
	t.Step("connect")
	for _, e := range endpoints {
		if s.client() {
			e.Dial(s.target, question)
		} else {
			t.Must(s.request().Accept(e.EP, answer))
		}
	}
	stage.OneEach(events, endpoints, dapl.EventEstablished)
	s.settle() // The provider would take a late REP for the answer to a DREQ.
	s.arm("drop:cm:10%")
	t.Step("disconnect")
	if s.client() {
		for _, e := range endpoints {
			t.Must(e.Disconnect(dapl.Graceful))
		}
	}
	stage.OneEach(events, endpoints, dapl.EventDisconnected)
	s.nothingMore()
	events.Empty("a further event")
}

func expiryMeetsFree(t *suite.T) {
	const rounds, batches, batch, stride = 80, 4, 64, 25 * time.Microsecond
	a := fixture.Open(t)
	listener := a.Listen()
	datagram := func() *fixture.Endpoint {
		return a.Datagram(fixture.WithDepth(1), fixture.WithQueues(nil, nil, a.Queue(batch, dapl.StreamConnection)))
	}
	t.Step("free around the expiry")
	for round := range time.Duration(rounds) {
		active, passive := datagram(), datagram()
		var records []dapl.CM
		for range batches {
			records = append(records, resolveAtOnce(listener, active, passive, batch)...)
		}
		due := time.Now().Add(shortTimer + round*stride)
		for _, record := range records {
			t.Must(active.FreeCM(record))
		}
		time.Sleep(time.Until(due)) // The moment is what is swept.
		t.Must(active.Close())
		t.Must(passive.Close())
	}
}

// resolveAtOnce has n resolutions under way together, and returns the active side's records.
func resolveAtOnce(l *fixture.Listener, active, passive *fixture.Endpoint, n int) []dapl.CM {
	for range n {
		active.Dial(l.Target, nil)
	}
	for range n {
		active.Adapter.T.Must(l.DatagramRequest().Accept(passive.EP, nil))
	}
	records := make([]dapl.CM, n)
	for i := range records {
		passive.Resolved()
		records[i] = active.Resolved().Event.Extension.CM
	}
	return records
}
