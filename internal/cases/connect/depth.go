package connect

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_cr_accept")
	suite.Register(
		suite.Case{Name: "connect/read-depth-server-deeper", Basis: basis,
			Run: func(t *suite.T) { matchedDepths(t, depths{in: 4, out: 1}) }, Ranks: 2,
			Rule: "With unequal read depths, the server reading more, each side gets the depths that it asked for."},
		suite.Case{Name: "connect/read-depth-client-deeper", Basis: basis,
			Run: func(t *suite.T) { matchedDepths(t, depths{in: 1, out: 4}) }, Ranks: 2,
			Rule: "With unequal read depths, the client reading more, each side gets the depths that it asked for."},
		suite.Case{Name: "connect/read-depth-client-excess", Basis: suite.Robustness,
			Run: func(t *suite.T) { excessDepth(t, depths{in: 4, out: 4}, depths{in: 1, out: 4}) }, Ranks: 2,
			Rule: "A client that gets connected never issues more reads at once than its server can take."},
		suite.Case{Name: "connect/read-depth-server-excess", Basis: suite.Robustness,
			Run: func(t *suite.T) { excessDepth(t, depths{in: 1, out: 1}, depths{in: 4, out: 4}) }, Ranks: 2,
			Rule: "A server that gets connected never issues more reads at once than its client can take."},
	)
}

// depths are how many reads an endpoint can have outstanding as their target, and as their originator.
type depths struct{ in, out int }

// withDepths returns this rank's endpoint.
func withDepths(t *suite.T, client, server depths) *fixture.Endpoint {
	a := fixture.Open(t)
	if min(a.Device().MaxReadsIn, a.Device().MaxReadsOut) < 4 {
		t.Skipf("the device has fewer than 4 outstanding reads")
	}
	own := [2]depths{fixture.Client: client, fixture.Server: server}[t.Rank()]
	return a.Endpoint(func(s *fixture.EndpointSpec) { s.Attr.MaxRDMAReadIn, s.Attr.MaxRDMAReadOut = own.in, own.out })
}

func matchedDepths(t *suite.T, client depths) {
	e := withDepths(t, client, depths{in: client.out, out: client.in})
	fixture.ConnectAcross(e)
	mine := fixture.Snapshot(t).Requested.RC
	suite.Equal(t, "reads as the target", e.Attr.MaxRDMAReadIn, mine.ReadsIn)
	suite.Equal(t, "reads as the originator", e.Attr.MaxRDMAReadOut, mine.ReadsOut)
	overlapReads(e)
	stage.DisconnectAcross(e)
}

// excessDepth has depths that do not match, for which the manual lets the connection fail.
func excessDepth(t *suite.T, client, server depths) {
	e := withDepths(t, client, server)
	listener, target := e.Adapter.ListenAcross()
	if listener == nil {
		e.Dial(target, nil)
	} else if cr := listener.Request(); cr.Accept(e.EP, nil) != nil {
		t.Must(cr.Reject(nil))
	}
	connected := e.State() != dapl.StateUnconnected && e.Conn.Next().Number == dapl.EventEstablished
	if !suite.Equal(t, "the peer is connected", connected, fixture.Swap(t, "connected", connected)) || !connected {
		return
	}
	mine := fixture.Snapshot(t).Requested.RC
	if takes := fixture.Swap(t, "depths", mine).ReadsIn; mine.ReadsOut > takes {
		suite.Equal(t, "more reads than the peer takes", takes, mine.ReadsOut)
	}
	e.Attr.MaxRDMAReadOut = 1
	overlapReads(e)
	stage.DisconnectAcross(e)
}

// overlapReads has each side post as many reads at once as it asked for.
func overlapReads(e *fixture.Endpoint) {
	const size = 8192
	t, reads := e.Adapter.T, e.Attr.MaxRDMAReadOut
	source := fixture.Swap(t, "source", e.Buffer(size).Fill(uint64(t.Rank())).AllRemote())
	sinks := make([]*fixture.Buffer, reads)
	for i := range sinks {
		sinks[i] = e.Buffer(size)
	}
	for i, sink := range sinks {
		t.Must(e.PostRDMARead(uint64(i), 0, source, sink.All()))
	}
	for i, sink := range sinks {
		e.Sent(uint64(i))
		sink.Holds("what was read", uint64(1-t.Rank()))
	}
}
