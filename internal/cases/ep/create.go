// Package ep holds the cases of an endpoint's own functions.
package ep

import (
	"math"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_create")
	suite.Register(
		suite.Case{Name: "ep/create-reaches-device", Basis: basis, Run: createReachesDevice,
			Rule: "The queue pair has at least the depths and segment counts asked for, each in its own direction."},
		suite.Case{Name: "ep/create-smallest", Basis: basis, Run: createSmallest,
			Rule: "An endpoint with one transfer of one segment each way, and no reads, connects and works."},
		suite.Case{Name: "ep/create-default-attributes", Basis: basis, Run: createWithDefaults,
			Rule: "With NULL attributes, the provider fills in defaults, which stay as they were released."},
		suite.Case{Name: "ep/create-bare", Basis: basis, Run: createBare,
			Rule: "With NULL attributes and no dispatchers, an endpoint is created with defaults that the adapter supports."},
		suite.Case{Name: "ep/create-send-only", Basis: basis, Run: createSendOnly,
			Rule: "An endpoint without a receive dispatcher connects and sends."},
		suite.Case{Name: "ep/create-receive-only", Basis: basis, Run: createReceiveOnly,
			Rule: "An endpoint without a request dispatcher connects and receives."},
		suite.Case{Name: "ep/create-wrong-streams", Basis: basis, Run: createWithWrongStreams,
			Rule: "A dispatcher that does not take the stream that it is given for is refused."},
		suite.Case{Name: "ep/create-invalid-attributes", Basis: basis, Run: createWithInvalidAttributes,
			Rule: "Attributes beyond the adapter's limits, and suppressed receive completions, are invalid parameters."},
		suite.Case{Name: "ep/create-unknown-service", Basis: basis, Run: createWithUnknownService,
			Rule: "A service type that does not exist is refused."},
		suite.Case{Name: "ep/create-one-dispatcher", Basis: basis, Run: createWithOneDispatcher,
			Rule: "One dispatcher can take an endpoint's receive and request completions."},
		suite.Case{Name: "ep/create-in-zone", Basis: basis, Run: createInZone,
			Rule: "An endpoint works in the protection zone that it was given, whichever its peer is in."},
	)
}

func createReachesDevice(t *suite.T) {
	a := fixture.Open(t)
	few, many := 1, min(300, a.Limits.MaxDTOsPerEP) // More than a byte holds.
	segments := a.Limits.MaxIOVPerDTO
	for _, want := range []harness.QPAttributes{
		{RecvDepth: many, SendDepth: few, RecvSGE: few, SendSGE: segments},
		{RecvDepth: few, SendDepth: many, RecvSGE: segments, SendSGE: few},
	} {
		a.Endpoint(func(s *fixture.EndpointSpec) {
			s.Attr.MaxRecvDTOs, s.Attr.MaxRequestDTOs = want.RecvDepth, want.SendDepth
			s.Attr.MaxRecvIOV, s.Attr.MaxRequestIOV = want.RecvSGE, want.SendSGE
		})
		got := fixture.Snapshot(t).Requested.RC
		stage.AtLeast(t, "receive depth", want.RecvDepth, got.RecvDepth)
		stage.AtLeast(t, "send depth", want.SendDepth, got.SendDepth)
		stage.AtLeast(t, "receive segments", want.RecvSGE, got.RecvSGE)
		stage.AtLeast(t, "send segments", want.SendSGE, got.SendSGE)
	}
}

func createSmallest(t *suite.T) {
	client, server := stage.Pair(fixture.Open(t), fixture.WithDepth(1), func(s *fixture.EndpointSpec) {
		s.Attr.MaxRecvIOV, s.Attr.MaxRequestIOV, s.Attr.MaxRDMAReadIn, s.Attr.MaxRDMAReadOut = 1, 1, 0, 0
	})
	for range 3 {
		stage.Works(client, server)
	}
}

