package psp

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_psp_free")
	suite.Register(
		suite.Case{Name: "psp/free-stops-listening", Basis: basis, Run: freeStopsListening,
			Rule: "Requests to a freed service point are refused, and another one on its dispatcher goes on."},
		suite.Case{Name: "psp/free-releases-dispatcher", Basis: basis, Run: freeReleasesDispatcher,
			Rule: "A service point holds its dispatcher until it is freed."},
		suite.Case{Name: "psp/free-releases-qualifier", Basis: basis, Run: freeReleasesQualifier,
			Rule: "A freed service point's qualifier can be listened on again, with another dispatcher."},
		suite.Case{Name: "psp/free-then-listen-at-once", Basis: basis, Run: freeThenListenAtOnce,
			Rule: "The qualifier is free by the time that dat_psp_free returns."},
		suite.Case{Name: "psp/free-keeps-connections", Basis: basis, Run: freeKeepsConnections,
			Rule: "Connections outlive their service point, which takes no more requests, and end as usual."},
		suite.Case{Name: "psp/free-keeps-requests", Basis: basis, Run: freeKeepsRequests,
			Rule: "A request that has arrived can be accepted after its service point is freed."},
		suite.Case{Name: "psp/free-then-reject", Basis: basis, Run: freeThenReject,
			Rule: "A request can be rejected after its service point is freed, and nothing of either is left."},
		suite.Case{Name: "psp/free-then-close", Basis: suite.Manual("dat_ia_close"), Run: freeThenClose,
			Rule: "An abrupt close releases a service point that was freed before its last request was rejected."},
		suite.Case{Name: "psp/free-refusal-event", Basis: basis, Run: freeRefusalEvent,
			Rule: "A freed service point that still has a connection refuses with DAT_CONNECTION_EVENT_NON_PEER_REJECTED."},
		suite.Case{Name: "psp/free-and-listen-connected", Basis: basis, Run: freeAndListenConnected,
			Rule: "A qualifier can be listened on again while a connection of its earlier service point stands."},
	)
}

func freeStopsListening(t *suite.T) {
	a, freed := stage.Listening(t)
	kept := a.ListenOn(t.Qualifier(), freed.Requests)
	t.Must(freed.Close())
	stage.Refused(a, freed.Target)
	freed.Requests.Empty("a request")
	arrives(a, kept)
}

func freeReleasesDispatcher(t *suite.T) {
	a := fixture.Open(t)
	for _, listener := range []*fixture.Listener{a.Listen(), listenOnAny(a)} {
		stage.Holds(t, listener, listener.Requests)
	}
	stage.CloseGracefully(a)
}

func freeReleasesQualifier(t *suite.T) {
	a, old := stage.Listening(t)
	t.Must(old.Close())
	stage.Settle(a)
	arrives(a, fixture.Get(tryListen(a, old.Target.Qualifier, dapl.PSPConsumer))(t))
	old.Requests.Empty("a request on the old dispatcher")
}

func freeThenListenAtOnce(t *suite.T) {
	a, listener := stage.Listening(t)
	stage.ListensAfter(a, listener.Target.Qualifier, listener.Close)
}

// outlived returns a connection whose service point has been freed.
func outlived(t *suite.T) *stage.Pending {
	p := stage.Request(fixture.Open(t), nil)
	p.Complete()
	t.Must(p.Listener.Close())
	return p
}

// endsCleanly proves and ends the connection, and expects a graceful close to succeed.
func endsCleanly(p *stage.Pending) {
	stage.WorksThenEnds(p.Client, p.Server)
	stage.CloseGracefully(p.Adapter)
}

func freeKeepsConnections(t *suite.T) {
	p := outlived(t)
	stage.Refused(p.Adapter, p.Listener.Target)
	p.Listener.Requests.Empty("a request")
	endsCleanly(p)
}

func freeKeepsRequests(t *suite.T) {
	p := stage.Request(fixture.Open(t), stage.PrivateData(8))
	t.Must(p.Listener.Close())
	stage.Carries(t, stage.PrivateData(8), fixture.Get(p.CR.Query())(t).PrivateData)
	p.Complete()
	endsCleanly(p)
}

func freeThenReject(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	t.Must(p.Listener.Close())
	stage.Reject(p.CR, p.Client)
	stage.CloseGracefully(p.Adapter)
}

func freeThenClose(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	t.Must(p.Listener.Close())
	stage.Reject(p.CR, p.Client)
	stage.CloseAtOnce(p.Adapter)
}

func freeRefusalEvent(t *suite.T) {
	p := outlived(t)
	late := p.Adapter.Endpoint()
	late.Dial(p.Listener.Target, nil)
	suite.Equal(t, "event", dapl.EventNonPeerRejected, late.Conn.Next().Number)
	late.InState("the state", dapl.StateDisconnected)
	endsCleanly(p)
}

func freeAndListenConnected(t *suite.T) {
	p := outlived(t)
	again := fixture.Get(tryListen(p.Adapter, p.Listener.Target.Qualifier, dapl.PSPConsumer))(t)
	reports(p.Adapter, again)
	stage.WorksThenEnds(p.Client, p.Server)
	arrives(p.Adapter, again)
}
