package lifecycle

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

var closePage = suite.Manual("dat_ia_close")

func init() {
	suite.Register(
		suite.Case{Name: "lifecycle/open-close-heap", Basis: closePage, Run: openCloseHeap,
			Rule: "Opening and closing an adapter in a loop takes no more heap."},
		suite.Case{Name: "lifecycle/open-close-handles", Basis: closePage, Run: openCloseHandles,
			Rule: "Opening and closing an adapter in a loop takes no more completion channels, other verbs objects, " +
				"descriptors or threads."},
		leavesNothing("close-after-connection", 0, usedConnection, "a connection was made, used and freed"),
		leavesNothing("close-after-resolution", suite.UD, freedResolution,
			"a datagram peer was resolved, and both endpoints were freed"),
		leavesNothing("close-after-endpoint-without-dispatchers", 0, bareEndpoint,
			"an endpoint with no completion dispatchers was made and freed"),
		leavesNothing("abrupt-close-of-idle-objects", 0, idleObjects,
			"zones, regions, dispatchers, a listener and an endpoint are still open"),
		leavesNothing("abrupt-close-of-address-handles", suite.UD, resolution,
			"datagram endpoints still hold address handles"),
		suite.Case{Name: "lifecycle/graceful-close-after-ud-accept", Basis: closePage, Needs: suite.UD,
			Run:  rig.Resolved(closeAfterAccept),
			Rule: "Once every object is freed, a graceful close succeeds, also after a datagram request was accepted."},
		suite.Case{Name: "lifecycle/graceful-close-right-after-ud-accept", Basis: closePage, Needs: suite.UD,
			Run: rig.OnPair(closeRightAfterAccept),
			Rule: "A graceful close succeeds even if everything is freed the moment that an accepted " +
				"datagram request is established."},
	)
}

func usedConnection(a *fixture.Adapter) {
	client, server := a.Pair()
	fixture.Ping(client, server)
	fixture.Disconnect(client, server, dapl.Graceful)
	a.FreeObjects()
}

func resolution(a *fixture.Adapter) { fixture.Resolve(a.Datagram(), a.Datagram()) }

func freedResolution(a *fixture.Adapter) {
	resolution(a)
	a.FreeObjects()
}

func bareEndpoint(a *fixture.Adapter) {
	attr, events := a.EPAttr(), a.Queue(8, dapl.StreamConnection)
	attr.MaxRecvDTOs, attr.MaxRequestDTOs, attr.MaxRequestIOV = 0, 0, 0
	a.Own(fixture.Get(a.IA.CreateEP(dapl.EPConfig{PZ: a.PZ, ConnectEVD: events.EVD, Attr: &attr}))(a.T))
	a.FreeObjects()
}

func idleObjects(a *fixture.Adapter) {
	a.QueueOn(a.CNO(), fixture.Depth, dapl.StreamDTO)
	a.Listen()
	a.Endpoint(fixture.WithZone(a.Zone())).Buffer(64)
}

func closeAfterAccept(p rig.Pair) {
	// The answer to this comes once the provider's thread has finished with the accept.
	marker := p.Adapter.Datagram()
	marker.Dial(stage.UnusedTarget(p.Adapter), nil)
	marker.Conn.Next()
	closeGracefully(p.Adapter)
}

func closeRightAfterAccept(p rig.Pair) {
	p.FreeOnEstablished(p.Passive)
	closeGracefully(p.Adapter)
}

func closeGracefully(a *fixture.Adapter) {
	a.FreeObjects()
	a.T.Step("close gracefully")
	a.T.NoError("", a.IA.CloseWith(dapl.Graceful))
}

const reopenings = 4

// reopen returns the growth over several opens, after a first that does not count.
func reopen(t *suite.T) harness.Growth {
	t.Step("open and close")
	fixture.Residue(t, func() { fixture.Open(t).Close() })
	return fixture.Residue(t, func() {
		for range reopenings {
			fixture.Open(t).Close()
		}
	})
}

func openCloseHeap(t *suite.T) {
	bytes := reopen(t)[harness.HeapBytes]
	fixture.NoGrowth(t, harness.Growth{harness.HeapBytes: bytes}, reopenings, "for each open")
	t.Figure("heap bytes kept for each open", float64(bytes)/reopenings)
}

func openCloseHandles(t *suite.T) {
	growth := reopen(t)
	delete(growth, harness.HeapBytes)
	delete(growth, harness.HeapBlocks)
	fixture.NoGrowth(t, growth, reopenings, "for each open")
}

// leavesNothing compares with an adapter that was only opened, whose leaks have cases of their own.
func leavesNothing(name string, needs suite.Need, use func(*fixture.Adapter), when string) suite.Case {
	return suite.Case{Name: "lifecycle/" + name, Basis: closePage, Needs: needs,
		Rule: "When " + when + ", an abrupt dat_ia_close leaves no verbs object, heap, descriptor or thread behind.",
		Run: func(t *suite.T) {
			usual := fixture.Residue(t, func() { fixture.Open(t).Close() })
			residue := fixture.Residue(t, func() {
				a := fixture.Open(t)
				t.Step("use the adapter")
				use(a)
				t.Step("close")
				t.Must(a.IA.Close())
			})
			fixture.NoGrowth(t, fixture.Excess(residue, usual), 1, "after dat_ia_close")
		}}
}
