package lifecycle

import (
	"slices"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	rig.RegisterUD(
		suite.Case{Name: "lifecycle/ud-each-way-each-free", Env: stage.PatientUCM(), Run: rig.OnPair(eachFree),
			Timeout: 4 * suite.DefaultTimeout,
			Rule: "However an endpoint has met its peer, and whatever it has freed of that, " +
				"either can be freed first. The other goes on working, and no address handle stays."},
		suite.Case{Name: "lifecycle/ud-each-way-each-close", Basis: closePage, Env: stage.PatientUCM(), Run: eachClose,
			Timeout: 4 * suite.DefaultTimeout,
			Rule:    "However an endpoint has met its peer, and whatever it has freed of that, an abrupt close leaves nothing."},
		suite.Case{Name: "lifecycle/ud-free-while-asking", Basis: suite.Manual("dat_ep_free"), Env: stage.PatientUCM(),
			Run:  rig.OnPair(freeWhileAsking),
			Rule: "An endpoint can be freed while its request awaits an answer. The request can still be rejected."},
	)
}

// frees lists the orders of cm_free and ah_free. Without cm_free, scm's ah_free has cases of its own.
func frees(t *suite.T) [][]string {
	if t.Provider.Kind != harness.UCM {
		return [][]string{nil}
	}
	return [][]string{nil, {"cm"}, {"ah"}, {"cm", "ah"}, {"ah", "cm"}}
}

// meetAndFree uses each route for as long as it must work.
func meetAndFree(p rig.Pair, way rig.Way, order []string) {
	p.T.Step(way.Name)
	p.T.Logf("%s, then frees: %v", way.Name, order)
	routes := way.Meet(p)
	fixture.Idle(p.T) // Freeing on the heels of an event has cases of its own.
	for _, route := range routes {
		route.Reaches(p.Passive)
		for i, call := range order {
			if call == "ah" {
				p.T.NoError("ah_free", p.Active.FreeAH(route.AH))
			} else if p.T.NoError("cm_free", p.Active.FreeCM(route.Event.Extension.CM)); i == 0 {
				route.Reaches(p.Passive)
			}
		}
	}
}

func eachFree(p rig.Pair) {
	p.Reach(p.Resolve()) // The connection manager now has its own address handle.
	before := fixture.Snapshot(p.T)
	for _, way := range rig.Ways {
		for _, order := range frees(p.T) {
			for first := range 2 {
				p.Adapter.Scoped(func() {
					q := p.Renewed()
					meetAndFree(q, way, order)
					ends := []*fixture.Endpoint{q.Active, q.Passive}
					transfer.NoEvents(ends...)
					closeEndpoints(ends[first])
					q.Active, q.Passive = ends[1-first], p.Adapter.Datagram()
					q.Reach(q.Resolve())
					closeEndpoints(q.Active, q.Passive)
					fixture.NoGrowth(p.T, fixture.AwaitReturn(p.T, before, harness.AH), 1, "after dat_ep_free")
				})
			}
		}
	}
}

func eachClose(t *suite.T) {
	usual := fixture.Residue(t, func() { fixture.Open(t).Close() })
	for _, way := range rig.Ways {
		for _, order := range frees(t) {
			residue := fixture.Residue(t, func() {
				p := rig.NewPair(t)
				meetAndFree(p, way, order)
				t.Must(p.Adapter.IA.Close())
			})
			what := "after dat_ia_close"
			if slices.Contains(order, "cm") {
				what = "after cm_free and dat_ia_close"
			}
			fixture.NoGrowth(t, fixture.Excess(residue, usual), 1, what)
		}
	}
}

func freeWhileAsking(p rig.Pair) {
	for _, way := range rig.Ways {
		p.T.Step(way.Name)
		q := p.Renewed()
		way.Meet(q)
		request := q.Ask(nil)
		stage.Settle(p.Adapter)
		p.T.Must(q.Active.Close())
		p.T.NoError("the reject", request.Reject(nil))
		q.Active = p.Adapter.Datagram()
		q.Reach(q.Resolve())
	}
}
