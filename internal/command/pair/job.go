package pair

import (
	"context"

	"github.com/daplharness/dtestx/atomics"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/ucm"
	"github.com/daplharness/dtestx/ud"
)

// Record is what one side did.
type Record struct {
	Role string `json:"role"`
	// WithC is true if the peer was the C tool.
	WithC bool `json:"peer_is_c_tool"`
	// Tests and Frees are those of the last cycle.
	Tests []atomics.Outcome `json:"tests,omitempty"`
	Frees *ud.Frees         `json:"frees,omitempty"`
	// Growth is how much more the process held after each cycle than before it.
	Growth []harness.Growth `json:"growth,omitempty"`
}

// ending is a worker's result.
type ending struct {
	Record  Record
	Trouble *trouble
}

// event is what a worker tells the launcher on the way, so that it is known even after a crash.
type event struct {
	PID  int      `json:"pid"`
	Role ucm.Role `json:"role"`
	// One of the rest is set.
	Step     string               `json:"step,omitempty"`
	Line     string               `json:"line,omitempty"`
	Warning  string               `json:"warning,omitempty"`
	Detail   string               `json:"detail,omitempty"`
	Provider *result.ProviderInfo `json:"provider,omitempty"`
	Test     *Test                `json:"test,omitempty"`
}

var job = worker.Define("side", func(ctx context.Context, rank *worker.Rank, params Params) (ending, error) {
	var end ending
	for cycle := range params.Cycles {
		s := newSession(rank, params, cycle)
		before, unwatched := ledger.Snapshot()
		end.Trouble = s.run(ctx)
		s.record.Growth = end.Record.Growth
		if after, err := ledger.Snapshot(); unwatched == nil && err == nil {
			s.record.Growth = append(s.record.Growth, after.Since(before))
		}
		if end.Record = s.record; end.Trouble != nil {
			return end, end.Trouble.exitError()
		}
	}
	return end, nil
})
