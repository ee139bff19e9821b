package wirefault

import (
	"strings"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// outage cuts the client off from the server.
type outage struct {
	name, while string
	begin, end  func(fabric) error
}

var outages = []outage{
	{"port-down", "its port is down",
		func(f fabric) error { return f.PortDown(fixture.Client) },
		func(f fabric) error { return f.PortUp(fixture.Client) }},
	{"partition", "the fabric is partitioned",
		func(f fabric) error { return f.Partition(fixture.Client, fixture.Server) },
		func(f fabric) error { return f.Heal(fixture.Client, fixture.Server) }},
}

func init() {
	suite.Register(
		suite.Case{Name: "fault/port-down-event", Basis: suite.Header("dat.h"), Needs: suite.Software, Run: portDownEvent,
			Rule: "A port that goes down is reported once, as DAT_ASYNC_ERROR_IA_CATASTROPHIC."},
		suite.Case{Name: "fault/port-up-event", Basis: suite.Header("dat.h"), Needs: suite.Software, Run: portUpEvent,
			Rule: "A port that comes back raises no error event, and carries new connections."},
	)
	suite.Generate("fault", outageCases)
}

func outageCases() (cases []suite.Case) {
	ownTimeout := suite.Only{Kinds: []harness.Kind{harness.UCM, harness.SCM},
		Because: "cma leaves the transport's timeout to the kernel"}
	hasty := rig.Impatient(rig.DREQTimer)
	hasty["DAPL_ACK_TIMER"], hasty["DAPL_UCM_DREQ_RETRY"] = "10", "1"
	for _, o := range outages {
		register := func(what string, service rig.Service, only suite.Only, env map[string]string,
			rule string, run func(*side, outage)) {
			c := declare(o.name+"-"+what, service, env, func(s *side) { run(s, o) }, rule)
			// Only a port's event tells the two apart, so the default run has each case with one of them.
			c.Only, c.Thorough = only, (o.name == "port-down") != (what == "send-waits" || what == "datagram")
			cases = append(cases, c)
		}
		register("send-waits", rig.RC, suite.Only{}, rig.Impatient(),
			"A send that is posted while "+o.while+" arrives once that ends.", sendWaits)
		register("send-fails", rig.RC, ownTimeout, hasty,
			"A send fails with DAT_DTO_ERR_TRANSPORT if "+o.while+" for too long; afterwards new connections work.", sendFails)
		register("datagram", rig.UD, suite.Only{}, rig.Impatient(),
			"A datagram is lost while "+o.while+", and its address handle works afterwards.", datagramLost)
		register("connect", rig.RC, onlyUCM, rig.Impatient(rig.REQTimer),
			"A connect that starts while "+o.while+" succeeds once that ends.", connectWaits)
		register("unreachable", rig.RC, stage.OnlyOn(harness.CMA, "only rdmacm times out at once in an outage"),
			nil, "A connect or an accept fails once if "+o.while+", and the next connection works.", unreachable)
		register("disconnect", rig.RC, suite.Only{}, hasty,
			"A disconnect ends in one event, and flushes, though "+o.while+".", disconnectCutOff)
	}
	return cases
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
	a.Async.Expect(dapl.EventAsyncIACatastrophic)
	t.Step("port up")
	f.must(f.PortUp(t.Rank()))
	fixture.Idle(t)
	if event, err := a.Async.Dequeue(); err == nil {
		name := event.Number.String()
		if strings.HasPrefix(name, "unknown") {
			name = "a number that DAT does not define"
		}
		suite.Equal(t, "an asynchronous error", "no event", name)
		a.Async.Empty("a second asynchronous event")
	}
	t.Step("connect")
	fixture.Ping(a.Pair())
}

// during runs work on the client while it is cut off.
func (o outage) during(s *side, work func()) {
	s.T.Barrier("before the outage")
	if s.IsClient() {
		s.T.Step("during the outage")
		s.must(o.begin(s.fabric))
		work()
		s.must(o.end(s.fabric))
	}
	s.T.Barrier("after the outage")
	s.T.Step("after the outage")
}

func sendWaits(s *side, o outage) {
	s.Connect()
	send, finish := s.oneMessage()
	o.during(s, func() {
		send()
		s.EP.Request.Quiet("a completion", rig.ShortTimer)
	})
	finish()
	s.talk()
	s.Disconnect()
}

func sendFails(s *side, o outage) {
	s.Connect()
	o.during(s, func() {
		stage.PostReceives(s.EP, 1)
		s.T.Must(s.EP.PostSend(1, 0, s.EP.Buffer(32).All()))
		s.EP.Request.Finished(1, dapl.StatusTransport)
		broke(s.EP, 1)
	})
	s.NewEndpoint()
	s.Connect()
	s.talk()
	s.Disconnect()
}

func datagramLost(s *side, o outage) {
	s.Connect()
	o.during(s, func() { s.Route.Send(1, s.EP.Buffer(8).All()) })
	s.talk()
}

func connectWaits(s *side, o outage) {
	s.KeepTicking()
	o.during(s, func() {
		s.Begin()
		fixture.Eventually(s.T, "the REQ is repeated", func() bool { return len(s.sent(fixture.Client, cmtrace.REQ)) > 1 })
	})
	if !s.IsClient() {
		s.Begin()
	}
	s.Established()
	s.nothingMore()
	s.talk()
	s.Disconnect()
}

func unreachable(s *side, o outage) {
	t := s.T
	o.during(s, func() {
		s.Begin()
		s.EP.Expect(dapl.EventUnreachable)
		s.NewEndpoint()
	})
	cr := s.Ask()
	s.steer(func() { s.must(o.begin(s.fabric)) })
	if t.Step("accept"); cr != nil {
		t.Must(cr.Accept(s.EP.EP, nil))
		s.EP.Expect(dapl.EventAcceptCompletionError, dapl.EventUnreachable)
		s.EP.InState("the state", dapl.StateDisconnected)
	}
	s.steer(func() { s.must(o.end(s.fabric)) })
	s.NewEndpoint()
	s.Connect()
	s.talk()
}

func disconnectCutOff(s *side, o outage) {
	s.Connect()
	stage.PostReceives(s.EP, rig.Receives)
	leave := func() {
		s.T.Must(s.EP.Disconnect(dapl.Graceful))
		s.EP.Expect(dapl.EventDisconnected)
		stage.Flushed(s.EP, s.EP.Recv, rig.Receives)
	}
	o.during(s, leave)
	if !s.IsClient() {
		leave()
	}
	s.nothingMore()
}
