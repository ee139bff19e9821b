package ep

import (
	"fmt"
	"strings"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_query")
	suite.Register(
		suite.Case{Name: "ep/query-new", Basis: basis, Run: queryNew,
			Rule: "A new endpoint is unconnected, and reports the adapter, zone, " +
				"dispatchers and attributes that it was made with."},
		suite.Case{Name: "ep/query-one-field", Basis: basis, Run: queryOneField,
			Rule: "Each bit of the mask alone yields its field."},
		suite.Case{Name: "ep/query-each-state", Basis: basis, Run: queryEachState,
			Rule: "In every state, a query reports that state and the endpoint's handles, and disturbs nothing."},
		suite.Case{Name: "ep/query-addresses", Basis: basis, Run: queryAddresses, Ranks: 2,
			Rule: "A connected endpoint reports its own address and its peer's, " +
				"and the active side the qualifier that it asked for."},
		suite.Case{Name: "ep/query-pending-address", Basis: basis, Run: queryPendingAddress,
			Rule: "The remote address and qualifier are valid while a connect is pending."},
		suite.Case{Name: "ep/query-null", Basis: suite.Robustness, Run: queryNull,
			Rule: "A query without room for its result is an invalid parameter."},
	)
}

// distinct gives each attribute a value of its own, so that a mix-up shows.
func distinct(s *fixture.EndpointSpec) {
	s.Attr.MaxMessageSize, s.Attr.MaxRDMASize = 0x12345, 0x23456
	s.Attr.MaxRecvDTOs, s.Attr.MaxRequestDTOs = 17, 23
	s.Attr.MaxRecvIOV, s.Attr.MaxRequestIOV = min(s.Attr.MaxRecvIOV, 2), min(s.Attr.MaxRequestIOV, 3)
	s.Attr.MaxRDMAReadIn, s.Attr.MaxRDMAReadOut = min(s.Attr.MaxRDMAReadIn, 4), min(s.Attr.MaxRDMAReadOut, 1)
	s.Attr.MaxRDMAReadIOV, s.Attr.MaxRDMAWriteIOV = min(s.Attr.MaxRDMAReadIOV, 1), s.Attr.MaxRequestIOV
}

type field struct {
	name string
	bit  dapl.EPField
	of   func(dapl.EPParam) uint64
}

// check keeps the value in the signature, unless it is a handle.
func (f field) check(t *suite.T, want, got dapl.EPParam) {
	if strings.HasSuffix(f.name, "_handle") {
		fixture.Same(t, f.name, f.of(want), f.of(got))
	} else {
		suite.Equal(t, f.name, fmt.Sprintf("%#x", f.of(want)), fmt.Sprintf("%#x", f.of(got)))
	}
}

// fields are those that hold what the consumer supplied.
var fields = []field{
	{"ia_handle", dapl.EPFieldIA, func(p dapl.EPParam) uint64 { return uint64(p.IA) }},
	{"ep_state", dapl.EPFieldEPState, func(p dapl.EPParam) uint64 { return uint64(p.State) }},
	{"pz_handle", dapl.EPFieldPZ, func(p dapl.EPParam) uint64 { return uint64(p.PZ) }},
	{"recv_evd_handle", dapl.EPFieldRecvEVD, func(p dapl.EPParam) uint64 { return uint64(p.RecvEVD) }},
	{"request_evd_handle", dapl.EPFieldRequestEVD, func(p dapl.EPParam) uint64 { return uint64(p.RequestEVD) }},
	{"connect_evd_handle", dapl.EPFieldConnectEVD, func(p dapl.EPParam) uint64 { return uint64(p.ConnectEVD) }},
	{"srq_handle", dapl.EPFieldSRQ, func(p dapl.EPParam) uint64 { return uint64(p.SRQ) }},
	{"service_type", dapl.EPFieldServiceType, func(p dapl.EPParam) uint64 { return uint64(p.Attr.Service) }},
	{"max_message_size", dapl.EPFieldMaxMessageSize, func(p dapl.EPParam) uint64 { return uint64(p.Attr.MaxMessageSize) }},
	{"max_rdma_size", dapl.EPFieldMaxRDMASize, func(p dapl.EPParam) uint64 { return uint64(p.Attr.MaxRDMASize) }},
	{"qos", dapl.EPFieldQoS, func(p dapl.EPParam) uint64 { return uint64(p.Attr.QoS) }},
	{"recv_completion_flags", dapl.EPFieldRecvCompletionFlags,
		func(p dapl.EPParam) uint64 { return uint64(p.Attr.RecvCompletionFlags) }},
	{"request_completion_flags", dapl.EPFieldRequestCompletionFlags,
		func(p dapl.EPParam) uint64 { return uint64(p.Attr.RequestCompletionFlags) }},
	{"max_recv_dtos", dapl.EPFieldMaxRecvDTOs, func(p dapl.EPParam) uint64 { return uint64(p.Attr.MaxRecvDTOs) }},
	{"max_request_dtos", dapl.EPFieldMaxRequestDTOs, func(p dapl.EPParam) uint64 { return uint64(p.Attr.MaxRequestDTOs) }},
	{"max_recv_iov", dapl.EPFieldMaxRecvIOV, func(p dapl.EPParam) uint64 { return uint64(p.Attr.MaxRecvIOV) }},
	{"max_request_iov", dapl.EPFieldMaxRequestIOV, func(p dapl.EPParam) uint64 { return uint64(p.Attr.MaxRequestIOV) }},
	{"max_rdma_read_in", dapl.EPFieldMaxRDMAReadIn, func(p dapl.EPParam) uint64 { return uint64(p.Attr.MaxRDMAReadIn) }},
	{"max_rdma_read_out", dapl.EPFieldMaxRDMAReadOut,
		func(p dapl.EPParam) uint64 { return uint64(p.Attr.MaxRDMAReadOut) }},
	{"max_rdma_read_iov", dapl.EPFieldMaxRDMAReadIOV,
		func(p dapl.EPParam) uint64 { return uint64(p.Attr.MaxRDMAReadIOV) }},
	{"max_rdma_write_iov", dapl.EPFieldMaxRDMAWriteIOV,
		func(p dapl.EPParam) uint64 { return uint64(p.Attr.MaxRDMAWriteIOV) }},
}

