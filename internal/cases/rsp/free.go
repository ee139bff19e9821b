package rsp

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_rsp_free")
	suite.Register(
		suite.Case{Name: "rsp/free-returns-endpoint", Basis: basis, Run: freeReturnsEndpoint,
			Rule: "Freeing an unused service point makes its endpoint unconnected and usable, and releases its dispatcher."},
		suite.Case{Name: "rsp/free-stops-listening", Basis: basis, Run: freeStopsListening,
			Rule: "Requests to a freed service point are refused, and its qualifier can be reserved again."},
		suite.Case{Name: "rsp/free-keeps-connection", Basis: basis, Run: freeKeepsConnection,
			Rule: "The connection outlives its service point, and ends as usual."},
		suite.Case{Name: "rsp/free-with-connected-endpoint", Basis: suite.Robustness, Run: freeWithConnectedEndpoint,
			Rule: "The adapter can be closed after a service point and its endpoint were freed while connected."},
		suite.Case{Name: "rsp/free-keeps-request", Basis: basis, Run: freeKeepsRequest,
			Rule: "A request that has arrived can be accepted after its service point is freed."},
		suite.Case{Name: "rsp/free-before-accept", Basis: basis, Run: freeBeforeAccept,
			Rule: "An endpoint that accepted after its service point was freed can be freed in turn."},
	)
}

func freeReturnsEndpoint(t *suite.T) {
	a := fixture.Open(t)
	r := stage.Reserve(a)
	stage.Holds(t, r, r.Requests)
	r.Server.InState("the state", dapl.StateUnconnected)
	stage.JoinAndPing(a.Listen(), r.Server, a.Endpoint())
}

func freeStopsListening(t *suite.T) {
	a := fixture.Open(t)
	old := stage.Reserve(a)
	t.Must(old.Close())
	stage.Refused(a, old.Target)
	old.Requests.Empty("a request")
	old.Server.InState("the state", dapl.StateUnconnected)
	stage.ReserveOn(a, old.Target.Qualifier).Ask().Complete()
}

func freeKeepsConnection(t *suite.T) {
	a := fixture.Open(t)
	r := stage.Reserve(a).Ask().Complete()
	t.Must(r.Close())
	r.Server.InState("the state", dapl.StateConnected)
	stage.WorksThenEnds(r.Client, r.Server)
	stage.CloseGracefully(a)
}

func freeWithConnectedEndpoint(t *suite.T) {
	a := fixture.Open(t)
	r := stage.Reserve(a).Ask().Complete()
	t.Must(r.Close())
	stage.FreeConnected(r.Server)
	r.Client.Expect(dapl.EventDisconnected, dapl.EventBroken)
	stage.Settle(a)
	t.Step("close")
	a.Close()
}

func freeKeepsRequest(t *suite.T) { stage.CloseAtOnce(acceptAfterFree(fixture.Open(t)).Adapter) }

func freeBeforeAccept(t *suite.T) {
	a := fixture.Open(t)
	server := acceptAfterFree(a)
	t.Step("free")
	stage.Promptly(t, "dat_ep_free", server.Close)
	stage.CloseGracefully(a)
}

func acceptAfterFree(a *fixture.Adapter) (server *fixture.Endpoint) {
	r := stage.Reserve(a).Ask()
	a.T.Must(r.Close())
	r.Server.InState("the state", dapl.StatePassiveConnectionPending)
	r.Complete()
	fixture.Disconnect(r.Client, r.Server, dapl.Graceful)
	stage.Settle(a)
	return r.Server
}
