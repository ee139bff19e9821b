package send

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "send/receiver-not-ready", Basis: suite.Header("dat.h"), Run: receiverNotReady,
			Only: suite.Only{Kinds: []harness.Kind{harness.UCM, harness.SCM},
				Because: "only ucm and scm let the retries be limited"},
			Env:  map[string]string{"DAPL_RNR_RETRY": "1", "DAPL_RNR_TIMER": "1"},
			Rule: "A send that runs out of retries for want of a receive ends with DAT_DTO_ERR_RECEIVER_NOT_READY."},
		suite.Case{Name: "send/failure-reaches-peer", Basis: suite.Robustness, Run: failureReachesPeer,
			Rule: "When a failed transfer breaks a connection, the peer gets a connection event too."},
		suite.Case{Name: "send/failure-spares-others", Basis: suite.Robustness, Run: opened(failureSparesOthers),
			Rule: "A failed transfer breaks its own connection, and no other that shares its zone and dispatchers."},
		suite.Case{Name: "send/refusal-keeps-cookies", Basis: basis, Run: refusalKeepsCookies,
			Rule: "Refused posts do not change the completions of the requests that are outstanding."},
		suite.Case{Name: "send/reserved", Basis: basis, Run: reserved,
			Rule: "Requests are refused on an endpoint that a service point has reserved, before and after a peer asks for it."},
		suite.Case{Name: "send/disconnect-pending", Basis: suite.Manual("dat_ep_disconnect"), Ranks: 2,
			Run:  disconnectPending,
			Rule: "Requests are refused while a graceful disconnect is pending."},
	)
}

func receiverNotReady(t *suite.T) {
	m := transfer.Send.Link(t).Move(transfer.Small)
	t.Must(m.Try())
	m.Ends(dapl.StatusReceiverNotReady)
	m.Broken()
}

func failureReachesPeer(t *suite.T) {
	m := transfer.Send.Link(t).Move(transfer.Medium)
	violation := m.Spoil()
	if !m.Admitted(violation) {
		m.Move(transfer.Small).Post().Completed() // Nothing has failed, so the connection must still stand.
		return
	}
	m.Ends(violation.Status)
	m.Broken()
	t.Step("the peer")
	limit := 10 * time.Second
	if kind := t.Provider.Kind; kind == harness.UCM || kind == harness.SCM {
		stage.Settle(m.Adapter) // No release of these has ever sent it.
		limit = 100 * time.Millisecond
	}
	if !transfer.Awaits(t, m.Far.Conn, limit, dapl.EventDisconnected, dapl.EventBroken) {
		t.Step("the peer leaves by itself")
		t.Must(m.Far.Disconnect(dapl.Abrupt))
		m.Far.Expect(dapl.EventDisconnected, dapl.EventBroken)
	}
	m.Far.Recv.Finished(m.RecvCookie, dapl.StatusFlushed)
	m.Far.InState("the peer's state", dapl.StateDisconnected)
	m.Unmoved()
}

func failureSparesOthers(s transfer.Subject) {
	before := s.Link()
	shared := fixture.WithQueues(before.Near.Recv, before.Near.Request, before.Near.Conn)
	m, after := s.Link(shared).Move(transfer.Medium), s.Link(shared)
	m.Fails(m.Spoil())
	for _, l := range []transfer.Link{before, after} {
		l.Near.InState("the state of another endpoint", dapl.StateConnected)
		l.Move(transfer.Medium).Run()
	}
}

func refusalKeepsCookies(t *suite.T) {
	const depth = 4
	l := transfer.Send.Link(t, fixture.WithDepth(depth))
	l.Adapter.NeedRNR()
	waiting, refused := l.Move(transfer.Small), l.Move(transfer.Small)
	t.Must(waiting.Try())
	refused.Local = transfer.Overlong(l.Adapter, refused.Here)
	for range 2 * depth {
		t.ErrorIs("the post", transfer.Invalid(refused.Try), dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
	}
	waiting.Offer()
	transfer.KeptCookie(t, l.Near.Request, transfer.Small, waiting.Cookie, refused.Cookie)
	waiting.Arrived()
	l.Settled()
	refused.Unmoved()
}

// eachRequest posts a send, an RDMA write and an RDMA read, and passes on each call's answer.
func eachRequest(e *fixture.Endpoint, b *fixture.Buffer, check func(call string, err error)) {
	check(transfer.Send.Call, e.PostSend(1, 0, b.All()))
	check(transfer.Write.Call, e.PostRDMAWrite(1, 0, b.AllRemote(), b.All()))
	check(transfer.Read.Call, e.PostRDMARead(1, 0, b.AllRemote(), b.All()))
}

func reserved(t *suite.T) {
	r := stage.Reserve(fixture.Open(t))
	b := r.Server.Buffer(transfer.Small)
	refused := func(call string, err error) { t.ErrorIs(call, err, dapl.ErrInvalidState) }
	t.Step("reserved")
	eachRequest(r.Server, b, refused)
	first := stage.PostReceives(r.Server, 1)
	r.Ask()
	t.Step("asked for")
	eachRequest(r.Server, b, refused)
	t.Must(r.Request.CR.Accept(nil, nil))
	stage.Established(r.Client, r.Server)
	stage.Delivers(r.Client, r.Server, first)
	transfer.Settled(r.Client, r.Server)
}

// disconnectPending stops the peer, so that the disconnect stays pending for as long as the
// provider waits for an answer.
func disconnectPending(t *suite.T) {
	e := fixture.Across(t)
	b := e.Buffer(transfer.Small)
	if t.Rank() == fixture.Server {
		t.Freeze()
	} else {
		t.Barrier("stopped")
		t.Must(e.Disconnect(dapl.Graceful))
		eachRequest(e, b, func(call string, err error) {
			if err != nil || e.State() != dapl.StateDisconnected {
				t.ErrorIs(call, err, dapl.ErrInvalidState)
			}
		})
		t.Thaw(fixture.Server)
	}
	e.Expect(dapl.EventDisconnected)
}
