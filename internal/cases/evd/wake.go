package evd

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	wait := suite.Manual("dat_evd_wait")
	suite.Register(
		suite.Case{Name: "evd/completion-as-the-wait-begins", Basis: wait, Run: completionAsTheWaitBegins,
			Rule: "A completion that comes after a wait has looked, and before it has asked to be woken, ends that wait."},
		suite.Case{Name: "evd/threshold-one-by-one", Basis: wait, Run: thresholdOneByOne,
			Rule: "A waiter that each completion wakes goes back to sleep, and is woken again, until its threshold is reached."},
		suite.Case{Name: "evd/expires-after-a-wake-up", Basis: wait, Run: expiresAfterAWakeUp,
			Rule: "A wake-up is used up: after it the next wait sleeps, and expires."},
	)
}

func completionAsTheWaitBegins(t *suite.T) {
	client, server := fixture.Pair(t)
	wait := func(cookie int, release func()) {
		waiter := fixture.Block(t, func() error { return waitError(server.Recv, dapl.Forever, 1) })
		deliver(t, client, server, cookie, 1)
		release()
		t.Must(waiter.Result("dat_evd_wait"))
	}
	wait(0, func() {}) // This uses up the request to be woken that a new dispatcher may have made.
	wait(1, fixture.HoldAt(t, ledger.Point{Function: "ibv_req_notify_cq", During: "dat_evd_wait"}).Release)
}

func thresholdOneByOne(t *suite.T) {
	const threshold = 4
	client, server := fixture.Pair(t)
	waiter, _ := server.Recv.Waiter(threshold)
	for i := range threshold {
		fixture.Idle(t)
		suite.Require(t, "the wait ends early", false, waiter.Returned())
		deliver(t, client, server, i, 1)
	}
	t.Must(waiter.Result("dat_evd_wait"))
}

func expiresAfterAWakeUp(t *suite.T) {
	q := softwareQueue(t, 4)
	for _, timeout := range []time.Duration{time.Minute, dapl.Forever} {
		waiter := fixture.Block(t, func() error { return waitError(q, timeout, 1) })
		post(t, q, 0, 1)
		t.Must(waiter.Result("dat_evd_wait"))
		t.Returns("the next wait", 5*time.Second, func() {
			t.ErrorIs("the next wait", waitError(q, time.Millisecond, 1), dapl.ErrTimeoutExpired)
		})
	}
}
