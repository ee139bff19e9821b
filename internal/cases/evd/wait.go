package evd

import (
	"errors"
	"math"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// eachKind runs check, under a step of its name, on an empty dispatcher for each way in which providers wait.
func eachKind(t *suite.T, check func(q *fixture.Queue)) {
	a := fixture.Open(t)
	t.Step("software")
	check(a.Queue(8, dapl.StreamSoftware))
	t.Step("completions")
	check(a.Queue(8, dapl.StreamDTO))
	t.Step("completions with a CNO")
	check(a.QueueOn(a.CNO(), 8, dapl.StreamDTO))
}

func init() {
	suite.Register(
		suite.Case{Name: "evd/empty", Basis: suite.Manual("dat_evd_dequeue"), Run: empty,
			Rule: "On an empty dispatcher a dequeue gives DAT_QUEUE_EMPTY, and a wait with no timeout DAT_TIMEOUT_EXPIRED."},
		suite.Case{Name: "evd/wait-timeout", Basis: suite.Manual("dat_evd_wait"), Run: waitTimeout,
			Rule: "A wait on an empty dispatcher lasts as many microseconds as it was told, and then expires."},
		suite.Case{Name: "evd/wait-long-timeout", Basis: suite.Manual("dat_evd_wait"), Run: waitLongTimeout,
			Rule: "Timeouts of whole seconds, and those that need all 32 bits, " +
				"neither expire early nor keep an event from waking the waiter."},
		suite.Case{Name: "evd/wait-counts-the-rest", Basis: suite.Manual("dat_evd_wait"), Run: waitCountsTheRest,
			Rule: "A wait takes one event, the first, and reports how many are left."},
		suite.Case{Name: "evd/null-event", Basis: suite.Robustness, Run: nullEvent,
			Rule: "A wait or a dequeue with nowhere to store the event is refused, and loses none."},
		suite.Case{Name: "evd/waiter-is-exclusive", Basis: suite.Manual("dat_evd_wait"), Run: waiterIsExclusive,
			Rule: "While a thread waits, other waits and dequeues give DAT_INVALID_STATE and leave the event to it."},
		suite.Case{Name: "evd/completion-wakes", Basis: suite.Manual("dat_evd_wait"), Run: completionWakes,
			Rule: "Every completion wakes a thread that waits without a timeout, with or without a CNO."},
		suite.Case{Name: "evd/software-event-wakes-with-cno", Basis: suite.Manual("dat_evd_post_se"), Run: softwareEventWakes,
			Rule: "A software event wakes the waiter of a dispatcher that also takes completions, and has a CNO."},
		suite.Case{Name: "evd/connection-wakes", Basis: suite.Manual("dat_evd_wait"), Run: connectionWakes,
			Rule: "A request, an establishment and a disconnection each wake a thread that waits without a timeout."},
		suite.Case{Name: "evd/dequeue-polls", Basis: suite.Manual("dat_evd_dequeue"), Run: dequeuePolls,
			Rule: "Dequeuing alone, with no wait, finds every completion, in order and with its dispatcher's handle."},
		suite.Case{Name: "evd/shared-by-endpoints", Basis: suite.Manual("dat_ep_create"), Run: sharedByEndpoints,
			Rule: "Endpoints that share a dispatcher each get their own handle and cookie in its completions."},
		suite.Case{Name: "evd/wait-longest-timeout", Basis: suite.Manual("dat_evd_wait"), Run: waitLongestTimeout,
			Rule: "The longest timeout short of DAT_TIMEOUT_INFINITE does not expire at once."},
		suite.Case{Name: "evd/threshold-not-reached", Basis: suite.Manual("dat_evd_wait"), Run: thresholdNotReached,
			Rule: "A wait below its threshold expires, takes nothing, and reports how many events there are."},
		suite.Case{Name: "evd/threshold-wakes", Basis: suite.Manual("dat_evd_wait"), Run: thresholdWakes,
			Rule: "A waiter sleeps until its threshold is reached, and then gets the first event."},
		suite.Case{Name: "evd/threshold-completions", Basis: suite.Manual("dat_evd_wait"), Run: thresholdCompletions,
			Rule: "A threshold counts completions too, and none is lost below it."},
		suite.Case{Name: "evd/threshold-invalid", Basis: suite.Manual("dat_evd_wait"), Run: thresholdInvalid,
			Rule: "A threshold below 1 or above the queue length is refused; one of the queue length is not."},
		suite.Case{Name: "evd/threshold-with-solicited-wait", Basis: suite.Manual("dat_evd_wait"),
			Run:  thresholdWithSolicitedWait,
			Rule: "A threshold above 1 is refused on the dispatcher of an endpoint that waits for solicited messages."},
	)
}

func empty(t *suite.T) {
	eachKind(t, func(q *fixture.Queue) {
		t.ErrorIs("dequeue", fixture.Err(q.Dequeue()), dapl.ErrQueueEmpty)
		_, more, err := q.WaitOnce(0, 1)
		t.ErrorIs("wait", err, dapl.ErrTimeoutExpired)
		suite.Equal(t, "nmore", 0, more)
	})
}

func waitTimeout(t *suite.T) {
	const timeout = 8 * time.Millisecond
	eachKind(t, func(q *fixture.Queue) {
		start := time.Now()
		var err error
		t.Returns("dat_evd_wait", 5*time.Second, func() { _, _, err = q.WaitOnce(timeout, 1) })
		t.ErrorIs("wait", err, dapl.ErrTimeoutExpired)
		stage.AtLeast(t, "time waited", timeout, time.Since(start))
	})
}

func waitLongTimeout(t *suite.T) {
	client, server := fixture.Pair(t)
	software := client.Adapter.Queue(4, dapl.StreamSoftware)
	for _, timeout := range []time.Duration{60 * time.Second, 1 << 31 * time.Microsecond, 70 * time.Minute} {
		for q, wake := range map[*fixture.Queue]func(){
			software:    func() { post(t, software, 0, 1) },
			server.Recv: func() { deliver(t, client, server, 0, 1) },
		} {
			waiter := fixture.Block(t, func() error { return waitError(q, timeout, 1) })
			wake()
			t.NoError("wait", waiter.Result("dat_evd_wait"))
		}
	}
}

func waitCountsTheRest(t *suite.T) {
	q := queueWith(t, fixture.Open(t), 8, 5)
	for i := range 5 {
		event, more, err := q.WaitOnce(0, 1)
		t.Must(err)
		suite.Equal(t, "event", uintptr(i+1), event.Software)
		suite.Equal(t, "nmore", 4-i, more)
	}
}

func nullEvent(t *suite.T) {
	q := queueWith(t, fixture.Open(t), 4, 1)
	t.ErrorIs("wait", dapl.Misuse{}.WaitIntoNull(q.EVD), dapl.ErrInvalidParameter)
	t.ErrorIs("dequeue", dapl.Misuse{}.DequeueIntoNull(q.EVD), dapl.ErrInvalidParameter)
	drain(t, q, 1)
}

func waiterIsExclusive(t *suite.T) {
	q := softwareQueue(t, 4)
	waiter, event := q.Waiter(1)
	t.ErrorIs("a second wait", waitError(q, 0, 1), dapl.ErrInvalidState)
	t.ErrorIs("a dequeue", fixture.Err(q.Dequeue()), dapl.ErrInvalidState)
	post(t, q, 0, 1)
	t.Must(waiter.Result("the first wait"))
	suite.Equal(t, "its event", 1, event.Software)
	q.Empty("afterwards")
}

func completionWakes(t *suite.T) {
	a := fixture.Open(t)
	for step, cno := range map[string]*dapl.CNO{"without a CNO": nil, "with a CNO": a.CNO()} {
		t.Step(step)
		q := a.QueueOn(cno, fixture.Depth, dapl.StreamDTO)
		client, server := stage.ReceivingOn(a, q)
		for i := range 4 {
			waiter, event := q.Waiter(1)
			deliver(t, client, server, i, 1)
			t.Must(waiter.Result("dat_evd_wait"))
			suite.Equal(t, "cookie", uint64(i+1), event.DTO.Cookie)
		}
	}
}

func softwareEventWakes(t *suite.T) {
	a := fixture.Open(t)
	a.Need("software+dto")
	q := a.QueueOn(a.CNO(), fixture.Depth, dapl.StreamDTO|dapl.StreamSoftware)
	waiter, event := q.Waiter(1)
	post(t, q, 0, 1)
	t.Must(waiter.Result("dat_evd_wait"))
	suite.Equal(t, "event", dapl.EventSoftware, event.Number)
}

func connectionWakes(t *suite.T) {
	a := fixture.Open(t)
	client, server, listener := a.Endpoint(), a.Endpoint(), a.Listen()
	wakes := func(q *fixture.Queue, number dapl.EventNumber, cause func()) *dapl.Event {
		waiter, event := q.Waiter(1)
		cause()
		t.Must(waiter.Result("the wait for " + number.String()))
		suite.Require(t, "event", number, event.Number)
		return event
	}
	request := wakes(listener.Requests, dapl.EventRequest, func() { client.Dial(listener.Target, nil) })
	wakes(client.Conn, dapl.EventEstablished, func() { t.Must(request.Request.CR.Accept(server.EP, nil)) })
	server.Expect(dapl.EventEstablished)
	wakes(server.Conn, dapl.EventDisconnected, func() { t.Must(client.Disconnect(dapl.Graceful)) })
	client.Expect(dapl.EventDisconnected)
}

func dequeuePolls(t *suite.T) {
	client, server := fixture.Pair(t)
	deliver(t, client, server, 0, 8)
	for i := range uint64(8) {
		var event dapl.Event
		fixture.Eventually(t, "a completion", func() bool { return fixture.Get(server.Recv.Poll(&event))(t) })
		suite.Equal(t, "cookie", i+1, event.DTO.Cookie)
		fixture.Same(t, "evd_handle", server.Recv.Handle(), event.EVD)
	}
	server.Recv.Empty("after eight")
}

func sharedByEndpoints(t *suite.T) {
	a := fixture.Open(t)
	q := a.Queue(4*fixture.Depth, dapl.StreamDTO)
	listener := a.Listen()
	var clients, servers [3]*fixture.Endpoint
	for i := range servers {
		clients[i], servers[i] = a.Endpoint(), a.Endpoint(fixture.WithQueues(q, nil, nil))
		listener.Join(clients[i], servers[i])
	}
	for turn, i := range []int{2, 0, 1, 0, 2} {
		deliver(t, clients[i], servers[i], turn, 1)
		servers[i].Received(uint64(turn + 1))
	}
}

func waitLongestTimeout(t *suite.T) {
	q := softwareQueue(t, 4)
	var event dapl.Event
	waiter := fixture.Start(t, func() (err error) {
		event, _, err = q.WaitOnce((math.MaxUint32-1)*time.Microsecond, 1)
		return err
	})
	waiter.Stuck()
	post(t, q, 0, 1)
	if !t.NoError("wait", waiter.Result("dat_evd_wait")) {
		event = q.Next()
	}
	suite.Equal(t, "the event", 1, event.Software)
}

func thresholdNotReached(t *suite.T) {
	q := queueWith(t, fixture.Open(t), 8, 2)
	_, more, err := q.WaitOnce(time.Millisecond, 3)
	t.ErrorIs("wait for three of two", err, dapl.ErrTimeoutExpired)
	suite.Equal(t, "nmore", 2, more)
	drain(t, q, 2)
}

func thresholdWakes(t *suite.T) {
	q := queueWith(t, fixture.Open(t), 8, 1)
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
	t.ErrorIs("wait for four of two", waitError(server.Recv, time.Millisecond, 4), dapl.ErrTimeoutExpired)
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
		length := lengthOf(t, q)
		for what, threshold := range map[string]int{"zero": 0, "negative": -1, "above the length": length + 1} {
			t.ErrorIs(what, waitError(q, 0, threshold), dapl.ErrInvalidParameter)
		}
		t.ErrorIs("the length", waitError(q, 0, length), dapl.ErrTimeoutExpired)
	})
}

func thresholdWithSolicitedWait(t *suite.T) {
	e := fixture.Open(t).Endpoint(func(s *fixture.EndpointSpec) {
		s.Attr.RecvCompletionFlags = dapl.CompletionSolicitedWait
	})
	_, more, err := e.Recv.WaitOnce(0, 2)
	if t.ErrorIs("wait", err, dapl.ErrInvalidState); errors.Is(err, dapl.ErrTimeoutExpired) {
		suite.Equal(t, "nmore", 0, more)
	}
	t.ErrorIs("a threshold of 1", waitError(e.Recv, 0, 1), dapl.ErrTimeoutExpired)
	t.ErrorIs("the other dispatcher", waitError(e.Request, 0, 2), dapl.ErrTimeoutExpired)
}
