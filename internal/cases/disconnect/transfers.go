package disconnect

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_disconnect")
	suite.Register(
		suite.Case{Name: "disconnect/abrupt-flushes-sends", Basis: basis, Run: abruptFlushesSends,
			Rule: "An abrupt disconnect completes the outstanding sends unsuccessfully, in order."},
		suite.Case{Name: "disconnect/graceful-finishes-sends", Basis: basis, Run: gracefulFinishesSends, Ranks: 2,
			Env: stage.PatientUCM(), Needs: suite.Software,
			Rule: "A graceful disconnect lets an outstanding send complete first."},
		suite.Case{Name: "disconnect/keeps-completions", Basis: basis, Run: keepsCompletions,
			Rule: "What completed before a disconnect stays successful, and comes before what is flushed."},
		suite.Case{Name: "disconnect/marker-flushed", Basis: suite.Manual("dat_ep_reset"), Run: markerFlushed,
			Rule: "A send or receive posted to a disconnected endpoint is flushed."},
		suite.Case{Name: "disconnect/broken-client", Basis: suite.Robustness,
			Run:  func(t *suite.T) { broken(t, stage.Client) },
			Rule: "A client's write with a bad key breaks its connection, and a graceful close follows cleanly."},
		suite.Case{Name: "disconnect/broken-server", Basis: suite.Robustness,
			Run:  func(t *suite.T) { broken(t, stage.Server) },
			Rule: "A server's write with a bad key breaks its connection, and a graceful close follows cleanly."},
		suite.Case{Name: "disconnect/broken-peer-told", Basis: suite.Robustness, Run: brokenPeerTold,
			Rule: "When a failed transfer breaks a connection, the peer is told."},
		suite.Case{Name: "disconnect/broken-server-overtaken", Basis: suite.Robustness, Run: brokenOvertaken,
			Only: stage.OnlyOn(harness.CMA, "only cma tells the peer of a failed transfer"),
			Rule: "A server that reaps a failed transfer gets one event, whenever the disconnect that follows completes."},
	)
}

func abruptFlushesSends(t *suite.T) {
	e, peer := stage.Pair(fixture.Open(t))
	e.Adapter.NeedRNR()
	message := e.Buffer(16)
	for i := range posted { // The peer has no buffers, so these cannot complete.
		t.Must(e.PostSend(uint64(i+1), 0, message.All()))
	}
	fixture.Disconnect(e, peer, dapl.Abrupt)
	stage.Flushed(e, e.Request, posted)
	peer.Recv.Empty("a completion at the peer")
}

// gracefulFinishesSends keeps the send outstanding by stopping its receiver. The receive is posted
// late, so a send that the disconnect has flushed cannot arrive, whatever its completion says.
func gracefulFinishesSends(t *suite.T) {
	e := fixture.Across(t)
	e.Adapter.NeedRNR()
	message := e.Buffer(16).Fill(1)
	var receives *fixture.Buffer
	stage.WithStoppedClient(t, func() {
		t.Must(e.PostSend(1, 0, message.All()))
		t.Must(e.Disconnect(dapl.Graceful))
	})
	if t.Rank() == fixture.Client {
		fixture.Idle(t)
		receives = stage.PostReceives(e, 1)
	}
	sent := receives == nil && suite.Equal(t, "the send's status", dapl.StatusSuccess, e.Request.Completion().DTO.Status)
	e.Expect(dapl.EventDisconnected)
	if fixture.Swap(t, "sent", sent) {
		e.Received(1)
		receives.HoldsOnly("the message", 0, message.Data)
	} else if receives != nil {
		e.Recv.Finished(1, dapl.StatusSuccess, dapl.StatusFlushed)
	}
}

func keepsCompletions(t *suite.T) {
	e, peer := stage.Pair(fixture.Open(t))
	receives, message := stage.PostReceives(e, 2), stage.Sends(peer)
	fixture.Disconnect(e, peer, dapl.Abrupt)
	suite.Equal(t, "the message's length", len(message), int(e.Received(1).DTO.Length))
	e.Recv.Finished(2, dapl.StatusFlushed)
	receives.HoldsOnly("the message", 0, message)
}

func markerFlushed(t *suite.T) {
	e, peer := stage.Pair(fixture.Open(t))
	fixture.Disconnect(e, peer, dapl.Graceful)
	e.NeedLateFlush()
	for _, end := range []*fixture.Endpoint{e, peer} {
		t.Must(end.PostSend(1, 0, stage.PostReceives(end, 1).All()))
		stage.Flushed(end, end.Recv, 1)
		stage.Flushed(end, end.Request, 1)
	}
	stage.NoMoreEvents(e, peer)
}

// failWrite posts a write with a key that e's own adapter refuses, so that the peer sees nothing of it.
func failWrite(e *fixture.Endpoint) {
	const size = 4096 // Too long to go inline, where no key is checked.
	a := e.Adapter
	foreign := a.BufferWith(fixture.BufferSpec{Size: size, Privileges: dapl.PrivAll, PZ: a.Zone()})
	a.T.Must(e.PostRDMAWrite(1, 0, a.Buffer(size).AllRemote(), foreign.All()))
}

func breaks(e *fixture.Endpoint) {
	failWrite(e)
	e.Request.Finished(1, dapl.StatusLocalProtection)
	e.Expect(dapl.EventBroken)
	e.InState("the state", dapl.StateDisconnected)
}

func broken(t *suite.T, at stage.Side) {
	a := fixture.Open(t)
	e, peer := stage.PairFrom(a, at)
	stage.PostReceives(e, posted)
	release := stage.HoldCMA(t) // The race with cma's thread has the next case.
	breaks(e)
	release()
	stage.Flushed(e, e.Recv, posted)
	stage.EndPeer(peer)
	stage.CloseGracefully(a)
}

// brokenOvertaken lets cma's thread deal with the disconnect, at each point where the thread that
// reaps the failure is about to take a lock.
func brokenOvertaken(t *suite.T) {
	a := fixture.Open(t)
	for nth, caught := 1, true; caught; nth++ {
		e, peer := stage.PairFrom(a, stage.Server)
		release := stage.HoldCMA(t)
		reaper := fixture.HoldAt(t, ledger.Point{Function: "rdma_disconnect", After: true, During: "dat_evd_wait"})
		failWrite(e)
		reap := fixture.Start(t, func() error {
			_, _, err := e.Request.WaitOnce(dapl.Forever, 1)
			return err
		})
		caught = reaper.Catches(reap) && reaper.MoveTo(ledger.Point{Function: "pthread_mutex_lock", Nth: nth}).Catches(reap)
		release()
		reap.Stuck()
		reaper.Release()
		t.Must(reap.Result("dat_evd_wait"))
		e.Expect(dapl.EventBroken, dapl.EventDisconnected)
		stage.EndPeer(peer)
		e.Conn.Empty("a further event")
	}
}

func brokenPeerTold(t *suite.T) {
	a := fixture.Open(t)
	e, peer := stage.Pair(a)
	breaks(e)
	stage.Settle(a)
	suite.Equal(t, "the peer's state", dapl.StateDisconnected, peer.State())
	stage.EndPeer(peer)
}