func createWithDefaults(t *suite.T) {
	a := fixture.Open(t)
	transfers := a.Queue(fixture.Depth, dapl.StreamDTO)
	t.Step("create")
	got := checkDefaults(a, dapl.EPConfig{PZ: a.PZ, RecvEVD: transfers.EVD, RequestEVD: transfers.EVD})
	if t.Provider.Kind == harness.Unknown {
		return
	}
	// A program that passes NULL has been sized for these, and DAT has no other way to tell it.
	t.Step("the released defaults")
	want, most := got, fullest(a)
	want.MaxMessageSize, want.MaxRDMASize = min(1<<31, most.MaxMessageSize), min(1<<31, most.MaxRDMASize)
	want.MaxRecvDTOs, want.MaxRequestDTOs = min(16, most.MaxRecvDTOs), min(16, most.MaxRequestDTOs)
	want.MaxRecvIOV, want.MaxRequestIOV = min(4, most.MaxRecvIOV), min(4, most.MaxRequestIOV)
	want.MaxRDMAReadIn, want.MaxRDMAReadOut = min(4, most.MaxRDMAReadIn), min(4, most.MaxRDMAReadOut)
	want.RecvCompletionFlags, want.RequestCompletionFlags = dapl.CompletionEVDThreshold, dapl.CompletionEVDThreshold
	for _, f := range fields {
		f.check(t, dapl.EPParam{Attr: want}, dapl.EPParam{Attr: got})
	}
}

func createBare(t *suite.T) {
	a := fixture.Open(t)
	checkDefaults(a, dapl.EPConfig{PZ: a.PZ})
}

func checkDefaults(a *fixture.Adapter, config dapl.EPConfig) dapl.EPAttr {
	t := a.T
	ep := stage.Owned(a.IA.CreateEP(config))(a)
	param := fixture.Get(ep.Query())(t)
	suite.Equal(t, "ep_state", dapl.StateUnconnected, param.State)
	suite.Equal(t, "service_type", dapl.ServiceRC, param.Attr.Service)
	fixture.Same(t, "connect_evd_handle", 0, param.ConnectEVD)
	stage.AtLeast(t, "the adapter's max_message_size", int(param.Attr.MaxMessageSize), int(a.Limits.MaxMessageSize))
	stage.AtLeast(t, "the adapter's max_dto_per_ep", max(param.Attr.MaxRecvDTOs, param.Attr.MaxRequestDTOs),
		a.Limits.MaxDTOsPerEP)
	stage.AtLeast(t, "the adapter's max_iov_segments_per_dto", max(param.Attr.MaxRecvIOV, param.Attr.MaxRequestIOV),
		a.Limits.MaxIOVPerDTO)
	return param.Attr
}

// recreate replaces e's endpoint with one from a changed configuration.
func recreate(e *fixture.Endpoint, change func(*dapl.EPConfig)) {
	a := e.Adapter
	a.T.Must(e.Close())
	config := dapl.EPConfig{PZ: a.PZ, RecvEVD: e.Recv.EVD, RequestEVD: e.Request.EVD, ConnectEVD: e.Conn.EVD,
		Attr: &e.Attr}
	change(&config)
	e.EP = stage.Owned(a.IA.CreateEP(config))(a)
}

// oneWay passes a message between endpoints that change has made anew, with the sender on each side in turn.
func oneWay(t *suite.T, change func(sender, receiver *fixture.Endpoint)) {
	a, listener := stage.Listening(t)
	for _, side := range stage.Sides() {
		t.Step("the sender is the " + string(side))
		sender, receiver := a.Endpoint(), a.Endpoint()
		change(sender, receiver)
		switch {
		case side == stage.Client:
			stage.Join(listener, sender, receiver)
		case receiver.Attr.MaxRequestDTOs == 0 && a.IsIWARP():
			continue // The client must send first.
		default:
			stage.Join(listener, receiver, sender)
		}
		fixture.Ping(sender, receiver)
	}
}

func createSendOnly(t *suite.T) {
	oneWay(t, func(sender, _ *fixture.Endpoint) {
		recreate(sender, func(c *dapl.EPConfig) { c.RecvEVD, c.Attr.MaxRecvDTOs, c.Attr.MaxRecvIOV = nil, 0, 0 })
		qp := fixture.Snapshot(t).Requested.RC
		suite.Equal(t, "room for receives", 0, qp.RecvDepth+qp.RecvSGE)
	})
}

