package ep

import (
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_modify")
	suite.Register(
		suite.Case{Name: "ep/modify-to-the-limits", Basis: basis, Run: modifyToTheLimits, LeavesOpen: true,
			Env:  map[string]string{"DAPL_WR_MAX": "8"},
			Rule: "Each attribute can be set to its limit, whatever is in the fields that are not selected."},
		suite.Case{Name: "ep/modify-one-at-a-time", Basis: basis, Run: modifyOneAtATime, LeavesOpen: true,
			Rule: "A depth, a number of segments or a dispatcher that is changed alone takes effect."},
		suite.Case{Name: "ep/modify-gives-a-zone", Basis: basis, Run: modifyGivesAZone,
			Rule: "An endpoint that was made without a zone can be given one, and new depths, and then connects."},
		suite.Case{Name: "ep/modify-wrong-stream", Basis: basis, Run: modifyWrongStream, LeavesOpen: true,
			Rule: "An endpoint never connects with a dispatcher that takes no connection events."},
	)
}

func modifyToTheLimits(t *suite.T) {
	a := openForGood(t)
	wrong, most := a.CNO().Handle(), fullest(a)
	const attributes = dapl.EPFieldServiceType | dapl.EPFieldMaxMessageSize | dapl.EPFieldMaxRecvDTOs |
		dapl.EPFieldMaxRequestDTOs | dapl.EPFieldMaxRecvIOV | dapl.EPFieldMaxRequestIOV | dapl.EPFieldMaxRDMAReadIOV |
		dapl.EPFieldMaxRDMAWriteIOV
	asked := dapl.EPParam{PZ: wrong, RecvEVD: wrong, RequestEVD: wrong, ConnectEVD: wrong, Attr: most}
	for _, f := range fields {
		if f.bit&attributes == 0 {
			continue
		}
		t.Step(f.name)
		if e := a.Endpoint(distinct, fixture.WithDepth(1)); t.NoError("", e.Modify(f.bit, asked)) {
			f.check(t, asked, fixture.Get(e.Query())(t))
		}
	}
	t.Step("a depth alone")
	t.NoError("receives", a.Endpoint().Modify(dapl.EPFieldMaxRecvDTOs, dapl.EPParam{Attr: most}))
	t.NoError("requests", a.Endpoint().Modify(dapl.EPFieldMaxRequestDTOs, dapl.EPParam{Attr: most}))
	t.Step("no transfers")
	t.NoError("receives", a.Endpoint().Modify(dapl.EPFieldRecvEVD|dapl.EPFieldMaxRecvDTOs, dapl.EPParam{}))
	t.NoError("requests", a.Endpoint().Modify(dapl.EPFieldRequestEVD|dapl.EPFieldMaxRequestDTOs, dapl.EPParam{}))

	t.Step("after a connection")
	e, peer := a.Pair()
	stage.WorksThenEnds(peer, e)
	reset(e)
	before, shorter := fixture.Get(e.Status())(t), asMade(e, dapl.StateUnconnected)
	shorter.Attr.MaxRecvDTOs, shorter.Attr.MaxRequestDTOs = 4, 4
	t.Must(e.Modify(dapl.EPFieldMaxRecvDTOs|dapl.EPFieldMaxRequestDTOs, shorter))
	suite.Equal(t, "the status", before, fixture.Get(e.Status())(t))
}

const fullDepth = 8

// usesAll has a connected endpoint hold fullDepth receives and as many sends, each of all its segments.
func usesAll(e, peer *fixture.Endpoint) {
	t, b := e.Adapter.T, e.Buffer(8)
	iov := func(n int) []dapl.Segment { return slices.Repeat([]dapl.Segment{b.Segment(0, 1)}, n) }
	for cookie := range uint64(fullDepth) {
		t.Must(e.PostRecv(cookie, 0, iov(e.Attr.MaxRecvIOV)...))
		t.Must(e.PostSend(cookie, 0, iov(e.Attr.MaxRequestIOV)...))
	}
	theirs := peer.Buffer(8)
	for cookie := range uint64(fullDepth) {
		t.Must(peer.PostRecv(cookie, 0, theirs.All()))
		t.Must(peer.PostSend(cookie, 0, theirs.Segment(0, 1)))
	}
	for cookie := range uint64(fullDepth) {
		e.Sent(cookie)
		e.Received(cookie)
		peer.Sent(cookie)
		peer.Received(cookie)
	}
}

