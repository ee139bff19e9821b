package evd

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{
			Name: "evd/threshold-not-reached", Basis: suite.Manual("dat_evd_wait"), Run: thresholdNotReached,
			Rule: "A wait below its threshold expires, takes nothing, and reports how many events there are.",
		},
		suite.Case{
			Name: "evd/threshold-wakes", Basis: suite.Manual("dat_evd_wait"), Run: thresholdWakes,
			Rule: "A waiter sleeps until its threshold is reached, and then gets the first event.",
		},
		suite.Case{
			Name: "evd/threshold-completions", Basis: suite.Manual("dat_evd_wait"), Run: thresholdCompletions,
			Rule: "A threshold counts completions too, and none is lost below it.",
		},
		suite.Case{
			Name: "evd/threshold-invalid", Basis: suite.Manual("dat_evd_wait"), Run: thresholdInvalid,
			Rule: "A threshold below 1 or above the queue length is refused; one of the queue length is not.",
		},
		suite.Case{
			Name: "evd/threshold-with-solicited-wait", Basis: suite.Manual("dat_evd_wait"), Run: thresholdWithSolicitedWait,
			Rule: "A threshold above 1 is refused on the dispatcher of an endpoint that waits for solicited messages.",
		},
	)
}

func thresholdNotReached(t *suite.T) {
	q := queueWith(t, fixture.Open(t), 8, 2)
	_, more, err := q.WaitOnce(time.Millisecond, 3)
	t.ErrorIs("wait for three of two", err, dapl.ErrTimeoutExpired)
	suite.Equal(t, "nmore", 2, more)
	drain(t, q, 2)
}

func thresholdWakes(t *suite.T) {
	q := fixture.Open(t).Queue(8, dapl.StreamSoftware)
	post(t, q, 0, 1)
	waiter, event := q.Waiter(3)
	post(t, q, 1, 1)
	suite.Require(t, "asleep with two of three events", true, waiter.Stuck())
	post(t, q, 2, 1)
	t.Must(waiter.Result("dat_evd_wait"))
	suite.Equal(t, "event", 1, event.Software)
	suite.Equal(t, "the next event", 2, q.Next().Software)
}

func thresholdCompletions(t *suite.T) {
	client, server := fixture.Pair(t)
	deliver(t, client, server, 0, 2)
	_, _, err := server.Recv.WaitOnce(time.Millisecond, 4)
	t.ErrorIs("wait for four of two", err, dapl.ErrTimeoutExpired)
	waiter, event := server.Recv.Waiter(4)
	deliver(t, client, server, 2, 2)
	t.Must(waiter.Result("dat_evd_wait"))
	suite.Equal(t, "cookie", 1, event.DTO.Cookie)
	for cookie := uint64(2); cookie <= 4; cookie++ {
		suite.Equal(t, "cookie of a dequeued event", cookie, fixture.Get(server.Recv.Dequeue())(t).DTO.Cookie)
	}
}

func thresholdInvalid(t *suite.T) {
	eachKind(t, func(q *fixture.Queue) {
		length := fixture.Get(q.Query())(t).Length
		for what, threshold := range map[string]int{"zero": 0, "negative": -1, "above the length": length + 1} {
			_, _, err := q.WaitOnce(0, threshold)
			t.ErrorIs(what, err, dapl.ErrInvalidParameter)
		}
		_, _, err := q.WaitOnce(0, length)
		t.ErrorIs("the length", err, dapl.ErrTimeoutExpired)
	})
}

func thresholdWithSolicitedWait(t *suite.T) {
	e := fixture.Open(t).Endpoint(func(s *fixture.EndpointSpec) { s.Attr.RecvCompletionFlags = dapl.CompletionSolicitedWait })
	_, _, err := e.Recv.WaitOnce(0, 2)
	t.ErrorIs("wait", err, dapl.ErrInvalidState, dapl.ErrInvalidParameter)
}
