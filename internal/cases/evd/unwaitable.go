package evd

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "evd/unwaitable", Basis: suite.Manual("dat_evd_set_unwaitable"), Run: unwaitable,
			Rule: "An unwaitable dispatcher says so and refuses waits, until the state is cleared; both calls can be repeated."},
		suite.Case{Name: "evd/unwaitable-keeps-events", Basis: suite.Manual("dat_evd_set_unwaitable"),
			Run:  unwaitableKeepsEvents,
			Rule: "An unwaitable dispatcher still takes events and lets them be dequeued, but gives none to a wait."},
		suite.Case{Name: "evd/unwaitable-wakes", Basis: suite.Manual("dat_evd_set_unwaitable"), Run: unwaitableWakes,
			Rule: "Making a dispatcher unwaitable wakes its waiter with DAT_INVALID_STATE."},
		suite.Case{Name: "evd/unwaitable-wakes-dto-waiter", Basis: suite.Manual("dat_evd_set_unwaitable"),
			Run:  unwaitableWakesDTOWaiter,
			Rule: "Making a dispatcher unwaitable wakes its waiter also if it takes completions and has no CNO."},
		suite.Case{Name: "evd/disabled-still-delivers", Basis: suite.Manual("dat_evd_disable"), Run: disabledStillDelivers,
			Rule: "Disabling shows in the state, and concerns only the CNO: events still arrive and wake a waiter."},
	)
}

func unwaitable(t *suite.T) {
	eachKind(t, func(q *fixture.Queue) {
		for range 2 {
			t.Must(q.SetUnwaitable())
			suite.Equal(t, "state when set", dapl.EVDEnabled|dapl.EVDUnwaitable, stateOf(t, q))
			t.ErrorIs("wait when set", waitError(q, 0, 1), dapl.ErrInvalidState)
		}
		for range 2 {
			t.Must(q.ClearUnwaitable())
			suite.Equal(t, "state when cleared", dapl.EVDEnabled|dapl.EVDWaitable, stateOf(t, q))
			t.ErrorIs("wait when cleared", waitError(q, 0, 1), dapl.ErrTimeoutExpired)
		}
	})
}

func unwaitableKeepsEvents(t *suite.T) {
	q := queueWith(t, fixture.Open(t), 4, 1)
	t.Must(q.SetUnwaitable())
	post(t, q, 1, 1)
	t.ErrorIs("wait", waitError(q, 0, 1), dapl.ErrInvalidState)
	drain(t, q, 2)
}

func unwaitableWakes(t *suite.T) {
	a := fixture.Open(t)
	t.Step("connection events")
	evict(t, a.Queue(4, dapl.StreamConnection), func() {})
	t.Step("requests")
	evict(t, a.Queue(4, dapl.StreamCR), func() {})
	t.Step("completions with a CNO")
	evict(t, a.QueueOn(a.CNO(), 4, dapl.StreamDTO), func() {})
}

func unwaitableWakesDTOWaiter(t *suite.T) {
	a := fixture.Open(t)
	q := a.Queue(fixture.Depth, dapl.StreamDTO)
	client, server := stage.ReceivingOn(a, q)
	rescued := false
	evict(t, q, func() {
		deliver(t, client, server, 0, 1)
		rescued = true
	})
	t.Must(q.ClearUnwaitable())
	if rescued {
		server.Received(1)
	}
	fixture.Ping(client, server)
}

func disabledStillDelivers(t *suite.T) {
	q := softwareQueue(t, 4)
	t.Must(q.Disable())
	suite.Equal(t, "state when disabled", dapl.EVDDisabled|dapl.EVDWaitable, stateOf(t, q))
	waiter, _ := q.Waiter(1)
	post(t, q, 0, 1)
	t.Must(waiter.Result("dat_evd_wait"))
	t.Must(q.Enable())
	suite.Equal(t, "state when enabled", dapl.EVDEnabled|dapl.EVDWaitable, stateOf(t, q))
}

func evict(t *suite.T, q *fixture.Queue, rescue func()) {
	waiter, _ := q.Waiter(1)
	t.Must(q.SetUnwaitable())
	t.ErrorIs("the wait", stage.Woken(t, waiter, "dat_evd_wait", rescue), dapl.ErrInvalidState)
}
