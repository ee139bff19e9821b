package ep

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_modify")
	suite.Register(
		suite.Case{Name: "ep/modify-selected-only", Basis: basis, Run: modifySelectedOnly,
			Rule: "The field that the mask selects takes its new value, and no other does."},
		suite.Case{Name: "ep/modify-rdma-attributes", Basis: basis, Run: modifyRDMAAttributes,
			Rule: "The largest RDMA size and the read depths can be changed before a connect."},
		suite.Case{Name: "ep/modify-then-connect", Basis: basis, Run: modifyThenConnect,
			Rule: "After a change of the connection dispatcher, the endpoint connects, reports there, " +
				"and has let go of the old one."},
		suite.Case{Name: "ep/modify-queues", Basis: basis, Run: modifyQueues, LeavesOpen: true,
			Rule: "After a change of depths and transfer dispatchers, the endpoint holds that many receives and reports there."},
		suite.Case{Name: "ep/modify-zone", Basis: basis, Run: modifyZone,
			Rule: "After a change of protection zone, the endpoint uses and holds the new one, and has let go of the old."},
		suite.Case{Name: "ep/modify-fixed-fields", Basis: basis, Run: modifyFixedFields,
			Rule: "The adapter, the state, the addresses and the port qualifiers cannot be changed."},
		suite.Case{Name: "ep/modify-invalid-values", Basis: basis, Run: modifyInvalidValues,
			Rule: "Values beyond the adapter's limits are invalid parameters, and change nothing."},
		suite.Case{Name: "ep/modify-too-late", Basis: basis, Run: modifyTooLate,
			Rule: "Once a connect has begun, the zone, the dispatchers and the attributes cannot be changed."},
		suite.Case{Name: "ep/modify-reserved", Basis: basis, Run: modifyReserved,
			Rule: "A reserved endpoint's attributes can be changed until it is accepted, but not its zone."},
	)
}

// modifyOne asks for one change, with other values in the fields that it does not select, and
// expects a query to show just that change.
func modifyOne(a *fixture.Adapter, c change) *fixture.Endpoint {
	a.T.Step(c.name)
	e := a.Endpoint(distinct)
	want := asMade(e, dapl.StateUnconnected)
	c.apply(&want.Attr)
	asked := asMade(a.Endpoint(), dapl.StateConnected)
	c.apply(&asked.Attr)
	if a.T.NoError("", e.Modify(c.field, asked)) {
		reports(e, want)
	}
	return e
}

func modifySelectedOnly(t *suite.T) {
	a := fixture.Open(t)
	var changed []*fixture.Endpoint
	for _, c := range []change{
		{"message size", dapl.EPFieldMaxMessageSize, func(a *dapl.EPAttr) { a.MaxMessageSize = 0x54321 }},
		{"receive flags", dapl.EPFieldRecvCompletionFlags,
			func(a *dapl.EPAttr) { a.RecvCompletionFlags = dapl.CompletionSolicitedWait }},
		{"request flags", dapl.EPFieldRequestCompletionFlags,
			func(a *dapl.EPAttr) { a.RequestCompletionFlags = dapl.CompletionUnsignalled }},
		{"write segments", dapl.EPFieldMaxRDMAWriteIOV, func(a *dapl.EPAttr) { a.MaxRDMAWriteIOV = 1 }},
	} {
		changed = append(changed, modifyOne(a, c))
	}
	discard(changed...)
}

func modifyRDMAAttributes(t *suite.T) {
	a := fixture.Open(t)
	discard(
		modifyOne(a, change{"RDMA size", dapl.EPFieldMaxRDMASize, func(a *dapl.EPAttr) { a.MaxRDMASize = 0x65432 }}),
		modifyOne(a, change{"reads in", dapl.EPFieldMaxRDMAReadIn, func(a *dapl.EPAttr) { a.MaxRDMAReadIn = 2 }}),
		modifyOne(a, change{"reads out", dapl.EPFieldMaxRDMAReadOut, func(a *dapl.EPAttr) { a.MaxRDMAReadOut = 2 }}),
	)
}

// modify stops the case unless the change succeeds. It returns false, and fails the case, if the
// endpoint has more queue pairs or identifiers than it had.
func modify(e *fixture.Endpoint, fields dapl.EPField, param dapl.EPParam) (sound bool) {
	t := e.Adapter.T
	t.Step("modify")
	before := fixture.Snapshot(t)
	t.Must(e.Modify(fields, param))
	growth := fixture.Snapshot(t).Since(before)
	sound = suite.Equal(t, "more queue pairs", 0, growth[harness.QP])
	if sound = suite.Equal(t, "more rdmacm ids", 0, growth[harness.CMID]) && sound; sound {
		// What is made anew replaces something. The case may not live to see its residue.
		fixture.NoGrowth(t, harness.Growth{harness.HeapBlocks: growth[harness.HeapBlocks]}, 1, "for a change")
	}
	return sound
}

