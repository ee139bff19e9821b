// Package psp holds the cases of public service points.
package psp

import (
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis, anyBasis := suite.Manual("dat_psp_create"), suite.Manual("dat_psp_create_any")
	suite.Register(
		suite.Case{Name: "psp/query", Basis: suite.Manual("dat_psp_query"), Run: query,
			Rule: "A service point reports the adapter, qualifier, dispatcher and flags that it was made with."},
		suite.Case{Name: "psp/persistent", Basis: basis, Run: persistent,
			Rule: "A service point keeps listening after an accept, a reject and a disconnect."},
		suite.Case{Name: "psp/invalid-arguments", Basis: basis, Run: invalidArguments,
			Rule: "Unknown flags, and a dispatcher that takes no requests, are refused and leave the qualifier free."},
		suite.Case{Name: "psp/any", Basis: anyBasis, Run: createAny,
			Rule: "The qualifier that the provider chooses is unprivileged, in use from then on, " +
				"and the one that is listened on."},
		suite.Case{Name: "psp/any-unused", Basis: anyBasis, Run: createAnyUnused,
			Rule: "The provider chooses only qualifiers that are not in use."},
		suite.Case{Name: "psp/any-invalid-arguments", Basis: anyBasis, Run: createAnyInvalid,
			Rule: "Unknown flags, and a dispatcher that takes no requests, are refused."},
		suite.Case{Name: "psp/backlog", Basis: basis, Run: backlog,
			Rule: "As many requests as its dispatcher holds can wait at a service point, and be accepted in any order."},
		suite.Case{Name: "psp/backlog-overflow", Basis: basis, Run: backlogOverflow,
			Rule: "Requests beyond the dispatcher's length are refused, those within it are unharmed, " +
				"and the service point goes on."},
	)
}

func reports(a *fixture.Adapter, l *fixture.Listener) {
	param := fixture.Get(l.Query())(a.T)
	fixture.Same(a.T, "ia_handle", a.IA.Handle(), param.IA)
	fixture.Same(a.T, "conn_qual", l.Target.Qualifier, param.Qualifier)
	fixture.Same(a.T, "evd_handle", l.Requests.Handle(), param.EVD)
	suite.Equal(a.T, "psp_flags", dapl.PSPConsumer, param.Flags)
}

// arrives fails the case unless a request to the listener's qualifier is reported as its own.
func arrives(a *fixture.Adapter, l *fixture.Listener) {
	client, server := a.Endpoint(), a.Endpoint()
	client.Dial(l.Target, nil)
	request := l.Requests.Expect(dapl.EventRequest).Request
	fixture.Same(a.T, "the event's sp_handle", l.Handle(), request.ServicePoint)
	fixture.Same(a.T, "the event's conn_qual", l.Target.Qualifier, request.Qualifier)
	stage.Accept(request.CR, client, server)
}

// tryListen is Adapter.ListenOn for a creation that may fail.
func tryListen(a *fixture.Adapter, qualifier uint64, flags dapl.PSPFlags) (*fixture.Listener, error) {
	requests := a.Queue(8, dapl.StreamCR)
	psp, err := a.IA.CreatePSP(qualifier, requests.EVD, flags)
	if err != nil {
		return nil, err
	}
	return adopt(a, psp, requests), nil
}

func adopt(a *fixture.Adapter, psp *dapl.PSP, requests *fixture.Queue) *fixture.Listener {
	a.Own(psp)
	return &fixture.Listener{PSP: psp, Requests: requests,
		Target: fixture.Target{Address: a.Address, Qualifier: psp.Qualifier()}}
}

func listenOnAny(a *fixture.Adapter) *fixture.Listener {
	requests := a.Queue(8, dapl.StreamCR)
	return adopt(a, fixture.Get(a.IA.CreatePSPAny(requests.EVD, dapl.PSPConsumer))(a.T), requests)
}

func query(t *suite.T) {
	a := fixture.Open(t)
	first, second := a.Listen(), a.Listen()
	reports(a, first)
	reports(a, second)
	t.ErrorIs("a NULL result", dapl.Misuse{}.QueryIntoNull(first.PSP), dapl.ErrInvalidParameter)
}

func persistent(t *suite.T) {
	a, listener := stage.Listening(t)
	for range 3 {
		client, server, unwanted := a.Endpoint(), a.Endpoint(), a.Endpoint()
		stage.Join(listener, client, server)
		stage.Reject(stage.Ask(listener, unwanted, nil), unwanted)
		stage.WorksThenEnds(client, server)
	}
	reports(a, listener)
	listener.Requests.Empty("a further request")
	stage.CloseGracefully(a)
}

