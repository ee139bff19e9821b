package psp

import (
	"errors"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_psp_create")
	suite.Register(
		suite.Case{Name: "psp/provider-flag-announced", Basis: basis, Run: providerFlagAnnounced,
			Rule: "DAT_PSP_PROVIDER_FLAG is refused as unsupported exactly if the provider says that it " +
				"never creates endpoints."},
		suite.Case{Name: "psp/provider-endpoint", Basis: basis, Run: providerEndpoint,
			Rule: "A request then comes with a tentative endpoint that has no zone or dispatchers, " +
				"and refuses what needs another state."},
		suite.Case{Name: "psp/provider-endpoint-accept", Basis: basis, Run: providerEndpointAccept,
			Rule: "The provider's endpoint can be given a zone and dispatchers, and accepted."},
		suite.Case{Name: "psp/provider-endpoint-reject", Basis: suite.Manual("dat_cr_reject"), Run: providerEndpointReject,
			Rule: "A reject gives the provider's endpoint back."},
	)
}

func providerFlagAnnounced(t *suite.T) {
	a := fixture.Open(t)
	_, err := tryListen(a, t.Qualifier(), dapl.PSPProvider)
	if a.Provider.EPCreator == dapl.CreatesEPNever {
		t.ErrorIs("the flag", err, dapl.ErrModelNotSupported)
	} else {
		t.NoError("the flag", err)
	}
}

// supplied returns a request to a service point that supplies endpoints, with that endpoint.
func supplied(a *fixture.Adapter) (client *fixture.Endpoint, cr *dapl.CR, ep *dapl.EP) {
	t := a.T
	listener, err := tryListen(a, t.Qualifier(), dapl.PSPProvider)
	if errors.Is(err, dapl.ErrModelNotSupported) && a.Provider.EPCreator == dapl.CreatesEPNever &&
		!a.Offered().Owes(offer.SuppliesEP) {
		t.Skipf("the provider never creates endpoints")
	}
	t.Must(err)
	suite.Equal(t, "psp_flags", dapl.PSPProvider, fixture.Get(listener.Query())(t).Flags)
	anywhere := stage.Owned(a.IA.CreatePSPAny(listener.Requests.EVD, dapl.PSPProvider))(a)
	suite.Equal(t, "psp_flags of any qualifier", dapl.PSPProvider, fixture.Get(anywhere.Query())(t).Flags)
	t.Must(anywhere.Close())
	client = a.Endpoint()
	cr = stage.Ask(listener, client, nil)
	handle := fixture.Get(cr.Query())(t).LocalEP
	suite.Require(t, "the request has an endpoint", true, handle != 0)
	return client, cr, dapl.As[dapl.EP](handle)
}

func providerEndpoint(t *suite.T) {
	a := fixture.Open(t)
	client, cr, ep := supplied(a)
	param := fixture.Get(ep.Query())(t)
	fixture.Same(t, "ia_handle", a.IA.Handle(), param.IA)
	stage.SameNode(t, "local_ia_address_ptr", a.Address, param.LocalAddress)
	fixture.Same(t, "zone and dispatchers", [4]dapl.Handle{},
		[4]dapl.Handle{param.PZ, param.RecvEVD, param.RequestEVD, param.ConnectEVD})
	t.ErrorIs("accept with another", cr.Accept(a.Endpoint().EP, nil), dapl.ErrInvalidHandle, dapl.ErrInvalidParameter)
	stage.RefusedFor(t, "reset", ep.Reset(), dapl.StateTentativeConnectionPending)
	t.ErrorIs("disconnect", ep.Disconnect(dapl.Abrupt), dapl.ErrInvalidState)
	t.ErrorIs("free", ep.Close(), dapl.ErrInvalidState)
	suite.Equal(t, "the state", dapl.StateTentativeConnectionPending, fixture.Get(ep.Status())(t).State)
	stage.NoMoreEvents(client)
	stage.CloseAtOnce(a)
}

func providerEndpointAccept(t *suite.T) {
	a := fixture.Open(t)
	client, cr, ep := supplied(a)
	server := a.Endpoint() // For its dispatchers.
	server.EP = ep
	t.Step("modify")
	t.Must(ep.Modify(dapl.EPFieldPZ|dapl.EPFieldRecvEVD|dapl.EPFieldRequestEVD|dapl.EPFieldConnectEVD, dapl.EPParam{
		PZ: a.PZ.Handle(), RecvEVD: server.Recv.Handle(), RequestEVD: server.Request.Handle(),
		ConnectEVD: server.Conn.Handle(),
	}))
	t.Step("accept")
	if t.NoError("", cr.Accept(nil, nil)) {
		stage.Established(client, server)
		stage.WorksThenEnds(client, server)
		t.Must(ep.Close())
		return
	}
	server.InState("the state after the refusal", dapl.StateTentativeConnectionPending)
	t.ErrorIs("freeing its dispatcher", server.Conn.Close(), dapl.ErrInvalidState)
	stage.NoMoreEvents(client, server)
	stage.CloseAtOnce(a)
}

func providerEndpointReject(t *suite.T) {
	a := fixture.Open(t)
	client, cr, _ := supplied(a)
	t.Step("reject")
	stage.Promptly(t, "dat_cr_reject", func() error { return cr.Reject(nil) })
	client.Expect(dapl.EventPeerRejected)
	stage.CloseGracefully(a)
}
