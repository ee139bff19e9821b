package ep

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "ep/status-receives-idle", Basis: suite.Manual("dat_ep_get_status"), Run: statusOfReceives,
			Rule: "recv_idle is true exactly when no receive is outstanding."},
		suite.Case{Name: "ep/status-requests-idle", Basis: suite.Manual("dat_ep_get_status"), Run: statusOfRequests,
			Rule: "request_idle is true exactly when no request is outstanding."},
		suite.Case{Name: "ep/status-queues-apart", Basis: suite.Manual("dat_ep_get_status"), Run: statusQueuesApart,
			Rule: "A posted receive changes recv_idle alone, and a posted request changes request_idle alone."},
		suite.Case{Name: "ep/recv-query", Basis: suite.Manual("dat_ep_recv_query"), Run: recvQuery,
			Rule: "The count of receive buffers is right or unknown, or the call is refused by a provider " +
				"that does not announce it."},
		suite.Case{Name: "ep/soft-watermark", Basis: suite.Manual("dat_ep_set_watermark"), Run: softWatermark,
			Rule: "A soft watermark below the posted receives gives one asynchronous event, " +
				"unless the call is refused as unsupported."},
		suite.Case{Name: "ep/hard-watermark", Basis: suite.Manual("dat_ep_set_watermark"), Run: hardWatermark,
			Rule: "A hard watermark below the posted receives breaks the connection, " +
				"unless the call is refused as unsupported."},
		suite.Case{Name: "ep/post-request-wrong-state", Basis: suite.Manual("dat_ep_post_send"), Run: postRequestInWrongState,
			Rule: "Sends, writes and reads are refused until the endpoint is connected."},
		suite.Case{Name: "ep/post-receive-early", Basis: suite.Manual("dat_ep_post_recv"), Run: postReceiveEarly,
			Rule: "Receives posted while reserved, and while a request is pending on either side, get the first messages."},
		suite.Case{Name: "ep/completion-pending", Basis: suite.Manual("dat_cr_accept"), Ranks: 2, Run: completionPending,
			Env: stage.PatientUCM(), Needs: suite.Software, // An iWARP adapter confirms for a stopped process.
			Rule: "Until its peer confirms, an accepting endpoint is not connected, and refuses what needs another state."},
	)
}

// watchQueues calls look with nothing outstanding, with a receive, with a send that the peer has no
// buffer for, and with nothing again.
func watchQueues(t *suite.T, look func(status dapl.EPStatus, receiving, sending bool)) {
	e, peer := stage.Pair(fixture.Open(t))
	mine, theirs := e.Buffer(8), peer.Buffer(8)
	at := func(step string, receiving, sending bool) {
		t.Step(step)
		look(fixture.Get(e.Status())(t), receiving, sending)
	}
	at("nothing posted", false, false)
	t.Must(e.PostRecv(1, 0, mine.All()))
	at("a receive posted", true, false)
	t.Must(peer.PostSend(2, 0, theirs.All()))
	peer.Sent(2)
	e.Received(1)
	e.Adapter.NeedRNR()
	t.Must(e.PostSend(3, 0, mine.All()))
	at("a send posted", false, true)
	t.Must(peer.PostRecv(4, 0, theirs.All()))
	peer.Received(4)
	e.Sent(3)
	at("all completed", false, false)
}

func statusOfReceives(t *suite.T) {
	watchQueues(t, func(status dapl.EPStatus, receiving, _ bool) {
		suite.Equal(t, "recv_idle", !receiving, status.RecvIdle)
	})
}

func statusOfRequests(t *suite.T) {
	watchQueues(t, func(status dapl.EPStatus, _, sending bool) {
		suite.Equal(t, "request_idle", !sending, status.RequestIdle)
	})
}

func statusQueuesApart(t *suite.T) {
	var first *dapl.EPStatus
	watchQueues(t, func(status dapl.EPStatus, receiving, sending bool) {
		if first == nil {
			first = &status
		}
		suite.Equal(t, "recv_idle has changed", receiving, status.RecvIdle != first.RecvIdle)
		suite.Equal(t, "request_idle has changed", sending, status.RequestIdle != first.RequestIdle)
	})
}

