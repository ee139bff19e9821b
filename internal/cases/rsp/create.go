// Package rsp holds the cases of reserved service points.
package rsp

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_rsp_create")
	suite.Register(
		suite.Case{Name: "rsp/query", Basis: suite.Manual("dat_rsp_query"), Run: query,
			Rule: "A service point reports the adapter, all 64 bits of the qualifier, " +
				"the dispatcher and the endpoint that it was made with."},
		suite.Case{Name: "rsp/accept", Basis: basis, Run: accept,
			Rule: "The endpoint goes from reserved through passive to connected; the request names it, " +
				"its service point and its qualifier."},
		suite.Case{Name: "rsp/accept-other-endpoint", Basis: basis, Run: acceptOtherEndpoint,
			Rule: "Only the reserved endpoint can accept the request."},
		suite.Case{Name: "rsp/one-request", Basis: basis, Run: oneRequest,
			Rule: "After its first request, a reserved service point refuses all others."},
		suite.Case{Name: "rsp/reject", Basis: basis, Run: reject,
			Rule: "A reject makes the reserved endpoint unconnected, and the client is told."},
		suite.Case{Name: "rsp/reject-refused", Basis: basis, Run: rejectRefused, Only: stage.OnlyUnpadded(),
			Rule: "A reject that is refused leaves the reserved endpoint pending, and the request can be accepted."},
		suite.Case{Name: "rsp/reject-then-free", Basis: basis, Run: rejectThenFree,
			Rule: "After a reject, the reserved endpoint can be freed."},
		suite.Case{Name: "rsp/wrong-state", Basis: basis, Run: wrongState,
			Rule: "Only an unconnected endpoint can be reserved."},
		suite.Case{Name: "rsp/wrong-stream", Basis: basis, Run: wrongStream,
			Rule: "A dispatcher that takes no requests is refused, and the endpoint stays unconnected."},
		suite.Case{Name: "rsp/qualifier-public", Basis: basis, Run: qualifierPublic,
			Rule: "A qualifier that a public service point has is in use, and the endpoint stays unconnected."},
		suite.Case{Name: "rsp/qualifier-reserved", Basis: basis, Run: qualifierReserved,
			Rule: "A qualifier that another reserved service point has is in use."},
	)
}

// wide has bits in every part of a qualifier above the port.
const wide = 0xfedc_ba98_7654_0000

func query(t *suite.T) {
	a := fixture.Open(t)
	for _, r := range []*stage.Reservation{stage.Reserve(a), stage.ReserveOn(a, stage.WideQualifier(t, wide, 0))} {
		param := fixture.Get(r.Query())(t)
		fixture.Same(t, "ia_handle", a.IA.Handle(), param.IA)
		fixture.Same(t, "conn_qual", r.Target.Qualifier, param.Qualifier)
		fixture.Same(t, "evd_handle", r.Requests.Handle(), param.EVD)
		fixture.Same(t, "ep_handle", r.Server.Handle(), param.EP)
		t.ErrorIs("a NULL result", dapl.Misuse{}.QueryIntoNull(r.RSP), dapl.ErrInvalidParameter)
	}
}

func accept(t *suite.T) {
	a := fixture.Open(t)
	r := stage.ReserveOn(a, stage.WideQualifier(t, wide, 0))
	r.Server.InState("the state before the request", dapl.StateReserved)
	r.Ask()
	r.Server.InState("the state after the request", dapl.StatePassiveConnectionPending)
	fixture.Same(t, "sp_handle", r.Handle(), r.Request.ServicePoint)
	fixture.Same(t, "conn_qual", r.Target.Qualifier, r.Request.Qualifier)
	stage.SameNode(t, "local_ia_address_ptr", a.AddressOf(r.RSP), r.Request.LocalAddress)
	fixture.Same(t, "local_ep_handle", r.Server.Handle(), fixture.Get(r.Request.CR.Query())(t).LocalEP)
	r.Complete()
	r.Server.InState("the state after the accept", dapl.StateConnected)
	fixture.Disconnect(r.Server, r.Client, dapl.Graceful)
	stage.CloseGracefully(a)
}

