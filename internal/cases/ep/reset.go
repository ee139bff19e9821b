package ep

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_reset")
	suite.Register(
		suite.Case{Name: "ep/reset-client", Basis: basis, Run: resetClient,
			Rule: "A disconnected client that is reset is unconnected, keeps its parameters, and connects again, " +
				"time after time."},
		suite.Case{Name: "ep/reset-server", Basis: basis, Run: resetServer,
			Rule: "A disconnected server that is reset accepts again, time after time."},
		suite.Case{Name: "ep/reset-rejected", Basis: basis, Run: resetRejected,
			Rule: "An endpoint that was rejected and reset connects, in either role."},
		suite.Case{Name: "ep/reset-unconnected", Basis: basis, Run: resetUnconnected,
			Rule: "Resetting an unconnected endpoint does nothing: its posted receives stay."},
		suite.Case{Name: "ep/reset-after-flush", Basis: basis, Run: resetAfterFlush,
			Rule: "After a flush and a reset, the whole receive queue can be used again."},
		suite.Case{Name: "ep/reset-wrong-state", Basis: basis, Run: resetInWrongState,
			Rule: "Only an unconnected or disconnected endpoint can be reset."},
		suite.Case{Name: "ep/reset-then-disconnect", Basis: basis, Run: resetThenDisconnect,
			Rule: "An endpoint that was reset can end its second connection."},
	)
}

func reset(e *fixture.Endpoint) {
	e.Adapter.T.Must(e.Reset())
	suite.Require(e.Adapter.T, "the state after a reset", dapl.StateUnconnected, e.State())
}

// reuse takes e through several connections. Its peers end them: ep/reset-then-disconnect is about its own disconnect.
func reuse(e *fixture.Endpoint, join func(peer *fixture.Endpoint)) {
	for range 3 {
		peer := e.Adapter.Endpoint()
		join(peer)
		stage.WorksThenEnds(peer, e)
		reset(e)
		reports(e, asMade(e, dapl.StateUnconnected))
	}
}

func resetClient(t *suite.T) {
	a := fixture.Open(t)
	client := a.Endpoint()
	reuse(client, func(peer *fixture.Endpoint) { stage.Join(a.Listen(), client, peer) })
}

func resetServer(t *suite.T) {
	a := fixture.Open(t)
	listener, server := a.Listen(), a.Endpoint()
	reuse(server, func(peer *fixture.Endpoint) { stage.Join(listener, peer, server) })
}

func resetRejected(t *suite.T) {
	a := fixture.Open(t)
	for _, role := range []string{"as a client", "as a server"} {
		t.Step(role)
		p := stage.Request(a, nil)
		stage.Reject(p.CR, p.Client)
		reset(p.Client)
		if role == "as a client" {
			stage.Join(p.Listener, p.Client, p.Server)
		} else {
			stage.Join(p.Listener, p.Server, p.Client)
		}
		stage.WorksThenEnds(p.Server, p.Client)
	}
}

func resetUnconnected(t *suite.T) {
	a := fixture.Open(t)
	client, server := a.Endpoint(), a.Endpoint()
	receives := stage.PostReceives(server, 1)
	reset(server)
	server.Recv.Empty("a completion")
	stage.Join(a.Listen(), client, server)
	stage.Delivers(client, server, receives)
}

func resetAfterFlush(t *suite.T) {
	const depth = 4
	a := fixture.Open(t)
	client := a.Endpoint(fixture.WithDepth(depth))
	for range 2 {
		server := a.Endpoint()
		stage.PostReceives(client, depth)
		stage.Join(a.Listen(), client, server)
		fixture.Ping(client, server)
		client.Recv.Empty("a completion before the disconnect")
		fixture.Disconnect(server, client, dapl.Graceful)
		stage.Flushed(client, client.Recv, depth)
		reset(client)
	}
}

func resetInWrongState(t *suite.T) {
	stage.RefusedInEach(fixture.Open(t), stage.States(dapl.StateUnconnected, dapl.StateDisconnected),
		func(e *fixture.Endpoint) error { return e.Reset() })
}

func resetThenDisconnect(t *suite.T) {
	a := fixture.Open(t)
	client, first := stage.Pair(a)
	fixture.Disconnect(client, first, dapl.Graceful)
	reset(client)
	second := a.Endpoint()
	stage.Join(a.Listen(), client, second)
	t.Step("second disconnect")
	t.Must(client.Disconnect(dapl.Graceful))
	if _, told := stage.ExpectSoon(a, second.Conn, "the peer's event", dapl.EventDisconnected); told {
		client.Expect(dapl.EventDisconnected)
		return
	}
	stage.RefusedFor(t, "a reset meanwhile", client.Reset(), dapl.StateDisconnectPending)
	t.NoError("once more", client.Disconnect(dapl.Graceful))
	fixture.Disconnect(second, client, dapl.Graceful)
}
