// Package cr holds the cases of connection requests, and of the answers to them.
package cr

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_cr_query")
	suite.Register(
		suite.Case{Name: "cr/arrival", Basis: suite.Header("dat.h"), Run: arrival, Ranks: 2,
			Rule: "A request's event names the service point, its address and its qualifier; " +
				"a query names the requester's address."},
		suite.Case{Name: "cr/query-port-qualifier", Basis: suite.Manual("dat_ep_connect"), Run: queryPortQualifier,
			Rule: "The port qualifier that a client is bound to is the one that its request and its peer report."},
		suite.Case{Name: "cr/query-several", Basis: basis, Run: querySeveral,
			Rule: "Each pending request keeps its own private data, however often it is queried and whatever " +
				"happens to the others."},
		suite.Case{Name: "cr/handoff", Basis: suite.Manual("dat_cr_handoff"), Run: handoff,
			Rule: "A request that is handed off arrives at the other service point; if the call is unsupported, " +
				"it stays where it is."},
		suite.Case{Name: "cr/handoff-nowhere", Basis: suite.Manual("dat_cr_handoff"), Run: handoffNowhere,
			Rule: "A request cannot be handed to a qualifier without a service point, and stays where it is."},
	)
}

func arrival(t *suite.T) {
	a := fixture.Open(t)
	peer := fixture.Swap(t, "address", a.Address)
	listener, target := a.ListenAcross()
	if listener == nil {
		client := a.Endpoint()
		client.Dial(target, stage.PrivateData(a.Provider.MaxPrivateDataSize))
		client.Expect(dapl.EventPeerRejected)
		return
	}
	request := listener.Requests.Expect(dapl.EventRequest).Request
	fixture.Same(t, "sp_handle", listener.Handle(), request.ServicePoint)
	fixture.Same(t, "conn_qual", target.Qualifier, request.Qualifier)
	stage.SameNode(t, "local_ia_address_ptr", a.Address, request.LocalAddress)
	suite.Equal(t, "truncate_flag", false, request.Truncated)
	param := fixture.Get(request.CR.Query())(t)
	stage.SameNode(t, "remote_ia_address_ptr", peer, param.RemoteAddress)
	fixture.Same(t, "local_ep_handle", 0, param.LocalEP)
	t.ErrorIs("a NULL result", dapl.Misuse{}.QueryIntoNull(request.CR), dapl.ErrInvalidParameter)
	t.Must(request.CR.Reject(nil))
}

func queryPortQualifier(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	requested := fixture.Get(p.CR.Query())(t).RemoteQualifier
	p.Complete()
	bound := fixture.Get(p.Client.Query())(t).LocalQualifier
	if requested == 0 && (bound != 0 ||
		t.Provider.Kind == harness.CMA) { // cma's qualifiers are ports, of which 0 is none.
		suite.Equal(t, "the request's remote_port_qual", "the client's port", "0")
	} else {
		fixture.Same(t, "the request's remote_port_qual", bound, requested)
	}
	fixture.Same(t, "the server's remote_port_qual", bound, fixture.Get(p.Server.Query())(t).RemoteQualifier)
}

func querySeveral(t *suite.T) {
	a, listener := stage.Listening(t)
	data := func(i int) []byte { return stage.PrivateData(a.Provider.MaxPrivateDataSize - i) }
	var clients []*fixture.Endpoint
	var requests []*dapl.CR
	for i := range 4 {
		clients = append(clients, a.Endpoint())
		requests = append(requests, stage.Ask(listener, clients[i], data(i)))
	}
	for answered := range requests {
		for i := answered; i < len(requests); i++ {
			stage.Carries(t, data(i), fixture.Get(requests[i].Query())(t).PrivateData)
		}
		if answered%2 == 0 {
			stage.Reject(requests[answered], clients[answered])
		} else {
			stage.Accept(requests[answered], clients[answered], a.Endpoint())
		}
	}
}

func handoff(t *suite.T) {
	p := stage.Request(fixture.Open(t), stage.PrivateData(8))
	other := p.Adapter.Listen()
	if err := p.CR.Handoff(other.Target.Qualifier); p.Adapter.Supports(offer.Handoff, err) {
		request := other.Requests.Expect(dapl.EventRequest).Request
		fixture.Same(t, "conn_qual", other.Target.Qualifier, request.Qualifier)
		p.CR = request.CR
	}
	stage.Carries(t, stage.PrivateData(8), fixture.Get(p.CR.Query())(t).PrivateData)
	p.Complete()
	other.Requests.Empty("a further request")
}

func handoffNowhere(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	t.ErrorIs("the handoff", p.CR.Handoff(t.Qualifier()), p.Adapter.Refusals(offer.Handoff, dapl.ErrInvalidParameter)...)
	p.Complete()
}
