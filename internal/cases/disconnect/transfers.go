package disconnect

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_disconnect")
	suite.Register(
		suite.Case{Name: "disconnect/abrupt-flushes-sends", Basis: basis, Run: abruptFlushesSends,
			Rule: "An abrupt disconnect completes the outstanding sends unsuccessfully, in order."},
		suite.Case{Name: "disconnect/graceful-finishes-sends", Basis: basis, Run: gracefulFinishesSends,
			Rule: "A graceful disconnect lets an outstanding send complete first."},
		suite.Case{Name: "disconnect/keeps-completions", Basis: basis, Run: keepsCompletions,
			Rule: "What completed before a disconnect stays successful, and comes before what is flushed."},
		suite.Case{Name: "disconnect/marker-flushed", Basis: suite.Manual("dat_ep_reset"), Run: markerFlushed,
			Rule: "A send or receive posted to a disconnected endpoint is flushed."},
		suite.Case{Name: "disconnect/broken-client", Basis: suite.Robustness,
			Run:  func(t *suite.T) { broken(t, fixture.Client) },
			Rule: "A client's write with a bad key breaks its connection, and a graceful close follows cleanly."},
		suite.Case{Name: "disconnect/broken-server", Basis: suite.Robustness,
			Run:  func(t *suite.T) { broken(t, fixture.Server) },
			Rule: "A server's write with a bad key breaks its connection, and a graceful close follows cleanly."},
		suite.Case{Name: "disconnect/broken-peer-told", Basis: suite.Robustness, Run: brokenPeerTold,
			Rule: "When a failed transfer breaks a connection, the peer is told."},
	)
}

func abruptFlushesSends(t *suite.T) {
	e, peer := stage.Pair(fixture.Open(t))
	message := e.Buffer(16)
	for i := range posted { // The peer has no buffers, so these cannot complete.
		t.Must(e.PostSend(uint64(i+1), 0, message.All()))
	}
	fixture.Disconnect(e, peer, dapl.Abrupt)
	stage.Flushed(e, e.Request, posted)
	peer.Recv.Empty("a completion at the peer")
}

func gracefulFinishesSends(t *suite.T) {
	e, peer := stage.Pair(fixture.Open(t))
	message := e.Buffer(16).Fill(1)
	t.Must(e.PostSend(1, 0, message.All()))
	t.Must(e.Disconnect(dapl.Graceful))
	receives := stage.PostReceives(peer, 1) // Only now can the send complete.
	if suite.Equal(t, "the send's status", dapl.StatusSuccess, e.Request.Completion().DTO.Status) {
		peer.Received(1)
		receives.HoldsOnly("the message", 0, message.Data)
	}
	e.Expect(dapl.EventDisconnected)
	peer.Expect(dapl.EventDisconnected)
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
	for _, end := range []*fixture.Endpoint{e, peer} {
		t.Must(end.PostSend(1, 0, stage.PostReceives(end, 1).All()))
		stage.Flushed(end, end.Recv, 1)
		stage.Flushed(end, end.Request, 1)
	}
	stage.NoMoreEvents(e, peer)
}

// breaks fails a write of e's, with a key that its own adapter refuses, so that the peer sees nothing of it.
func breaks(e *fixture.Endpoint) {
	const size = 4096 // Too long to go inline, where no key is checked.
	a := e.Adapter
	foreign := a.BufferWith(fixture.BufferSpec{Size: size, Privileges: dapl.PrivAll, PZ: a.Zone()})
	stage.Writes(e, a.Buffer(size).AllRemote(), foreign.All(), dapl.StatusLocalProtection)
	e.Expect(dapl.EventBroken)
	e.InState("the state", dapl.StateDisconnected)
}

// endPeer disconnects a peer that may or may not have been told.
func endPeer(peer *fixture.Endpoint) {
	peer.Adapter.T.Must(peer.Disconnect(dapl.Graceful))
	peer.Expect(dapl.EventDisconnected, dapl.EventBroken)
	stage.Settle(peer.Adapter)
}

func broken(t *suite.T, at int) {
	a := fixture.Open(t)
	e, peer := stage.PairFrom(a, at)
	stage.PostReceives(e, posted)
	breaks(e)
	stage.Flushed(e, e.Recv, posted)
	endPeer(peer)
	stage.CloseGracefully(a)
}

func brokenPeerTold(t *suite.T) {
	a := fixture.Open(t)
	e, peer := stage.Pair(a)
	breaks(e)
	stage.Settle(a)
	suite.Equal(t, "the peer's state", dapl.StateDisconnected, peer.State())
	endPeer(peer)
}
