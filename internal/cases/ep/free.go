package ep

import (
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_free")
	suite.Register(
		suite.Case{Name: "ep/free-releases", Basis: basis, Run: freeReleases,
			Rule: "An endpoint holds its zone and its dispatchers until it is freed, and its queue pair goes with it."},
		suite.Case{Name: "ep/free-wrong-state", Basis: basis, Run: freeInWrongState,
			Rule: "An endpoint that a service point holds cannot be freed."},
		suite.Case{Name: "ep/free-with-receives", Basis: basis, Run: freeWithReceives,
			Rule: "An endpoint with posted receives can be freed, and what is left of them is flushed, never successful."},
		suite.Case{Name: "ep/free-with-completed-send", Basis: basis, Run: freeWithCompletedSend,
			Rule: "The completion of a send is whole or gone if it is taken after its endpoint was freed."},
		suite.Case{Name: "ep/free-with-send-on-the-device", Basis: basis, Needs: suite.Software,
			Run:  func(t *suite.T) { fixture.OwnDevice(t).KeepCompletions(); freeWithCompletedSend(t) },
			Rule: "The completion of a send is whole or gone after its endpoint was freed, also on a device that keeps it."},
		suite.Case{Name: "ep/free-connected-client", Basis: basis, Run: freeConnectedClient,
			Rule: "Freeing a connected client ends the connection, and the server is told once."},
		suite.Case{Name: "ep/free-connected-server", Basis: basis, Run: freeConnectedServer,
			Rule: "Freeing a connected server ends the connection, and the client is told once."},
		suite.Case{Name: "ep/free-connected-then-close", Basis: basis, Run: freeConnectedThenClose,
			Rule: "A server that is freed while connected leaves nothing that holds up a graceful close."},
		suite.Case{Name: "ep/free-connecting", Basis: basis, Run: freeConnecting,
			Rule: "Freeing an endpoint aborts its connect: its timeout never fires."},
		suite.Case{Name: "ep/free-spares-others", Basis: basis, Run: freeSparesOthers,
			Rule: "Freeing an endpoint leaves the completions of another one on a shared dispatcher."},
		suite.Case{Name: "ep/free-in-time-wait", Basis: suite.Robustness, Run: freeInTimeWait,
			Only: stage.OnlyOn(harness.UCM, "only ucm has a time-wait of its own"),
			Env:  map[string]string{"DAPL_UCM_WAIT_TIME": "2", "DAPL_UCM_TIMER": "1"},
			Rule: "A disconnected endpoint can be freed before, as and after its time-wait expires."},
		suite.Case{Name: "ep/free-in-each-state", Basis: basis, Run: freeInEachState,
			Rule: "A client with a full receive queue can be freed while it is pending, once it is rejected, " +
				"and once it is reset, before or after the answer."},
	)
}

func freeReleases(t *suite.T) {
	a := fixture.Open(t)
	zone := a.Zone()
	before := fixture.Snapshot(t)
	e := a.Endpoint(fixture.WithZone(zone))
	used := map[string]fixture.Closable{"zone": zone, "receive dispatcher": e.Recv, "request dispatcher": e.Request,
		"connection dispatcher": e.Conn}
	t.Step("in use")
	for name, object := range used {
		t.ErrorIs(name, object.Close(), dapl.ErrInvalidState)
	}
	t.Step("freed")
	t.Must(e.Close())
	suite.Equal(t, "queue pairs left", 0, fixture.Snapshot(t).Since(before)[harness.QP])
	for name, object := range used {
		t.NoError(name, object.Close())
	}
}

func freeInWrongState(t *suite.T) {
	stage.RefusedInEach(fixture.Open(t), []dapl.EPState{dapl.StateReserved, dapl.StatePassiveConnectionPending},
		func(e *fixture.Endpoint) error { return e.Close() })
}

func freeWithReceives(t *suite.T) {
	e := fixture.Open(t).Endpoint()
	receives := stage.PostReceives(e, posted)
	t.Must(e.Close())
	for left := posted; ; left-- {
		event, err := e.Recv.Dequeue()
		if err != nil {
			t.ErrorIs("the end of the completions", err, dapl.ErrQueueEmpty)
			break
		}
		suite.Require(t, "more completions than receives", false, left == 0)
		suite.Equal(t, "completion status", dapl.StatusFlushed, event.DTO.Status)
	}
	receives.Untouched("the buffers")
}

