package ud

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// impatient has ucm give up on a request after two tries of a few milliseconds.
var impatient = map[string]string{"DAPL_UCM_RETRY": "2", "DAPL_UCM_REP_TIME": "10", "DAPL_UCM_TIMER": "5"}

func init() {
	connect := suite.Manual("dat_ep_connect")
	rig.RegisterUD(
		suite.Case{Name: "ud/reject", Run: rig.OnPair(reject),
			Rule: "A reject gives the active side DAT_IB_UD_CONNECTION_REJECT_EVENT, " +
				"and harms neither its earlier resolutions nor its next."},
		suite.Case{Name: "ud/reject-type", Run: rig.OnPair(rejectType),
			Rule: "The event of a reject has the type DAT_IB_UD_CONNECT_REJECT."},
		suite.Case{Name: "ud/reject-private-data", Basis: suite.Header("dat.h"), Run: rejectPrivateData,
			Rule: "The private data of a reject reaches the active side."},
		suite.Case{Name: "ud/no-listener", Run: rig.OnPair(noListener),
			Rule: "A request to a qualifier on which nothing listens ends with a UD reject or error event."},
		suite.Case{Name: "ud/no-listener-spares-routes", Basis: suite.Robustness, Run: rig.Resolved(noListenerSparesRoutes),
			Rule: "A resolution that finds no listener leaves the endpoint able to reach its other peers, and to resolve more."},
		suite.Case{Name: "ud/timeout", Basis: connect, Run: rig.OnPair(timeout),
			Rule: "A request that nobody answers ends when its timeout expires."},
		suite.Case{Name: "ud/timeout-cancelled", Basis: connect, Run: rig.OnPair(timeoutCancelled),
			Rule: "A resolution with a timeout succeeds if it is answered in time, " +
				"and its endpoint can be freed before the time is up."},
		suite.Case{Name: "ud/unanswered", Env: impatient, Run: rig.OnPair(unanswered),
			Only: suite.Only{Kinds: []harness.Kind{harness.UCM}, Because: "only ucm resends requests"},
			Rule: "A request that runs out of retries ends with DAT_IB_UD_CONNECTION_ERROR_EVENT."},
		suite.Case{Name: "ud/both-listen-one-rejects", Basis: suite.Robustness, Ranks: 2, Run: bothListen,
			// On a busy machine, a resent request would cross the reject and arrive as a new one.
			Env: stage.PatientUCM(),
			Rule: "When two sides listen and ask each other, a reject by one frees no listener's qualifier, " +
				"and both can ask again."},
	)
}

func reject(p rig.Pair) {
	p.Rejected(nil, nil)
	forth, back := p.Resolve()
	p.Rejected(nil, nil)
	p.Reach(forth, back)
	p.Reach(p.Resolve())
	transfer.NoEvents(p.Active, p.Passive)
}

// rejectType keeps the value out of the signature, since a field that is never set holds anything.
func rejectType(p rig.Pair) {
	fixture.Same(p.T, "extension type", dapl.ExtUDConnectReject, p.Rejected(nil, nil).Extension.Type)
	p.Reach(p.Resolve())
}

func rejectPrivateData(t *suite.T) {
	event := rig.NewPair(t).Rejected(note(1), note(2))
	fixture.SameBytes(t, "private data", note(2), event.Connection.PrivateData)
}

// askNobody starts a resolution to a qualifier without a listener, and returns how it ended.
func askNobody(p rig.Pair) dapl.EventNumber {
	p.Active.Dial(stage.UnusedTarget(p.Adapter), nil)
	return p.Active.Expect(dapl.EventUDReject, dapl.EventUDError, dapl.EventNonPeerRejected, dapl.EventUnreachable).Number
}

func noListener(p rig.Pair) {
	if number := askNobody(p); number != dapl.EventUDError {
		suite.Equal(p.T, "event", dapl.EventUDReject, number)
	}
	p.Reach(p.Resolve())
	transfer.NoEvents(p.Active, p.Passive)
}

func noListenerSparesRoutes(p rig.Pair) {
	askNobody(p)
	p.T.Step("after the failure")
	p.Reach(p.Forth, p.Back)
	p.Reach(p.Resolve())
}

func timeout(p rig.Pair) {
	const limit = 10 * time.Millisecond
	t, began := p.T, time.Now()
	t.Must(p.Active.Connect(p.Adapter.Address, p.Listener.Target.Qualifier, limit, nil))
	if !transfer.Awaits(t, p.Active.Conn, 50*limit, dapl.EventUDError, dapl.EventTimedOut, dapl.EventUnreachable) {
		t.Step("the request that has not ended")
		back := p.Listener.Answer(p.Passive)
		p.Reach(p.Active.Resolved(), back)
	} else if took := time.Since(began); took < limit {
		t.Errorf("the event came early", "after %v of %v", took, limit)
	}
	t.Step("with time enough")
	stage.RejectAll(p.Adapter, p.Listener)
	timeoutCancelled(p)
}

func timeoutCancelled(p rig.Pair) {
	p.T.Must(p.Active.Connect(p.Adapter.Address, p.Listener.Target.Qualifier, time.Hour, nil))
	p.Listener.Answer(p.Passive)
	p.Active.Resolved().Reaches(p.Passive)
	p.T.Must(p.Active.Close())
}

func unanswered(p rig.Pair) {
	stage.PostReceives(p.Active, 1)
	began := time.Now()
	p.Ask(nil)
	// The refusal wakes the connection manager, which connect/unreachable-alone does without.
	p.Adapter.Datagram().Dial(stage.UnusedTarget(p.Adapter), nil)
	suite.Equal(p.T, "event", dapl.EventUDError, p.Active.Conn.Next().Number)
	if took, due := time.Since(began), 2*rig.ShortTimer; took < due {
		p.T.Errorf("it gave up early", "after %v, not %v", took, due)
	}
	p.Active.Conn.Quiet("a further event", 4*rig.ShortTimer)
	p.Active.Recv.Empty("a flush of the receive, which other peers could use")
}

func bothListen(t *suite.T) {
	a := fixture.Open(t)
	e, listener := a.Datagram(), a.Listen()
	peer := fixture.Swap(t, "listening", listener.Target)
	e.Dial(peer, nil)
	request := listener.DatagramRequest()
	if t.Rank() == fixture.Server {
		t.Must(request.Reject(nil))
	} else {
		e.Expect(dapl.EventUDReject)
		t.Must(request.Accept(e.EP, nil))
	}
	e.Resolved()
	t.Barrier("one rejected")
	t.Step("asking again")
	e.Dial(peer, nil)
	t.Must(listener.DatagramRequest().Accept(e.EP, nil))
	for i, route := range []*fixture.Route{e.Resolved(), e.Resolved()} {
		trade(route, 2*i+t.Rank(), 2*i+1-t.Rank())
	}
}