func acceptOtherEndpoint(t *suite.T) {
	a := fixture.Open(t)
	r, other := stage.Reserve(a).Ask(), a.Endpoint()
	t.ErrorIs("the accept", r.Request.CR.Accept(other.EP, nil), dapl.ErrInvalidHandle, dapl.ErrInvalidParameter)
	other.InState("the other's state", dapl.StateUnconnected)
	r.Complete()
}

func oneRequest(t *suite.T) {
	a := fixture.Open(t)
	r := stage.Reserve(a).Ask()
	refuses := func(step string) {
		t.Step(step)
		stage.Refused(a, r.Target)
		r.Requests.Empty("a second request")
	}
	refuses("pending")
	r.Complete()
	refuses("connected")
	fixture.Disconnect(r.Client, r.Server, dapl.Graceful)
	refuses("disconnected")
}

func reject(t *suite.T) {
	r := stage.Reserve(fixture.Open(t)).Ask()
	stage.Reject(r.Request.CR, r.Client)
	r.Server.InState("the state", dapl.StateUnconnected)
	stage.NoMoreEvents(r.Server, r.Client)
	t.NoError("", r.Close())
	stage.CloseAtOnce(r.Server.Adapter)
}

func rejectRefused(t *suite.T) {
	r := stage.Reserve(fixture.Open(t)).Ask()
	t.ErrorIs("the reject", r.Request.CR.Reject(stage.PrivateData(200)), dapl.ErrInvalidParameter, dapl.ErrLengthError)
	r.Server.InState("the state", dapl.StatePassiveConnectionPending)
	r.Complete()
}

func rejectThenFree(t *suite.T) {
	a := fixture.Open(t)
	r := stage.Reserve(a).Ask()
	stage.Reject(r.Request.CR, r.Client)
	t.Must(r.Close())
	t.Step("free the endpoint")
	stage.Promptly(t, "dat_ep_free", r.Server.Close)
	stage.CloseGracefully(a)
}

func wrongState(t *suite.T) {
	a := fixture.Open(t)
	qualifier, requests := t.Qualifier(), a.Queue(8, dapl.StreamCR)
	stage.RefusedInEach(a, stage.States(dapl.StateUnconnected), func(e *fixture.Endpoint) error {
		return fixture.Err(a.IA.CreateRSP(qualifier, e.EP, requests.EVD))
	})
}

// refused fails the case unless the creation gives that error, and leaves the endpoint and the dispatcher free.
func refused(a *fixture.Adapter, qualifier uint64, streams dapl.EVDFlags, want error) bool {
	e, requests := a.Endpoint(), a.Queue(8, streams)
	_, err := a.IA.CreateRSP(qualifier, e.EP, requests.EVD)
	if err == nil {
		e.InState("the state after the success", dapl.StateReserved)
	}
	return a.T.ErrorIs("the creation", err, want) &&
		e.InState("the state", dapl.StateUnconnected) && a.T.NoError("freeing the dispatcher", requests.Close())
}

func wrongStream(t *suite.T) {
	refused(fixture.Open(t), t.Qualifier(), dapl.StreamConnection, dapl.ErrInvalidHandle)
}

func qualifierPublic(t *suite.T) {
	a, listener := stage.Listening(t)
	refused(a, listener.Target.Qualifier, dapl.StreamCR, dapl.ErrConnQualInUse)
	stage.Serves(a, listener)
}

func qualifierReserved(t *suite.T) {
	a := fixture.Open(t)
	first := stage.Reserve(a)
	if refused(a, first.Target.Qualifier, dapl.StreamCR, dapl.ErrConnQualInUse) {
		first.Ask().Complete()
		return
	}
	stage.CloseAtOnce(a)
}