// discard frees endpoints that were modified, which hangs if that has left them unsound.
func discard(endpoints ...*fixture.Endpoint) {
	for _, e := range endpoints {
		e.Adapter.T.Step("free")
		stage.Promptly(e.Adapter.T, "dat_ep_free", e.Close)
	}
}

func modifyThenConnect(t *suite.T) {
	a := fixture.Open(t)
	client := a.Endpoint()
	old := client.Conn
	client.Conn = a.Queue(8, dapl.StreamConnection)
	sound := modify(client, dapl.EPFieldConnectEVD, dapl.EPParam{ConnectEVD: client.Conn.Handle()})
	reports(client, asMade(client, dapl.StateUnconnected))
	t.NoError("freeing the old dispatcher", old.Close())
	t.ErrorIs("freeing the new dispatcher", client.Conn.Close(), dapl.ErrInvalidState)
	if !sound {
		discard(client)
		return
	}
	t.Step("use")
	stage.JoinAndPing(a.Listen(), client, a.Endpoint())
}

// openForGood opens an adapter that no clean-up closes. If an endpoint has a destroyed queue pair, what a
// clean-up would do depends on what has become of that memory.
func openForGood(t *suite.T) *fixture.Adapter {
	ia := fixture.Get(dapl.Open(t.Provider.Name))(t)
	attributes := fixture.Get(ia.Query())(t)
	a := &fixture.Adapter{T: t, IA: ia, Limits: attributes.IA, Provider: attributes.Provider,
		Address: attributes.IA.Address}
	a.PZ = a.Zone()
	return a
}

func modifyQueues(t *suite.T) {
	const depth = 16
	a := openForGood(t)
	for _, c := range []change{
		{"receive depth", dapl.EPFieldMaxRecvDTOs, func(a *dapl.EPAttr) { a.MaxRecvDTOs = 31 }},
		{"request depth", dapl.EPFieldMaxRequestDTOs, func(a *dapl.EPAttr) { a.MaxRequestDTOs = 37 }},
		{"receive segments", dapl.EPFieldMaxRecvIOV, func(a *dapl.EPAttr) { a.MaxRecvIOV = 1 }},
		{"request segments", dapl.EPFieldMaxRequestIOV, func(a *dapl.EPAttr) { a.MaxRequestIOV = 1 }},
	} {
		modifyOne(a, c)
	}
	server, client := a.Endpoint(fixture.WithDepth(1)), a.Endpoint(fixture.WithDepth(1))
	client.Recv, client.Request = a.Queue(depth, dapl.StreamDTO), a.Queue(depth, dapl.StreamDTO)
	client.Attr.MaxRecvDTOs = depth
	want := asMade(client, dapl.StateUnconnected)
	sound := modify(client, dapl.EPFieldRecvEVD|dapl.EPFieldRequestEVD|dapl.EPFieldMaxRecvDTOs, want)
	reports(client, want)
	stage.AtLeast(t, "the device's receive depth", depth, fixture.Snapshot(t).Requested.RC.RecvDepth)
	t.ErrorIs("freeing the new receive dispatcher", client.Recv.Close(), dapl.ErrInvalidState)
	t.ErrorIs("freeing the new request dispatcher", client.Request.Close(), dapl.ErrInvalidState)
	if !sound {
		discard(client)
		return
	}
	t.Step("use")
	receives := stage.PostReceives(client, depth)
	stage.Join(a.Listen(), client, server)
	fixture.Ping(client, server)
	stage.Delivers(server, client, receives)
	fixture.Disconnect(client, server, dapl.Graceful)
	a.Close()
	fixture.NoObjects(t, "left by the close")
}

