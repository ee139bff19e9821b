package handshake

import (
	"fmt"
	"math/bits"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// timeWait is the value of DAPL_UCM_WAIT_TIME that a case outwaits.
const timeWait = 120 * time.Millisecond

func init() {
	waiting := rig.Impatient()
	waiting["DAPL_UCM_WAIT_TIME"] = fmt.Sprint(timeWait.Milliseconds())
	suite.Register(
		suite.Case{Name: "connect/ucm-backs-off", Basis: protocol, Run: backsOff, Only: onlyUCM,
			Needs: suite.Software, Env: rig.Impatient(rig.REQTimer, rig.REPTimer, rig.DREQTimer),
			Rule: "An unanswered request, reply or disconnect is sent again with its count, each time after twice as long."},
		suite.Case{Name: "connect/ucm-time-wait", Basis: protocol, Run: waitsItsTime, Only: onlyUCM,
			Needs: suite.Software, Env: waiting,
			Rule: "A connection that has ended, or a resolution that was freed, still answers for DAPL_UCM_WAIT_TIME, " +
				"however old it was, and then no more."},
		suite.Case{Name: "connect/ucm-default-timers", Basis: protocol, Run: defaultTimers, Only: onlyUCM,
			Profile: "default", Env: map[string]string{"DAPL_UCM_TIMER": "2"},
			Rule: "With no settings, in a small job or a large one, nothing is sent again or forgotten within a " +
				"tenth of a second, and a disconnect is sent twice."},
	)
}

func backsOff(t *suite.T) {
	p := newDatagramPeer(t)
	from, peer := p.a.Pair()
	fixture.Disconnect(from, peer, dapl.Graceful) // With a connection in time-wait, ucm looks at its timers at every tick.
	repeats := func(op cmtrace.Op, resends int, ours header, start func(), stale ...cmtrace.Op) (last header) {
		t.Step(op.String())
		started := time.Now()
		start()
		for n := 0; n <= resends; n++ {
			last, _ = p.receive(op, ours, stale...)
			if n > 0 || op != cmtrace.DREQ { // The first still has the count of the reply.
				suite.Equal(t, "count of resends", n, int(last.Retries))
			}
			suite.Equal(t, "a resend is early", false, time.Since(started) < rig.ShortTimer<<n/2 && n > 0)
		}
		return last
	}
	listener, server := p.a.Listen(), p.a.Endpoint()
	ours := p.request(versionMTU, listener.Target.Qualifier, 1)
	p.send(ours, nil)
	cr := listener.Request()
	repeats(cmtrace.REP, 6, ours, func() { t.Must(cr.Accept(server.EP, nil)) })
	p.send(ours.as(cmtrace.RTU), nil)
	server.Expect(dapl.EventEstablished)
	repeats(cmtrace.DREQ, 6, ours, func() { t.Must(server.Disconnect(dapl.Graceful)) }, cmtrace.REP)
	p.send(ours.as(cmtrace.DREP), nil)
	server.Expect(dapl.EventDisconnected)

	client, ours := p.a.Endpoint(), p.reply(versionMTU)
	request := repeats(cmtrace.REQ, 6, ours, func() { client.Dial(p.target(), nil) }, cmtrace.DREQ)
	p.send(ours.answering(request).as(cmtrace.UserREJ), nil)
	client.Expect(dapl.EventPeerRejected)

	t.Step("a connect that failed")
	p.catchUp()
	client = p.a.Endpoint()
	fixture.WithFault(t, ledger.Fault{Function: "ibv_post_send", Nth: 1}, func() {
		t.ErrorIs("the connect", client.Connect(p.target().Address, p.target().Qualifier, dapl.Forever, nil),
			dapl.ErrInsufficientResources)
	})
	dawdle(client, rig.ShortTimer)
	suite.Equal(t, "resends", 0, len(p.catchUp()))
}

func waitsItsTime(t *suite.T) {
	p := newDatagramPeer(t)
	// outwait repeats a message for as long as it is answered.
	outwait := func(e *fixture.Endpoint, ours header, answer cmtrace.Op, end func()) {
		started := time.Now()
		end()
		fixture.Eventually(t, "time-wait ends", func() bool {
			dawdle(e, 0) // A thread that messages keep busy looks at no timer.
			p.send(ours, nil)
			answers := p.catchUp()
			if len(answers) == 1 && answers[0].Op == cmtrace.ProviderREJ { // Like silence, it says that all is forgotten.
				return true
			}
			for _, h := range answers {
				suite.Equal(t, "type of message", answer, h.Op)
				suite.Equal(t, "an RTU is counted as sent again", true, h.Retries > 0 || answer != cmtrace.RTU)
				fixture.Same(t, "destination", ours.Source, h.Dest)
			}
			return len(answers) == 0
		})
		stage.AtLeast(t, "time-wait ends early", timeWait, time.Since(started))
	}
	t.Step("a connection")
	client, ours := p.connected()
	t.Must(client.Disconnect(dapl.Graceful))
	p.receive(cmtrace.DREQ, ours)
	dawdle(client, timeWait)
	outwait(client, ours.as(cmtrace.DREQ), cmtrace.DREP, func() {
		p.send(ours.as(cmtrace.DREP), nil)
		client.Expect(dapl.EventDisconnected)
	})

	t.Step("a resolution")
	active := p.a.Datagram()
	ours = p.asked(active)
	p.send(ours, nil)
	p.receive(cmtrace.RTU, ours)
	route := active.Resolved()
	dawdle(active, timeWait)
	outwait(active, ours, cmtrace.RTU, func() { t.Must(active.FreeCM(route.Event.Extension.CM)) })
}

func defaultTimers(t *suite.T) {
	const calm = 100 * time.Millisecond // Less than any of the timers.
	least := map[cmtrace.Op]time.Duration{cmtrace.REQ: 8 * calm, cmtrace.REP: 4 * calm, cmtrace.DREQ: 2 * calm}
	for _, name := range []string{rig.REQTimer, rig.REPTimer, rig.DREQTimer, "DAPL_UCM_WAIT_TIME", "DAPL_UCM_RETRY",
		"DAPL_UCM_DREQ_RETRY"} {
		fixture.Setenv(t, name, "")
	}
	for _, ranks := range []string{"2", "100000"} {
		t.Step("a job of " + ranks)
		fixture.Setenv(t, "DAPL_NETWORK_PROCESS_NUM", ranks)
		p := newDatagramPeer(t)
		ended, toEnded := p.connected()
		leaving, toLeaving := p.connected()
		listener, client, server := p.a.Listen(), p.a.Endpoint(), p.a.Endpoint()
		toServer := p.request(versionMTU, listener.Target.Qualifier, 2)
		p.send(toServer, nil)
		cr, started := listener.Request(), time.Now()
		t.Must(cr.Accept(server.EP, nil))
		t.Must(leaving.Disconnect(dapl.Graceful))
		client.Dial(p.target(), nil)
		p.send(toEnded.as(cmtrace.DREQ), nil)
		ended.Expect(dapl.EventDisconnected)
		dawdle(ended, calm)
		p.send(toEnded.as(cmtrace.DREQ), nil)
		sent := map[cmtrace.Op]int{}
		for _, h := range p.catchUp() {
			sent[h.Op]++
		}
		suite.Equal(t, "disconnects that were answered", 2, sent[cmtrace.DREP])
		for op, timer := range least {
			due := 1 + bits.Len(uint(time.Since(started)/timer)) // Each wait is twice as long.
			suite.Equal(t, fmt.Sprint(op, " is sent again early"), false, sent[op] > due)
		}
		p.send(toLeaving.as(cmtrace.DREP), nil)
		leaving.Expect(dapl.EventDisconnected)
		p.send(toServer.as(cmtrace.RTU), nil)
		server.Expect(dapl.EventEstablished)
		p.send(toServer.as(cmtrace.DREQ), nil)
		server.Expect(dapl.EventDisconnected)
		p.a.Close()
	}

	t.Step("tries")
	fixture.Setenv(t, "DAPL_NETWORK_PROCESS_NUM", "")
	fixture.Setenv(t, rig.DREQTimer, "1")
	p := newDatagramPeer(t)
	client, _ := p.connected()
	t.Must(client.Disconnect(dapl.Graceful))
	client.Expect(dapl.EventDisconnected)
	suite.Equal(t, "disconnects", 2, len(p.catchUp()))
}