const posted = 3

// receiving returns a connected endpoint with posted receives.
func receiving(t *suite.T) *fixture.Endpoint {
	e, _ := stage.Pair(fixture.Open(t))
	stage.PostReceives(e, posted)
	return e
}

func recvQuery(t *suite.T) {
	e := receiving(t)
	allocated, span, err := e.RecvQuery()
	if !e.Adapter.Supports(offer.RecvQuery, err) {
		suite.Equal(t, "ep_recv_info_supported", 0, e.Adapter.Provider.EPRecvInfo)
		return
	}
	if allocated != dapl.ValueUnknown {
		suite.Equal(t, "nbufs_allocated", posted, allocated)
	}
	if span != dapl.ValueUnknown {
		stage.AtLeast(t, "bufs_alloc_span", posted, span)
	}
}

func softWatermark(t *suite.T) {
	e := receiving(t)
	if e.Adapter.Supports(offer.Watermarks, e.SetWatermark(posted-1, dapl.WatermarkInfinite)) {
		event := e.Adapter.Async.Next()
		fixture.Same(t, "dat_handle", e.Handle(), event.Async.Handle)
		suite.Equal(t, "reason", dapl.ReasonSRQSoftHighWatermarkEvent, event.Async.Reason)
	}
	e.Adapter.Async.Empty("a further event")
	e.InState("the state", dapl.StateConnected)
}

func hardWatermark(t *suite.T) {
	e := receiving(t)
	if e.Adapter.Supports(offer.Watermarks, e.SetWatermark(dapl.WatermarkInfinite, posted-1)) {
		e.Expect(dapl.EventBroken)
		return
	}
	e.InState("the state", dapl.StateConnected)
}

func postRequestInWrongState(t *suite.T) {
	stage.InEach(fixture.Open(t), stage.States(dapl.StateConnected, dapl.StateDisconnected),
		func(e *fixture.Endpoint, _ dapl.EPState) {
			b := e.Buffer(8)
			t.ErrorIs("send", e.PostSend(1, 0, b.All()), dapl.ErrInvalidState)
			t.ErrorIs("write", e.PostRDMAWrite(2, 0, b.AllRemote(), b.All()), dapl.ErrInvalidState)
			t.ErrorIs("read", e.PostRDMARead(3, 0, b.AllRemote(), b.All()), dapl.ErrInvalidState)
			e.Request.Empty("a completion")
		})
}

func postReceiveEarly(t *suite.T) {
	r := stage.Reserve(fixture.Open(t))
	whileReserved := stage.PostReceives(r.Server, 1)
	r.Ask()
	whilePassive, whileActive := stage.PostReceives(r.Server, 1), stage.PostReceives(r.Client, 1)
	t.Must(r.Request.CR.Accept(nil, nil))
	stage.Established(r.Client, r.Server)
	stage.Delivers(r.Client, r.Server, whileReserved)
	stage.Delivers(r.Client, r.Server, whilePassive)
	stage.Delivers(r.Server, r.Client, whileActive)
}

func completionPending(t *suite.T) {
	a := fixture.Open(t)
	e := a.Endpoint()
	target := stage.UnusedTarget(a)
	stage.AcceptUnconfirmed(e, func() {
		e.Conn.Empty("an event")
		stage.RefusedFor(t, "reset", e.Reset(), dapl.StateCompletionPending)
		t.ErrorIs("connect", e.Connect(target.Address, target.Qualifier, dapl.Forever, nil), dapl.ErrInvalidState)
		t.ErrorIs("send", e.PostSend(1, 0, e.Buffer(8).All()), dapl.ErrInvalidState)
		t.ErrorIs("modify", e.Modify(dapl.EPFieldMaxMessageSize, asMade(e, dapl.StateUnconnected)), dapl.ErrInvalidState)
	})
	e.Expect(dapl.EventEstablished)
	fixture.PingAcross(e)
	stage.DisconnectAcross(e)
}