func modifyZone(t *suite.T) {
	a := fixture.Open(t)
	old, next := a.Zone(), a.Zone()
	e := a.Endpoint(fixture.WithZone(old))
	want := asMade(e, dapl.StateUnconnected)
	want.PZ = next.Handle()
	sound := modify(e, dapl.EPFieldPZ, want)
	reports(e, want)
	t.ErrorIs("freeing the new zone", next.Close(), dapl.ErrInvalidState)
	if !sound {
		discard(e)
		return
	}
	t.Step("use")
	peer := a.Endpoint()
	stage.Join(a.Listen(), e, peer)
	// Too long to go inline, where no zone is checked.
	source := a.BufferWith(fixture.BufferSpec{Size: 4096, Privileges: dapl.PrivAll, PZ: next})
	t.Must(e.PostRDMAWrite(1, 0, peer.Buffer(4096).AllRemote(), source.All()))
	status := fixture.Meant(t, e.Request.Completion().DTO.Status)
	if !suite.Equal(t, "a write from the new zone", dapl.StatusSuccess, status) {
		e.Expect(dapl.EventBroken)
		stage.EndPeer(peer)
		stage.Free(e) // The old zone would be lost if its queue pair stayed.
	}
	t.Step("free the old zone")
	t.NoError("", old.Close())
}

func modifyFixedFields(t *suite.T) {
	e := fixture.Open(t).Endpoint()
	asked := asMade(e, dapl.StateConnected)
	asked.Attr.MaxMessageSize = 1
	for _, fixed := range []dapl.EPField{
		dapl.EPFieldIA, dapl.EPFieldEPState, dapl.EPFieldLocalIAAddress, dapl.EPFieldLocalPortQual,
		dapl.EPFieldRemoteIAAddress, dapl.EPFieldRemotePortQual,
	} {
		t.ErrorIs(fmt.Sprintf("mask %#x", uint64(fixed)), e.Modify(fixed|dapl.EPFieldMaxMessageSize, asked),
			dapl.ErrInvalidParameter)
	}
	t.ErrorIs("NULL parameters", dapl.Misuse{}.ModifyFromNull(e.EP), dapl.ErrInvalidParameter)
	reports(e, asMade(e, dapl.StateUnconnected))
}

func modifyInvalidValues(t *suite.T) {
	a := fixture.Open(t)
	client, server := a.Endpoint(), a.Endpoint()
	service := change{"service_type", dapl.EPFieldServiceType, func(a *dapl.EPAttr) { a.Service = 0x7fff }}
	for _, c := range append(invalidChanges(a.Limits), service) {
		asked := asMade(client, dapl.StateUnconnected)
		c.apply(&asked.Attr)
		t.ErrorIs(c.name, client.Modify(c.field, asked), dapl.ErrInvalidParameter)
	}
	reports(client, asMade(client, dapl.StateUnconnected))
	stage.JoinAndPing(a.Listen(), client, server)
}

func modifyTooLate(t *suite.T) {
	const changeable = dapl.EPFieldPZ | dapl.EPFieldRecvEVD | dapl.EPFieldRequestEVD | dapl.EPFieldConnectEVD |
		dapl.EPFieldServiceType | dapl.EPFieldMaxMessageSize | dapl.EPFieldMaxRDMASize | dapl.EPFieldQoS |
		dapl.EPFieldRecvCompletionFlags | dapl.EPFieldRequestCompletionFlags | dapl.EPFieldMaxRecvDTOs |
		dapl.EPFieldMaxRequestDTOs | dapl.EPFieldMaxRecvIOV | dapl.EPFieldMaxRequestIOV
	a := fixture.Open(t)
	asked := asMade(a.Endpoint(distinct), dapl.StateUnconnected)
	late := []dapl.EPState{dapl.StateActiveConnectionPending, dapl.StateConnected, dapl.StateDisconnected}
	stage.InEach(a, late, func(e *fixture.Endpoint, state dapl.EPState) {
		for _, f := range fields {
			if f.bit&changeable != 0 {
				t.ErrorIs(f.name, e.Modify(f.bit, asked), dapl.ErrInvalidState)
			}
		}
		reports(e, asMade(e, state))
	})
}

func modifyReserved(t *suite.T) {
	a := fixture.Open(t)
	try := func(e *fixture.Endpoint, state dapl.EPState) {
		t.Step(state.String())
		want := asMade(e, state)
		t.ErrorIs("pz_handle", e.Modify(dapl.EPFieldPZ, want), dapl.ErrInvalidState)
		want.Attr.MaxMessageSize = 0x54321
		if !t.NoError("", e.Modify(dapl.EPFieldMaxMessageSize, want)) {
			want = asMade(e, state)
		}
		reports(e, want)
	}
	reserved, asked := stage.Reserve(a), stage.Reserve(a).Ask()
	try(reserved.Server, dapl.StateReserved)
	try(asked.Server, dapl.StatePassiveConnectionPending)
	t.Step("use")
	asked.Complete()
	if t.Provider.Kind == harness.CMA { // Its use of a changed endpoint is for ep/modify-then-connect.
		t.Must(reserved.Close())
		discard(reserved.Server)
		return
	}
	reserved.Ask().Complete()
}
