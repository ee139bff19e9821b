// Package lifecycle holds the cases that prove, from below the provider, that what is freed is
// really given back, exactly once. The runner holds the ledger's findings against every case, so a
// leaked or twice destroyed verbs object needs no check here.
package lifecycle

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/ud"
)

var (
	onlyUCM = suite.Only{Kinds: []harness.Kind{harness.UCM},
		Because: "only ucm ever had dat_ib_ud_cm_free and a cache of address handles"}
	// shortTimeWait lets ucm drop freed CM objects in milliseconds, where it would take a minute.
	shortTimeWait = map[string]string{"DAPL_UCM_WAIT_TIME": "5", "DAPL_UCM_TIMER": "2"}
)

// Generous limits, which only a failing case reaches.
const (
	eventTimeout = 10 * time.Second
	settleTime   = 5 * time.Second
)

func init() {
	for order, how := range map[ud.Order]string{
		ud.CMThenAH: "cm_free and then ah_free whatever it returned, as the C dtestx does",
		ud.AHThenCM: "ah_free and then cm_free",
		ud.CMOnly:   "cm_free alone",
		ud.AHOnly:   "ah_free alone",
	} {
		rig.RegisterUD(
			orderCase("active-"+order.String(), "the active side calls "+how, ud.Lifecycle{Active: order, Passive: ud.Never}),
			orderCase("passive-"+order.String(), "the passive side calls "+how, ud.Lifecycle{Active: ud.Never, Passive: order}))
	}
	rig.RegisterUD(
		orderCase("safe-order", "both sides call cm_free, and ah_free if that succeeded", ud.Lifecycle{}),
		orderCase("never-freed", "neither side frees anything before its endpoint",
			ud.Lifecycle{Active: ud.Never, Passive: ud.Never}),
		orderCase("old-consumer", "both sides take the extension version to be 208, and so call neither freeing function",
			ud.Lifecycle{ExtensionVersion: dapl.UDFreeVersion - 1}))
	churning := func(c suite.Case) suite.Case {
		c.Ranks, c.Only, c.Env = 2, onlyUCM, shortTimeWait
		return c
	}
	rig.RegisterUD(
		churning(suite.Case{Name: "lifecycle/ud-cm-free-returns-memory", Run: returnsMemory,
			Rule: "On each side, cm_free gives the CM object's memory back while the endpoint lives."}),
		churning(suite.Case{Name: "lifecycle/ud-active-side-stays-flat",
			Run:  staysFlat(fixture.Client, ud.Lifecycle{Passive: ud.Never, Cycles: 4, Resolutions: 16}),
			Rule: "An endpoint that resolves and frees in a loop holds no more after each cycle."}),
		churning(suite.Case{Name: "lifecycle/ud-passive-side-stays-flat",
			Run:  staysFlat(fixture.Server, ud.Lifecycle{Active: ud.Never, Cycles: 4, Resolutions: 16}),
			Rule: "An endpoint that accepts and frees in a loop holds no more after each cycle."}),
		churning(suite.Case{Name: "lifecycle/ud-ten-thousand-resolutions", Thorough: true, Timeout: 4 * suite.DefaultTimeout,
			Run:  staysFlat(fixture.Client, ud.Lifecycle{Cycles: 10, Resolutions: 1000}),
			Rule: "One endpoint can resolve and free 10,000 times, and holds no more for it."}),
		suite.Case{Name: "lifecycle/ud-duplicate-resolutions", Ranks: 2, Run: duplicateResolutions,
			Rule: "Resolving one peer many times, and freeing nothing, costs at most one address handle each time; on ucm, " +
				"one in all."},
		suite.Case{Name: "lifecycle/ud-many-peers", Ranks: 6,
			Run: func(t *suite.T) { play(t, ud.Lifecycle{Cycles: 2, Resolutions: 4}) },
			Rule: "An endpoint that several peers resolve at once answers each, " +
				"and dat_ep_free destroys every peer's address handle."},
	)
}

func orderCase(name, when string, scenario ud.Lifecycle) suite.Case {
	scenario.Cycles, scenario.Resolutions = 1, 3
	return suite.Case{Name: "lifecycle/ud-" + name, Ranks: 2, Run: func(t *suite.T) { play(t, scenario) },
		Rule: "When " + when +
			", each address handle works until it is freed, and is destroyed exactly once, by dat_ep_free at the latest."}
}

// play runs a scenario, and checks what must hold in every one.
func play(t *suite.T, scenario ud.Lifecycle) ud.LifecycleReport {
	a := fixture.Open(t)
	a.NeedUD()
	t.Step("resolve, send and free")
	report, err := scenario.Run(t.Context(), ud.Member{
		IA: a.IA, Group: t.Group(), Snapshot: ledger.Snapshot, Qualifier: t.Qualifier(),
		Timeout: t.Deadline(eventTimeout),
	})
	t.Must(err)
	t.Logf("cm_free: %v; ah_free: %v; growth by cycle: %v", report.Frees.CM, report.Frees.AH, report.Cycles)
	fixture.Same(t, "cm_free calls that failed", 0, report.Frees.CM.Failed)
	fixture.Same(t, "ah_free calls that failed", 0, report.Frees.AH.Failed)

	peers := int64(1)
	if t.Rank() == 0 {
		peers = int64(t.Size() - 1)
	}
	// The connection manager may keep one for each peer, for its own messages, until dat_ia_close.
	if extra := report.AfterEndpoint[harness.AH] - peers; extra > 0 {
		t.Leak("address handles after dat_ep_free", float64(extra))
	}
	suite.Equal(t, "ah_free calls that are not implemented", 0, report.Frees.AH.NotImplemented)
	if t.Provider.Kind == harness.UCM {
		suite.Equal(t, "calls that are not implemented", 0, report.Frees.CM.NotImplemented)
		if report.WarmUp[harness.AH] > 2*peers || report.Growth[harness.AH] > 0 {
			t.Errorf("live address handles follow the resolutions, not the peers",
				"%d peers; %d handles after the first cycle, and %d more after %d more resolutions",
				peers, report.WarmUp[harness.AH], report.Growth[harness.AH], report.Resolutions)
		}
	}
	return report
}

func returnsMemory(t *suite.T) {
	report := play(t, ud.Lifecycle{Cycles: 2, Resolutions: 8, Settle: t.Scale(settleTime)})
	suite.Equal(t, "memory came back before dat_ep_free", true, report.Returned)
}

func duplicateResolutions(t *suite.T) {
	report := play(t, ud.Lifecycle{Active: ud.Never, Passive: ud.Never, Cycles: 2, Resolutions: 16})
	if perResolution := report.PerResolution(harness.AH); perResolution > 1 {
		t.Leak("address handles for each resolution", perResolution)
	}
}

func staysFlat(rank int, scenario ud.Lifecycle) func(*suite.T) {
	return func(t *suite.T) {
		scenario.Settle = t.Scale(settleTime)
		if report := play(t, scenario); t.Rank() == rank {
			fixture.NoGrowth(t, report.Growth, report.Resolutions, "for each resolution")
			t.Figure("heap bytes kept for each resolution", max(report.PerResolution(harness.HeapBytes), 0))
		}
	}
}