func freeWithCompletedSend(t *suite.T) {
	client, server := fixture.Pair(t)
	t.Must(server.PostRecv(1, 0))
	t.Must(client.PostSend(2, 0))
	server.Received(1)
	fixture.Ping(server, client)
	fixture.Disconnect(server, client, dapl.Graceful)
	stage.Settle(client.Adapter)
	stage.Free(client)
	if event, err := client.Request.Dequeue(); err == nil {
		suite.Equal(t, "cookie", 2, event.DTO.Cookie)
	}
	client.Request.Empty("a further completion")
}

func freeConnected(t *suite.T, side stage.Side) {
	a := fixture.Open(t)
	var peers []*fixture.Endpoint
	for range 4 {
		freed, peer := stage.PairFrom(a, side)
		stage.PostReceives(peer, posted)
		t.Step("free")
		stage.FreeConnected(freed)
		peer.Expect(dapl.EventDisconnected, dapl.EventBroken)
		peer.InState("the peer's state", dapl.StateDisconnected)
		stage.Flushed(peer, peer.Recv, posted)
		peers = append(peers, peer)
	}
	stage.NoMoreEvents(peers...)
}

func freeConnectedClient(t *suite.T) { freeConnected(t, stage.Client) }
func freeConnectedServer(t *suite.T) { freeConnected(t, stage.Server) }

func freeConnectedThenClose(t *suite.T) {
	a := fixture.Open(t)
	client, server := stage.Pair(a)
	t.Step("free")
	stage.FreeConnected(server)
	client.Expect(dapl.EventDisconnected, dapl.EventBroken)
	stage.Settle(a)
	stage.CloseGracefully(a)
}

func freeConnecting(t *suite.T) {
	a := fixture.Open(t)
	listener, client := a.Listen(), a.Endpoint()
	// A timer that fires in the midst of the free is the race of disconnect/abort-stops-timeout, so it must not be near.
	began := time.Now()
	stage.Settle(a)
	timeout := min(500*time.Millisecond+10*time.Since(began), t.Scale(3*time.Second))
	t.Must(client.Connect(a.Address, listener.Target.Qualifier, timeout, nil))
	stage.Settle(a)
	t.Must(client.Close())
	for { // What came before the free is no fault.
		if _, err := client.Conn.Dequeue(); err != nil {
			break
		}
	}
	client.Conn.Quiet("an event after the free", timeout)
	stage.Settle(a)
	t.Step("reject")
	t.NoError("", listener.Request().Reject(nil))
	stage.Serves(a, listener)
}

func freeSparesOthers(t *suite.T) {
	a := fixture.Open(t)
	client, server := stage.Pair(a)
	bystander := a.Endpoint(fixture.WithQueues(server.Recv, server.Request, server.Conn))
	receives, message := stage.PostReceives(server, 1), stage.Sends(client)
	t.Must(bystander.Close())
	server.Received(1)
	receives.HoldsOnly("the message", 0, message)
	stage.Works(client, server)
}

func freeInTimeWait(t *suite.T) {
	a, listener := stage.Listening(t)
	for delay := time.Duration(0); delay < 5*time.Millisecond; delay += 500 * time.Microsecond {
		client, server := a.Endpoint(), a.Endpoint()
		stage.Join(listener, client, server)
		fixture.Disconnect(client, server, dapl.Graceful)
		time.Sleep(delay) // The delay is what the case varies.
		stage.Free(client, server)
	}
	stage.CloseGracefully(a)
}

func freeInEachState(t *suite.T) {
	a := fixture.Open(t)
	for _, way := range []stage.Way{stage.Public, stage.Duplicate} {
		for _, state := range []dapl.EPState{dapl.StateActiveConnectionPending, dapl.StateDisconnected,
			dapl.StateUnconnected} {
			t.Step(fmt.Sprintf("%s, %v", way, state))
			m := way.Meet(a.Endpoint(fixture.WithDepth(posted)), a.Endpoint()).Ask()
			if state != dapl.StateActiveConnectionPending {
				stage.Reject(m.CR, m.Client)
			}
			if state == dapl.StateUnconnected {
				reset(m.Client)
			}
			receives := stage.PostReceives(m.Client, posted)
			m.Client.InState("the state", state)
			before := fixture.Live(t, harness.QP)
			stage.Free(m.Client)
			suite.Equal(t, "change in queue pairs", -1, fixture.Live(t, harness.QP)-before)
			if state == dapl.StateActiveConnectionPending {
				_ = m.CR.Reject(nil) // What it returns is for ep/free-connecting.
			}
			stage.Settle(a)
			receives.Untouched("the buffers")
		}
	}
}
