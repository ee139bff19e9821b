package lifecycle

import (
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/ud"
)

func init() {
	suite.Register(
		suite.Case{
			Name: "lifecycle/ud-cm-free-returns-memory", Basis: extensions, Ranks: 2, Needs: suite.UD, Only: onlyUCM, Env: shortTimeWait,
			Rule: "On each side, cm_free gives the CM object's memory back while the endpoint lives.",
			Run: func(t *suite.T) {
				report := churn(t, ud.Lifecycle{Cycles: 2, Resolutions: 8})
				suite.Equal(t, "memory came back before dat_ep_free", true, report.Returned)
			},
		},
		suite.Case{
			Name: "lifecycle/ud-active-side-stays-flat", Basis: extensions, Ranks: 2, Needs: suite.UD, Only: onlyUCM, Env: shortTimeWait,
			Rule: "An endpoint that resolves and frees in a loop holds no more after each cycle.",
			Run: func(t *suite.T) {
				staysFlat(t, fixture.Client, ud.Lifecycle{Passive: ud.Never, Cycles: 4, Resolutions: 16})
			},
		},
		suite.Case{
			Name: "lifecycle/ud-passive-side-stays-flat", Basis: extensions, Ranks: 2, Needs: suite.UD, Only: onlyUCM, Env: shortTimeWait,
			Rule: "An endpoint that accepts and frees in a loop holds no more after each cycle.",
			Run: func(t *suite.T) {
				staysFlat(t, fixture.Server, ud.Lifecycle{Active: ud.Never, Cycles: 4, Resolutions: 16})
			},
		},
		suite.Case{
			Name: "lifecycle/ud-ten-thousand-resolutions", Basis: extensions, Ranks: 2, Needs: suite.UD, Only: onlyUCM, Env: shortTimeWait,
			Rule:     "One endpoint can resolve and free 10,000 times, and holds no more for it.",
			Thorough: true, Timeout: 4 * suite.DefaultTimeout,
			Run: func(t *suite.T) { staysFlat(t, fixture.Client, ud.Lifecycle{Cycles: 10, Resolutions: 1000}) },
		},
		suite.Case{
			Name: "lifecycle/ud-duplicate-resolutions", Basis: extensions, Ranks: 2, Needs: suite.UD,
			Rule: "Resolving one peer many times, and freeing nothing, costs at most one address handle each time; on ucm, one in all.",
			Run: func(t *suite.T) {
				report := play(t, ud.Lifecycle{Active: ud.Never, Passive: ud.Never, Cycles: 2, Resolutions: 16})
				if perResolution := report.PerResolution(harness.AH); perResolution > 1 {
					t.Leak("address handles for each resolution", perResolution)
				}
			},
		},
		suite.Case{
			Name: "lifecycle/ud-many-peers", Basis: extensions, Ranks: 6, Needs: suite.UD,
			Rule: "An endpoint that several peers resolve at once answers each, and dat_ep_free destroys every peer's address handle.",
			Run:  func(t *suite.T) { play(t, ud.Lifecycle{Cycles: 2, Resolutions: 4}) },
		},
	)
}

func churn(t *suite.T, scenario ud.Lifecycle) ud.LifecycleReport {
	scenario.Settle = t.Scale(settleTime)
	return play(t, scenario)
}

func staysFlat(t *suite.T, rank int, scenario ud.Lifecycle) {
	report := churn(t, scenario)
	if t.Rank() == rank {
		fixture.NoGrowth(t, report.Growth, report.Resolutions, "for each resolution")
		t.Figure("heap bytes kept for each resolution", max(report.PerResolution(harness.HeapBytes), 0))
	}
}