func modifyOneAtATime(t *suite.T) {
	a := openForGood(t)
	listener := a.Listen()
	for _, c := range []change{
		{"receive depth", dapl.EPFieldMaxRecvDTOs, func(a *dapl.EPAttr) { a.MaxRecvDTOs = 1 }},
		{"request depth", dapl.EPFieldMaxRequestDTOs, func(a *dapl.EPAttr) { a.MaxRequestDTOs = 1 }},
		{"receive segments", dapl.EPFieldMaxRecvIOV, func(a *dapl.EPAttr) { a.MaxRecvIOV = 1 }},
		{"request segments", dapl.EPFieldMaxRequestIOV, func(a *dapl.EPAttr) { a.MaxRequestIOV = 1 }},
		{"receive dispatcher", dapl.EPFieldRecvEVD, func(*dapl.EPAttr) {}},
		{"request dispatcher", dapl.EPFieldRequestEVD, func(*dapl.EPAttr) {}},
	} {
		e := a.Endpoint(func(s *fixture.EndpointSpec) { c.apply(&s.Attr) })
		e.Attr = a.EPAttr()
		switch c.field {
		case dapl.EPFieldRecvEVD:
			e.Recv = a.Queue(fixture.Depth, dapl.StreamDTO)
		case dapl.EPFieldRequestEVD:
			e.Request = a.Queue(fixture.Depth, dapl.StreamDTO)
		}
		if !modify(e, c.field, asMade(e, dapl.StateUnconnected)) {
			continue
		}
		t.Step(c.name)
		if t.NoError("", e.PostRecv(fullDepth, 0)) {
			peer := a.Endpoint()
			listener.Join(e, peer)
			t.Must(peer.PostSend(fullDepth, 0))
			peer.Sent(fullDepth)
			e.Received(fullDepth)
			usesAll(e, peer)
		}
	}
	e := a.Endpoint()
	recreate(e, func(c *dapl.EPConfig) { c.RecvEVD, c.Attr.MaxRecvDTOs = nil, 0 })
	e.Attr.MaxRecvDTOs = 1
	before := fixture.Live(t, harness.CMID)
	t.Step("the first receive")
	t.Must(e.Modify(dapl.EPFieldRecvEVD|dapl.EPFieldMaxRecvDTOs, asMade(e, dapl.StateUnconnected)))
	if fixture.Live(t, harness.CMID) == before { // More have been reported above.
		t.NoError("", e.PostRecv(1, 0))
	}
}

// givenAZone returns an endpoint that has got its zone, and longer queues, by a change. It is nil if that went wrong.
func givenAZone(a *fixture.Adapter) *fixture.Endpoint {
	t, e := a.T, a.Endpoint(fixture.WithDepth(1))
	recreate(e, func(c *dapl.EPConfig) { c.PZ = nil })
	e.Attr = a.EPAttr()
	want, before := asMade(e, dapl.StateUnconnected), fixture.Snapshot(t)
	t.Must(e.Modify(dapl.EPFieldPZ|dapl.EPFieldMaxRecvDTOs|dapl.EPFieldMaxRequestDTOs, want))
	reports(e, want)
	growth := fixture.Snapshot(t).Since(before)
	if !suite.Equal(t, "rdmacm ids without a queue pair", 0, max(0, growth[harness.CMID]-growth[harness.QP])) {
		return nil
	}
	return e
}

func modifyGivesAZone(t *suite.T) {
	a, listener := stage.Listening(t)
	e := givenAZone(a)
	if e == nil {
		return
	}
	stage.Free(givenAZone(a))
	// A provider may put off making the queue pair until now.
	t.Step("connect")
	var err error
	connect := func() {
		err = onDeadStack(t, func() error { return e.Connect(a.Address, listener.Target.Qualifier, dapl.Forever, nil) })
	}
	if fixture.WithFault(t, ledger.Fault{Function: "ibv_create_qp", Nth: 1}, connect).Fired > 0 {
		stage.RefusedAs(t, "without a queue pair", err, dapl.ErrInsufficientResources, dapl.SubResourceMemory,
			dapl.SubResourceTEP)
		connect()
	}
	t.Must(err)
	peer := a.Endpoint()
	stage.Accept(listener.Request(), e, peer)
	usesAll(e, peer)
}

func modifyWrongStream(t *suite.T) {
	a := openForGood(t)
	e := a.Endpoint()
	if err := e.Modify(dapl.EPFieldConnectEVD, dapl.EPParam{ConnectEVD: e.Recv.Handle()}); err != nil {
		t.ErrorIs("the change", err, dapl.ErrInvalidParameter, dapl.ErrInvalidHandle)
		return
	}
	stage.RefusedAs(t, "the connect", e.Connect(a.Address, t.Qualifier(), dapl.Forever, nil), dapl.ErrInvalidState,
		dapl.SubInvalidStateEPNotready, dapl.SubInvalidStateEPEVDConnect)
}