func invalidArguments(t *suite.T) {
	a, qualifier := fixture.Open(t), t.Qualifier()
	refusesInvalid(a, func(evd *dapl.EVD, flags dapl.PSPFlags) (*dapl.PSP, error) {
		return a.IA.CreatePSP(qualifier, evd, flags)
	})
	arrives(a, fixture.Get(tryListen(a, qualifier, dapl.PSPConsumer))(t))
}

func createAnyInvalid(t *suite.T) {
	a := fixture.Open(t)
	refusesInvalid(a, a.IA.CreatePSPAny)
	stage.CloseGracefully(a)
}

func refusesInvalid(a *fixture.Adapter, create func(*dapl.EVD, dapl.PSPFlags) (*dapl.PSP, error)) {
	requests := a.Queue(8, dapl.StreamCR)
	for _, flags := range []dapl.PSPFlags{2, 0x100, 1 << 30} {
		a.T.ErrorIs("psp_flags", fixture.Err(create(requests.EVD, flags)), dapl.ErrInvalidParameter)
	}
	a.T.ErrorIs("evd_handle", fixture.Err(create(a.Queue(8, dapl.StreamConnection).EVD, dapl.PSPConsumer)),
		dapl.ErrInvalidHandle)
	a.T.NoError("freeing the dispatcher", requests.Close())
}

func createAny(t *suite.T) {
	const firstUnprivileged = 1024
	a := fixture.Open(t)
	listener := listenOnAny(a)
	stage.AtLeast(t, "conn_qual", firstUnprivileged, listener.Target.Qualifier)
	reports(a, listener)
	// This comes first: a qualifier that is not the one listened on may be some other program's.
	if t.ErrorIs("a second listener", fixture.Err(tryListen(a, listener.Target.Qualifier, dapl.PSPConsumer)),
		dapl.ErrConnQualInUse) {
		arrives(a, listener)
	}
}

func createAnyUnused(t *suite.T) {
	a := fixture.Open(t)
	first := listenOnAny(a)
	taken := map[uint64]bool{first.Target.Qualifier: true}
	// Take what a provider that counts upwards would choose next, unless another program has it.
	next := first.Target.Qualifier + 1
	if _, err := tryListen(a, next, dapl.PSPConsumer); err == nil {
		taken[next] = true
	} else {
		t.ErrorIs("the next qualifier", err, dapl.ErrConnQualInUse)
	}
	for range 3 {
		listener := listenOnAny(a)
		if taken[listener.Target.Qualifier] {
			t.Fatalf("conn_qual", "%d is in use", listener.Target.Qualifier)
		}
		taken[listener.Target.Qualifier] = true
		reports(a, listener)
	}
}

// fill has n clients ask, and returns when all requests have met the service point.
func fill(a *fixture.Adapter, l *fixture.Listener, n int) []*fixture.Endpoint {
	clients := make([]*fixture.Endpoint, n)
	for i := range clients {
		clients[i] = a.Endpoint()
		clients[i].Dial(l.Target, []byte{byte(i)})
	}
	stage.Settle(a)
	return clients
}

// drain accepts n requests of fill's clients, the last first.
func drain(a *fixture.Adapter, l *fixture.Listener, clients []*fixture.Endpoint, n int) {
	requests := make([]*dapl.CR, n)
	for i := range requests {
		requests[i] = l.Request()
	}
	for _, cr := range slices.Backward(requests) {
		data := fixture.Get(cr.Query())(a.T).PrivateData
		if len(data) == 0 || int(data[0]) >= len(clients) {
			a.T.Fatalf("a request's private data", "% x names no client", data)
		}
		server := a.Endpoint()
		stage.Accept(cr, clients[data[0]], server)
		fixture.Ping(clients[data[0]], server)
	}
}

func backlog(t *suite.T) {
	const length = 8
	a := fixture.Open(t)
	listener := a.ListenOn(t.Qualifier(), a.Queue(length, dapl.StreamCR))
	drain(a, listener, fill(a, listener, length), length)
}

func backlogOverflow(t *suite.T) {
	t.Leaves(dapl.EventAsyncEVDOverflow)
	a := fixture.Open(t)
	listener := a.ListenOn(t.Qualifier(), a.Queue(2, dapl.StreamCR))
	length := fixture.Get(listener.Requests.Query())(t).Length
	clients := fill(a, listener, length)
	t.Step("overflow")
	for range 3 {
		stage.Refused(a, listener.Target)
	}
	stage.Settle(a)
	t.Step("afterwards")
	drain(a, listener, clients, length)
	stage.Serves(a, listener)
}
