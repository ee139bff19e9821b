package lifecycle

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var closePage = suite.Manual("dat_ia_close")

func init() {
	suite.Register(
		suite.Case{
			Name: "lifecycle/open-close-heap", Basis: closePage,
			Rule: "Opening and closing an adapter in a loop takes no more heap.",
			Run: func(t *suite.T) {
				growth := reopen(t, func() { fixture.Open(t).Close() })
				fixture.NoGrowth(t, harness.Growth{harness.HeapBytes: growth[harness.HeapBytes]}, reopenings, "for each open")
				t.Figure("heap bytes kept for each open", float64(growth[harness.HeapBytes])/reopenings)
			},
		},
		suite.Case{
			Name: "lifecycle/open-close-handles", Basis: closePage,
			Rule: "Opening and closing an adapter in a loop takes no more completion channels, other verbs objects, descriptors or threads.",
			Run:  func(t *suite.T) { onlyHeapGrows(t, reopen(t, func() { fixture.Open(t).Close() })) },
		},
		leavesNothing("close-after-connection", "a connection was made, used and freed", 0, func(a *fixture.Adapter) {
			client, server := a.Pair()
			fixture.Ping(client, server)
			fixture.Disconnect(client, server, dapl.Graceful)
			a.FreeObjects()
		}),
		leavesNothing("close-after-resolution", "a datagram peer was resolved, and both endpoints were freed", suite.UD, func(a *fixture.Adapter) {
			fixture.Resolve(a.Datagram(), a.Datagram())
			a.FreeObjects()
		}),
		leavesNothing("close-after-endpoint-without-dispatchers", "an endpoint with no completion dispatchers was made and freed", 0, func(a *fixture.Adapter) {
			attr := a.EPAttr()
			attr.MaxRecvDTOs, attr.MaxRequestDTOs, attr.MaxRequestIOV = 0, 0, 0
			a.Own(fixture.Get(a.IA.CreateEP(dapl.EPConfig{PZ: a.PZ, ConnectEVD: a.Queue(8, dapl.StreamConnection).EVD, Attr: &attr}))(a.T))
			a.FreeObjects()
		}),
		leavesNothing("abrupt-close-of-idle-objects", "zones, regions, dispatchers, a listener and an endpoint are still open", 0, func(a *fixture.Adapter) {
			a.QueueOn(a.CNO(), fixture.Depth, dapl.StreamDTO)
			a.Listen()
			a.Endpoint(fixture.WithZone(a.Zone())).Buffer(64)
		}),
		leavesNothing("abrupt-close-of-address-handles", "datagram endpoints still hold address handles", suite.UD, func(a *fixture.Adapter) {
			fixture.Resolve(a.Datagram(), a.Datagram())
		}),
		suite.Case{
			Name: "lifecycle/graceful-close-after-ud-accept", Basis: closePage, Needs: suite.UD,
			Rule: "Once every object is freed, a graceful close succeeds, also after a datagram request was accepted.",
			Run: func(t *suite.T) {
				a := fixture.Open(t)
				fixture.Resolve(a.Datagram(), a.Datagram())
				// The answer to this comes once the provider's thread has finished with the accept.
				marker := a.Datagram()
				marker.Dial(fixture.Target{Address: a.Address, Qualifier: t.Qualifier()}, nil)
				marker.Conn.Next()
				closeGracefully(a)
			},
		},
		suite.Case{
			Name: "lifecycle/graceful-close-right-after-ud-accept", Basis: closePage, Needs: suite.UD,
			Rule: "A graceful close succeeds even if everything is freed the moment that an accepted datagram request is established.",
			Run: func(t *suite.T) {
				a := fixture.Open(t)
				active, passive := a.Datagram(), a.Datagram()
				fixture.Resolve(active, passive)
				closeEndpoints(passive, active) // FreeObjects would wait for the provider's thread.
				closeGracefully(a)
			},
		},
	)
}

func closeGracefully(a *fixture.Adapter) {
	a.FreeObjects()
	a.T.Step("close gracefully")
	a.T.NoError("", a.IA.CloseWith(dapl.Graceful))
}

const reopenings = 4

// reopen returns the growth over several runs of cycle, after a first that does not count.
func reopen(t *suite.T, cycle func()) harness.Growth {
	t.Step("open and close")
	fixture.Residue(t, cycle)
	return fixture.Residue(t, func() {
		for range reopenings {
			cycle()
		}
	})
}

func onlyHeapGrows(t *suite.T, growth harness.Growth) {
	delete(growth, harness.HeapBytes)
	delete(growth, harness.HeapBlocks)
	fixture.NoGrowth(t, growth, reopenings, "for each open")
}

// leavesNothing compares with an adapter that was only opened, whose leaks have cases of their own.
func leavesNothing(name, when string, needs suite.Need, use func(*fixture.Adapter)) suite.Case {
	return suite.Case{
		Name: "lifecycle/" + name, Basis: closePage, Needs: needs,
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
		},
	}
}