func createReceiveOnly(t *suite.T) {
	oneWay(t, func(_, receiver *fixture.Endpoint) {
		recreate(receiver, func(c *dapl.EPConfig) { c.RequestEVD, c.Attr.MaxRequestDTOs, c.Attr.MaxRequestIOV = nil, 0, 0 })
		qp := fixture.Snapshot(t).Requested.RC
		suite.Equal(t, "room for requests", 0, qp.SendDepth+qp.SendSGE)
	})
}

func createWithWrongStreams(t *suite.T) {
	a := fixture.Open(t)
	transfers, events := a.Queue(8, dapl.StreamDTO), a.Queue(8, dapl.StreamConnection)
	try := func(what string, recv, request, conn *fixture.Queue) {
		t.ErrorIs(what, fixture.Err(a.TryEndpoint(fixture.WithQueues(recv, request, conn))), dapl.ErrInvalidHandle,
			dapl.ErrInvalidParameter)
	}
	try("recv_evd_handle", events, transfers, events)
	try("request_evd_handle", transfers, events, events)
	try("connect_evd_handle", transfers, transfers, transfers)
	stage.CloseGracefully(a)
}

// change is a new value for one attribute.
type change struct {
	name  string
	field dapl.EPField
	apply func(*dapl.EPAttr)
}

func invalidChanges(limits dapl.IAAttr) []change {
	return []change{
		{"max_message_size", dapl.EPFieldMaxMessageSize,
			func(a *dapl.EPAttr) { a.MaxMessageSize = limits.MaxMessageSize + 1 }},
		{"max_recv_dtos", dapl.EPFieldMaxRecvDTOs, func(a *dapl.EPAttr) { a.MaxRecvDTOs = math.MaxInt32 }},
		{"max_request_dtos", dapl.EPFieldMaxRequestDTOs, func(a *dapl.EPAttr) { a.MaxRequestDTOs = math.MaxInt32 }},
		{"max_recv_iov", dapl.EPFieldMaxRecvIOV, func(a *dapl.EPAttr) { a.MaxRecvIOV = limits.MaxIOVPerDTO + 1 }},
		{"max_request_iov", dapl.EPFieldMaxRequestIOV, func(a *dapl.EPAttr) { a.MaxRequestIOV = limits.MaxIOVPerDTO + 1 }},
		{"recv_completion_flags", dapl.EPFieldRecvCompletionFlags,
			func(a *dapl.EPAttr) { a.RecvCompletionFlags = dapl.CompletionSuppress }},
	}
}

func createWithInvalidAttributes(t *suite.T) {
	a := fixture.Open(t)
	transfers := a.Queue(8, dapl.StreamDTO)
	for _, c := range invalidChanges(a.Limits) {
		_, err := a.TryEndpoint(fixture.WithQueues(transfers, transfers, nil), func(s *fixture.EndpointSpec) {
			c.apply(&s.Attr)
		})
		t.ErrorIs(c.name, err, dapl.ErrInvalidParameter)
	}
	stage.CloseGracefully(a)
}

func createWithUnknownService(t *suite.T) {
	a := fixture.Open(t)
	_, err := a.TryEndpoint(func(s *fixture.EndpointSpec) { s.Attr.Service = 0x7fff })
	t.ErrorIs("service_type", err, dapl.ErrInvalidParameter, dapl.ErrModelNotSupported)
	stage.Works(stage.Pair(a))
}

func createWithOneDispatcher(t *suite.T) {
	a := fixture.Open(t)
	both := a.Queue(2*fixture.Depth, dapl.StreamDTO)
	stage.JoinAndPing(a.Listen(), a.Endpoint(fixture.WithQueues(both, both, nil)), a.Endpoint())
	both.Empty("a further completion")
}

func createInZone(t *suite.T) {
	a := fixture.Open(t)
	stage.JoinAndPing(a.Listen(), a.Endpoint(fixture.WithZone(a.Zone())), a.Endpoint(fixture.WithZone(a.Zone())))
}
