package ud

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	rig.RegisterUD(
		suite.Case{Name: "ud/undeliverable-request", Run: undeliverableRequest, Env: stage.PatientUCM(),
			Rule: "A request is refused if there is no memory for it, or its listener has been freed."},
		suite.Case{Name: "ud/reserved-point", Run: reservedPoint, Env: stage.PatientUCM(),
			Rule: "A reserved service point gives its datagram endpoint to the first request, and refuses the next."},
		suite.Case{Name: "ud/supplied-endpoint", Run: suppliedEndpoint, Env: stage.PatientUCM(),
			Rule: "A service point that supplies endpoints does so for a datagram request too."},
		suite.Case{Name: "ud/disconnect-spares-routes", Run: disconnectSparesRoutes,
			Rule: "A datagram endpoint has no connection to end, so it sends and receives as before after a disconnect."},
	)
}

var datagramRefusals = append(stage.Refusals(), dapl.EventUDReject, dapl.EventUDError)

func undeliverableRequest(t *suite.T) {
	a, listener := stage.Listening(t)
	first, second := a.Datagram(), a.Datagram()
	t.Step("no memory")
	// The allocations are the client's connection, the server's, and then the request.
	t.NeedsOneProcess("it counts the allocations of both ends together")
	disarm := fixture.Arm(t, ledger.Fault{Function: ledger.Alloc, Nth: 3})
	first.Dial(listener.Target, nil)
	first.Expect(datagramRefusals...)
	suite.Equal(t, "allocations that failed", 1, disarm().Fired)

	t.Step("a freed listener")
	client, server := a.Endpoint(), a.Endpoint()
	stage.Join(listener, client, server) // The connection keeps the provider listening.
	t.Must(listener.Close())
	second.Dial(listener.Target, nil)
	second.Expect(datagramRefusals...)
	listener.Requests.Empty("a request")
}

func reservedPoint(t *suite.T) {
	a := fixture.Open(t)
	first, second, passive := a.Datagram(), a.Datagram(), a.Datagram()
	requests, target := a.Queue(8, dapl.StreamCR), stage.UnusedTarget(a)
	stage.Owned(a.IA.CreateRSP(target.Qualifier, passive.EP, requests.EVD))(a)
	first.Dial(target, rig.Question)
	cr := requests.Expect(dapl.EventUDRequest).Request.CR
	fixture.Same(t, "local_ep_handle", passive.Handle(), fixture.Get(cr.Query())(t).LocalEP)
	fixture.Same(t, "remote_port_qual", fixture.Get(first.Query())(t).LocalQualifier,
		fixture.Get(cr.Query())(t).RemoteQualifier)
	passive.InState("ep_state", dapl.StatePassiveConnectionPending)
	second.Dial(target, nil)
	second.Expect(datagramRefusals...)
	t.Must(cr.Accept(nil, rig.Answer))
	// An endpoint has many resolutions under way, and the request's data is what tells them apart.
	stage.Carries(t, rig.Question, passive.Resolved().Event.Connection.PrivateData)
	first.Resolved().Reaches(passive)
}

func suppliedEndpoint(t *suite.T) {
	a := fixture.Open(t)
	requests, target := a.Queue(8, dapl.StreamCR), stage.UnusedTarget(a)
	psp, err := a.IA.CreatePSP(target.Qualifier, requests.EVD, dapl.PSPProvider)
	if !a.Supports(offer.SuppliesEP, err) {
		return
	}
	a.Own(psp)
	a.Datagram().Dial(target, nil)
	cr := requests.Expect(dapl.EventUDRequest).Request.CR
	param := fixture.Get(dapl.As[dapl.EP](fixture.Get(cr.Query())(t).LocalEP).Query())(t)
	fixture.Same(t, "ia_handle", a.IA.Handle(), param.IA)
	stage.SameNode(t, "local_ia_address_ptr", a.Address, param.LocalAddress)
	suite.Equal(t, "ep_state", dapl.StateTentativeConnectionPending, param.State)
	stage.CloseAtOnce(a)
}

func disconnectSparesRoutes(t *suite.T) {
	a := fixture.Open(t)
	active, passive := a.Datagram(), a.Datagram()
	forth, back := fixture.Resolve(active, passive)
	t.Must(active.Disconnect(dapl.Graceful))
	t.Must(passive.Disconnect(dapl.Abrupt))
	forth.Reaches(passive)
	back.Reaches(active)
}
