package scenario

import (
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// freeConnected frees an endpoint. If forced, the answer to its disconnect comes too late for the call.
func (e *end) freeConnected() error {
	if e.p.forced && e.p.Provider.Kind == harness.UCM {
		return stage.Outrun(e.p.T, "dat_ep_free", e.ep.Close)
	}
	return e.ep.Close()
}

// rejectForced has no repeated request meet the call, but under RejectsLost one does, just after the
// reject has been sent.
func (e *end) rejectForced(request *dapl.CR) error {
	t, reject := e.p.T, func() error { return request.Reject(nil) }
	if !slices.Contains(e.p.Faults, RejectsLost) {
		return stage.Outrun(t, "dat_cr_reject", reject)
	}
	thread := fixture.HoldProvider(t, "poll").Await()
	caller := fixture.HoldAt(t, ledger.Point{Function: "ibv_post_send", During: "dat_cr_reject"})
	call := fixture.Start(t, reject)
	caller.MoveTo(ledger.Point{Function: ledger.Unlocked}).Await()
	thread.MoveTo(ledger.Point{Function: "ibv_post_recv"}).Await().Release()
	caller.Release()
	return call.PromptResult("dat_cr_reject")
}

// RejectsLost is the fault under which PlayForced has a repeated request meet a reject.
const RejectsLost = "drop:rej:1-2"
