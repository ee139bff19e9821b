package wirefault

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// outage cuts the client off from the server.
type outage struct {
	name, told string
	begin, end func(fabric) error
}

var outages = []outage{
	{
		"port-down", "its port is down",
		func(f fabric) error { return f.PortDown(fixture.Client) }, func(f fabric) error { return f.PortUp(fixture.Client) },
	},
	{
		"partition", "the fabric is partitioned",
		func(f fabric) error { return f.Partition(fixture.Client, fixture.Server) },
		func(f fabric) error { return f.Heal(fixture.Client, fixture.Server) },
	},
}

func init() {
	suite.Register(
		suite.Case{Name: "fault/port-down-event", Basis: suite.Header("dat.h"), Needs: suite.Software, Run: portDownEvent,
			Rule: "A port that goes down is reported once, as DAT_ASYNC_ERROR_IA_CATASTROPHIC."},
		suite.Case{Name: "fault/port-up-event", Basis: suite.Header("dat.h"), Needs: suite.Software, Run: portUpEvent,
			Rule: "A port that comes back raises no error event, and carries new connections."},
	)
	ownTimeout := suite.Only{Kinds: []harness.Kind{harness.UCM, harness.SCM}, Because: "cma leaves the transport's timeout to the kernel"}
	hasty := impatient(dreqTimer)
	hasty["DAPL_ACK_TIMER"], hasty["DAPL_UCM_DREQ_RETRY"] = "10", "1"
	for _, o := range outages {
		register := func(what string, service service, only suite.Only, env map[string]string, rule string, run func(*side, outage)) {
			suite.Register(suite.Case{
				Name: "fault/" + o.name + "-" + what, Rule: rule, Basis: suite.Robustness, Ranks: 2, Needs: service.needs(), Only: only, Env: env,
				// Only a port's event tells the two apart, so the default run has each case with one of them.
				Thorough: (o.name == "port-down") != (what == "send-waits" || what == "datagram"),
				Run:      func(t *suite.T) { run(newSide(t, service), o) },
			})
		}
		register("send-waits", rc, suite.Only{}, impatient(),
			"A send that is posted while "+o.told+" arrives once that ends.", sendWaits)
		register("send-fails", rc, ownTimeout, hasty,
			"A send fails with DAT_DTO_ERR_TRANSPORT if "+o.told+" for too long; afterwards new connections work.", sendFails)
		register("datagram", ud, suite.Only{}, impatient(),
			"A datagram is lost while "+o.told+", and its address handle works afterwards.", datagramLost)
		register("connect", rc, onlyUCM, impatient(reqTimer),
			"A connect that starts while "+o.told+" succeeds once that ends.", connectWaits)
		register("disconnect", rc, suite.Only{}, hasty,
			"A disconnect ends in one event, and flushes, though "+o.told+".", disconnectCutOff)
	}
}

func portDownEvent(t *suite.T) {
	f, a := openFabric(t), fixture.Open(t)
	f.must(f.PortDown(t.Rank()))
	a.Async.Expect(dapl.EventAsyncIACatastrophic)
	fixture.Idle(t)
	a.Async.Empty("a further event")
}

func portUpEvent(t *suite.T) {
	f, a := openFabric(t), fixture.Open(t)
	f.must(f.PortDown(t.Rank()))
	a.Async.Next()
	t.Step("port up")
	f.must(f.PortUp(t.Rank()))
	fixture.Idle(t)
	if event, err := a.Async.Dequeue(); err == nil {
		t.Mismatch("an asynchronous error", "no event", event.Number.String())
	}
	t.Step("connect")
	fixture.Ping(a.Pair())
}

// during runs work on the client while it is cut off.
func (o outage) during(s *side, work func()) {
	s.t.Barrier("before the outage")
	if s.client() {
		s.t.Step("during the outage")
		s.must(o.begin(s.fabric))
		work()
		s.must(o.end(s.fabric))
	}
	s.t.Barrier("after the outage")
	s.t.Step("after the outage")
}

func sendWaits(s *side, o outage) {
	const size, cookie = 32, 1
	s.connect()
	buffer := s.e.Buffer(size)
	if !s.client() {
		s.t.Must(s.e.PostRecv(cookie, 0, buffer.All()))
	}
	o.during(s, func() {
		s.t.Must(s.e.PostSend(cookie, 0, buffer.Fill(1).All()))
		s.e.Request.Quiet("a completion", shortTimer)
	})
	if s.client() {
		s.e.Sent(cookie)
	} else {
		s.e.Received(cookie)
		buffer.Holds("the message", 1)
	}
	s.talk()
	s.part()
}

func sendFails(s *side, o outage) {
	s.connect()
	o.during(s, func() {
		stage.PostReceives(s.e, 1)
		s.t.Must(s.e.PostSend(1, 0, s.e.Buffer(32).All()))
		s.e.Request.Finished(1, dapl.StatusTransport)
		broke(s.e, 1)
	})
	s.e = s.a.Endpoint()
	s.connect()
	s.talk()
	s.part()
}

func datagramLost(s *side, o outage) {
	s.connect()
	o.during(s, func() { s.route.Send(1, s.e.Buffer(8).All()) })
	s.talk()
}

func connectWaits(s *side, o outage) {
	s.keepTicking()
	o.during(s, func() {
		s.begin()
		fixture.Eventually(s.t, "the REQ is repeated", func() bool { return len(s.sent(fixture.Client, cmtrace.REQ)) > 1 })
	})
	if !s.client() {
		s.begin()
	}
	s.established()
	s.nothingMore()
	s.talk()
	s.part()
}

func disconnectCutOff(s *side, o outage) {
	const receives = 2
	s.connect()
	stage.PostReceives(s.e, receives)
	leave := func() {
		s.t.Must(s.e.Disconnect(dapl.Graceful))
		s.e.Expect(dapl.EventDisconnected)
		stage.Flushed(s.e, s.e.Recv, receives)
	}
	o.during(s, leave)
	if !s.client() {
		leave()
	}
	s.nothingMore()
}