// asMade is what a query must report of an endpoint in the adapter's zone.
func asMade(e *fixture.Endpoint, state dapl.EPState) dapl.EPParam {
	return dapl.EPParam{
		IA: e.Adapter.IA.Handle(), State: state, PZ: e.Adapter.PZ.Handle(), Attr: e.Attr,
		RecvEVD: e.Recv.Handle(), RequestEVD: e.Request.Handle(), ConnectEVD: e.Conn.Handle(),
	}
}

func reports(e *fixture.Endpoint, want dapl.EPParam) {
	t := e.Adapter.T
	got := fixture.Get(e.Query())(t)
	for _, f := range fields {
		f.check(t, want, got)
	}
	stage.SameNode(t, "local_ia_address_ptr", e.Adapter.AddressOf(e), got.LocalAddress)
}

func queryNew(t *suite.T) {
	a := fixture.Open(t)
	zone := a.Zone()
	e := a.Endpoint(distinct, fixture.WithZone(zone), func(s *fixture.EndpointSpec) {
		s.Attr.RecvCompletionFlags, s.Attr.RequestCompletionFlags = dapl.CompletionSolicitedWait, dapl.CompletionUnsignalled
	})
	want := asMade(e, dapl.StateUnconnected)
	want.PZ = zone.Handle()
	reports(e, want)
}

func queryOneField(t *suite.T) {
	e := fixture.Open(t).Endpoint(distinct)
	want := asMade(e, dapl.StateUnconnected)
	for _, f := range fields {
		f.check(t, want, fixture.Get(e.QueryMask(f.bit))(t))
	}
	stage.Join(e.Adapter.Listen(), e.Adapter.Endpoint(), e)
	stage.SameNode(t, "remote_ia_address_ptr", e.Adapter.Address,
		fixture.Get(e.QueryMask(dapl.EPFieldRemoteIAAddress))(t).RemoteAddress)
}

func queryEachState(t *suite.T) {
	stage.InEach(fixture.Open(t), stage.States(), func(e *fixture.Endpoint, state dapl.EPState) {
		reports(e, asMade(e, state))
	})
}

func queryAddresses(t *suite.T) {
	a := fixture.Open(t)
	e := a.Endpoint()
	listener, target := a.ListenAcross()
	if listener != nil {
		listener.Accept(e)
	} else {
		e.Dial(target, nil)
		e.Expect(dapl.EventEstablished)
		fixture.Same(t, "remote_port_qual", target.Qualifier, fixture.Get(e.Query())(t).RemoteQualifier)
	}
	param := fixture.Get(e.Query())(t)
	stage.SameNode(t, "local_ia_address_ptr", a.Address, param.LocalAddress)
	stage.SameNode(t, "remote_ia_address_ptr", fixture.Swap(t, "address", a.Address), param.RemoteAddress)
	stage.DisconnectAcross(e)
}

func queryPendingAddress(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	param := fixture.Get(p.Client.Query())(t)
	stage.SameNode(t, "remote_ia_address_ptr", p.Adapter.AddressOf(p.Listener), param.RemoteAddress)
	fixture.Same(t, "remote_port_qual", p.Listener.Target.Qualifier, param.RemoteQualifier)
	p.Complete()
}

func queryNull(t *suite.T) {
	t.ErrorIs("the query", dapl.Misuse{}.QueryIntoNull(fixture.Open(t).Endpoint().EP), dapl.ErrInvalidParameter)
}
