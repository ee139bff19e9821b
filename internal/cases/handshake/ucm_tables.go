package handshake

import (
	"fmt"
	"maps"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

const (
	// ring is the length of the connection manager's queues, and ids the size of its table, where a case fills them.
	ring, ids = 16, 16
)

func init() {
	with := func(settings map[string]string) map[string]string {
		maps.Copy(settings, stage.PatientUCM())
		return settings
	}
	for _, c := range []suite.Case{
		{Name: "connect/ucm-keeps-its-receives", Run: keepsItsReceives,
			Env: with(map[string]string{"DAPL_UCM_QP_SIZE": fmt.Sprint(ring), "DAPL_UCM_TX_BURST": "4"}),
			Rule: "The connection manager has room for DAPL_UCM_QP_SIZE messages at once, whatever came before, " +
				"and overlooks none that comes as it goes to sleep."},
		{Name: "connect/ucm-ids", Run: givesIDs,
			Env: with(map[string]string{"DAPL_UCM_ENTRY_BITS": "2", "DAPL_UCM_ARRAY_BITS": "4"}),
			Rule: "A new connection gets an id and a port that are not in use, and were not a moment ago; " +
				"rejected connects and freed listeners leave their room."},
		{Name: "connect/ucm-frees-unprompted", Run: freesUnprompted, Env: rig.Impatient("DAPL_UCM_WAIT_TIME"),
			Rule: "A rejected request, a freed resolution and a freed endpoint give their memory back, though no " +
				"message wakes the connection manager."},
		{Name: "connect/ucm-stray-id", Run: strayID, Env: stage.PatientUCM(),
			Rule: "A message for a connection id that was never given out is ignored."},
		{Name: "connect/ucm-reply-too-long", Run: replyTooLong, Env: stage.PatientUCM(),
			Rule: "A reply that claims too much private data makes no connection."},
		{Name: "connect/ucm-answer-not-sent", Run: answerNotSent, Env: stage.PatientUCM(),
			Rule: "A repeated reply or a reject that could not be sent blocks nothing that follows."},
	} {
		c.Basis, c.Only, c.Needs = suite.Robustness, onlyUCM, suite.Software
		suite.Register(c)
	}
}

func keepsItsReceives(t *suite.T) {
	const nobody = 2
	p := newDatagramPeer(t)
	_, known := p.connected()
	for _, h := range []header{
		p.request(versionTooOld, nobody, 1), p.request(versionMTU, nobody, 1).as(cmtrace.RTU), known.as(cmtrace.RTU),
	} {
		p.send(h, nil)
	}
	p.catchUp()
	while := func(function string, requests uint16) {
		t.Step("held at " + function)
		fixture.AwaitRest(t)
		hold := fixture.HoldProvider(t, function)
		for port := range requests {
			p.send(p.request(versionMTU, nobody, port), nil)
			hold.Await()
		}
		fixture.AwaitRest(t)
		hold.Release()
		for port := range requests {
			p.receive(cmtrace.ProviderREJ, p.request(versionMTU, nobody, port))
		}
	}
	while("ibv_poll_cq", ring)
	while("ibv_req_notify_cq", 2)
	p.send(known.as(cmtrace.DREQ), nil)
	p.receive(cmtrace.DREP, known)
}

func givesIDs(t *suite.T) {
	p := newDatagramPeer(t)
	a, transfers := p.a, p.a.Queue(1, dapl.StreamDTO)
	endpoint := func() *fixture.Endpoint {
		return a.Endpoint(fixture.WithDepth(1), fixture.WithQueues(transfers, transfers, nil))
	}
	taken := map[uint32]bool{0: true}
	// ask is false if the table is full. Its growth fails for lack of memory at first.
	ask := func(client *fixture.Endpoint) (ours header, fits bool) {
		var err error
		connect := func() { err = client.Connect(p.target().Address, p.target().Qualifier, dapl.Forever, nil) }
		if fixture.WithFault(t, ledger.Fault{Function: ledger.Alloc, Nth: 2}, connect).Fired > 0 {
			t.ErrorIs("a connect without memory", err, dapl.ErrInsufficientResources)
			connect()
		}
		if err != nil {
			t.ErrorIs("a connect too many", err, dapl.ErrInsufficientResources)
			return ours, false
		}
		ours = p.reply(versionMTU)
		request, _ := p.receive(cmtrace.REQ, ours)
		suite.Equal(t, "the id is new, and in the table", true, !taken[request.SourceID] && request.SourceID < ids)
		fixture.Same(t, "the port", request.SourceID, uint32(request.SourcePort))
		taken[request.SourceID] = true
		return ours.answering(request).as(cmtrace.UserREJ), true
	}
	refuse := func(client *fixture.Endpoint, ours header) {
		p.send(ours, nil)
		client.Expect(dapl.EventPeerRejected)
		fixture.AwaitRest(t)
	}
	fill := func() int {
		pending := map[*fixture.Endpoint]header{}
		for len(pending) <= ids {
			client := endpoint()
			ours, fits := ask(client)
			if !fits {
				break
			}
			pending[client] = ours
		}
		for client, ours := range pending {
			refuse(client, ours)
			delete(taken, ours.DestID)
		}
		return len(pending)
	}
	fixture.AwaitRest(t)
	const others = 2 // The peer's own listener and resolution.
	room := fill()
	stage.AtLeast(t, "connections that fit", ids-2-others, room)

	t.Step("churn")
	requests := a.Queue(1, dapl.StreamCR)
	for range ids {
		t.Must(a.ListenOn(t.Qualifier(), requests).Close())
	}
	const low = ids - 2 // The last id, from which a search must wrap round.
	listener, waiting := a.ListenOn(low, requests), endpoint()
	kept, _ := ask(waiting)
	taken[low] = true
	if second, err := a.IA.CreatePSP(uint64(kept.DestPort), requests.EVD, dapl.PSPConsumer); err == nil {
		t.Must(second.Close())
	} else {
		t.ErrorIs("a listener on a connection's port", err, dapl.ErrConnQualInUse)
	}
	for last, n := uint32(0), 0; n < 2*ids; n++ {
		client := endpoint()
		ours, fits := ask(client)
		suite.Require(t, "there is room", true, fits)
		refuse(client, ours)
		taken[last], last = last == 0, ours.DestID
	}
	refuse(waiting, kept)
	t.Must(listener.Close())
	taken = map[uint32]bool{0: true}
	suite.Equal(t, "connections that fit afterwards", room, fill())
}

func freesUnprompted(t *suite.T) {
	p := newDatagramPeer(t)
	listener := p.a.Listen()
	var before harness.Snapshot
	frees := func(what string, free func() error) {
		t.Step(what)
		fixture.AwaitRest(t)
		t.Must(free())
		fixture.NoGrowth(t, fixture.AwaitReturn(t, before, harness.HeapBytes), 1, "kept")
	}
	resolve := func(active *fixture.Endpoint) *fixture.Route {
		ours := p.asked(active)
		p.send(ours, nil)
		p.receive(cmtrace.RTU, ours)
		return active.Resolved()
	}
	fixture.AwaitRest(t)
	before = fixture.Snapshot(t)
	p.send(p.request(versionMTU, listener.Target.Qualifier, 2), nil)
	cr := listener.Request()
	frees("reject", func() error { return cr.Reject(nil) })
	p.next()
	route := resolve(p.toCM.From)
	frees("cm_free", func() error { return route.From.FreeCM(route.Event.Extension.CM) })
	shared := fixture.WithQueues(route.From.Recv, route.From.Request, route.From.Conn)
	frees("dat_ep_free", resolve(p.a.Datagram(shared)).From.Close)
}

func strayID(t *suite.T) {
	p := newDatagramPeer(t)
	stray := p.request(versionMTU, 2, 2).as(cmtrace.DREQ)
	t.Step("stray")
	for stray.DestID = 1; stray.DestID != 0; stray.DestID <<= 1 {
		p.send(stray, nil)
		suite.Equal(t, "answers", 0, len(p.catchUp()))
	}
}

func replyTooLong(t *suite.T) {
	p := newDatagramPeer(t)
	client := p.a.Endpoint()
	ours := p.asked(client)
	ours.PrivateSize = mostPrivate + 1
	p.send(ours, nil)
	suite.Equal(t, "answers", 0, len(p.catchUp()))
	suite.Equal(t, "the client is connected", false, client.State() == dapl.StateConnected)
}

func answerNotSent(t *suite.T) {
	p := newDatagramPeer(t)
	listener, server := p.a.Listen(), p.a.Endpoint()
	unsent := func(work func()) {
		count := fixture.WithFault(t, ledger.Fault{Function: "ibv_post_send", Nth: 2}, work) // The first is the peer's.
		suite.Require(t, "sends that failed", 1, count.Fired)
	}
	t.Step("a reply")
	ours := p.request(versionMTU, listener.Target.Qualifier, 2)
	p.send(ours, nil)
	t.Must(listener.Request().Accept(server.EP, nil))
	p.receive(cmtrace.REP, ours)
	ours.Retries = 1
	unsent(func() {
		hold := fixture.HoldAt(t, ledger.Point{Function: "ibv_post_send", After: true, During: ledger.InProviderThread})
		p.send(ours, nil)
		hold.Await().Release()
	})
	p.send(ours.as(cmtrace.RTU), nil)
	server.Expect(dapl.EventEstablished)
	p.send(ours.as(cmtrace.DREQ), nil)
	p.receive(cmtrace.DREP, ours)
	server.Expect(dapl.EventDisconnected)

	t.Step("a reject")
	ours = p.request(versionMTU, listener.Target.Qualifier, 3)
	var cr *dapl.CR
	unsent(func() {
		p.send(ours, nil)
		cr = listener.Request()
		t.ErrorIs("the reject", cr.Reject(nil), dapl.ErrInternalError, dapl.ErrInsufficientResources)
	})
	p.send(ours.as(cmtrace.UserREJ), nil)
	suite.Equal(t, "answers", 0, len(p.catchUp()))
	if err := cr.Accept(p.a.Endpoint().EP, nil); err != nil {
		t.ErrorIs("an accept", err, dapl.ErrInvalidState)
		t.Must(cr.Reject(nil))
		p.receive(cmtrace.UserREJ, ours)
	} else {
		p.receive(cmtrace.REP, ours)
	}
}
