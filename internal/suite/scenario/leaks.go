package scenario

import (
	"fmt"
	"math"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

const (
	// MinWatchedCycles is the fewest cycles, with the first that warms up, in which growth is judged.
	MinWatchedCycles = 9
	// plainGrowth is more of one thing than any cache of a provider gains once it is warm. A shorter
	// run fails on one for every other cycle.
	plainGrowth = 32
	// A process that has gained this much plays no more cycles. Otherwise a leak, even a known one,
	// would use up the machine's memory, descriptors or ports in a long soak.
	mostDescriptors, mostHeapBlocks = 256, 8192
)

// holdings counts what the provider holds, by a description that is the same in every run.
func holdings(t *suite.T, keep func(ledger.Holding) bool) map[string]int64 {
	counts := map[string]int64{}
	for _, held := range fixture.Get(ledger.Current())(t).Held {
		if !keep(held) || held.Count == 0 {
			continue
		}
		what := string(held.Resource)
		if held.Bytes > 0 {
			what = fmt.Sprintf("heap blocks of %d bytes", held.Bytes/held.Count)
		}
		counts[what+" made in "+held.Made.During] += held.Count
	}
	return counts
}

func everything(ledger.Holding) bool { return true }

// growthWatch finds what piles up while an adapter stays open, even if closing it frees it all.
type growthWatch struct {
	warm     map[string]int64
	snapshot harness.Snapshot
	cycles   int
}

func (w *growthWatch) after(t *suite.T, cycle int) {
	if w.cycles = cycle; cycle == 1 {
		w.warm, w.snapshot = holdings(t, everything), fixture.Snapshot(t)
	}
}

func (w *growthWatch) overgrown(t *suite.T) bool {
	if w.cycles < MinWatchedCycles {
		return false
	}
	growth := fixture.Snapshot(t).Since(w.snapshot)
	return growth[harness.Descriptors] > mostDescriptors || growth[harness.HeapBlocks] > mostHeapBlocks
}

func (w *growthWatch) judge(t *suite.T, sessions int) {
	if w.cycles < MinWatchedCycles {
		return
	}
	fixture.AwaitReturn(t, w.snapshot)
	for what, count := range holdings(t, everything) {
		if grown := count - w.warm[what]; grown >= int64(min(w.cycles/2, plainGrowth)) {
			leaked(t, what+" pile up", grown, (w.cycles-1)*sessions)
		}
	}
}

// leaked puts the size of a leak in its signature, in a form that every scenario with that leak shares.
func leaked(t *suite.T, what string, count int64, sessions int) {
	t.Logf("%s: %d in %d sessions", what, count, sessions)
	suite.Equal(t, what, "none", fmt.Sprintf("up to %.0f a session", math.Ceil(float64(count)/float64(max(sessions, 1)))))
}

// judgeResidue fails for what outlives the adapter. What dat_ia_open leaks has a case of its own,
// and the runner judges the verbs objects.
func judgeResidue(t *suite.T, sessions int) {
	t.Step("close")
	judged := func(held ledger.Holding) bool { return !held.Resource.IsObject() && held.Made.During != "dat_ia_open" }
	for what, count := range holdings(t, judged) {
		leaked(t, what+" outlive the adapter", count, sessions)
	}
}
