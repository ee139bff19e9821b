package evd

import (
	"math"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// A kind is a way in which providers implement waiting.
var kinds = []struct {
	name    string
	streams dapl.EVDFlags
	cno     bool
}{
	{"software", dapl.StreamSoftware, false},
	{"completions", dapl.StreamDTO, false},
	{"completions with a CNO", dapl.StreamDTO, true},
}

// eachKind runs check on an empty dispatcher of each kind, under a step of its name.
func eachKind(t *suite.T, check func(q *fixture.Queue)) {
	a := fixture.Open(t)
	for _, kind := range kinds {
		t.Step(kind.name)
		var cno *dapl.CNO
		if kind.cno {
			cno = a.CNO()
		}
		check(a.QueueOn(cno, 8, kind.streams))
	}
}

func init() {
	suite.Register(
		suite.Case{
			Name: "evd/empty", Basis: suite.Manual("dat_evd_dequeue"), Run: empty,
			Rule: "On an empty dispatcher a dequeue gives DAT_QUEUE_EMPTY, and a wait with no timeout DAT_TIMEOUT_EXPIRED.",
		},
		suite.Case{
			Name: "evd/wait-timeout", Basis: suite.Manual("dat_evd_wait"), Run: waitTimeout,
			Rule: "A wait on an empty dispatcher lasts as many microseconds as it was told, and then expires.",
		},
		suite.Case{
			Name: "evd/wait-long-timeout", Basis: suite.Manual("dat_evd_wait"), Run: waitLongTimeout,
			Rule: "Timeouts of whole seconds, and those that need all 32 bits, neither expire early nor keep an event from waking the waiter.",
		},
		suite.Case{
			Name: "evd/wait-counts-the-rest", Basis: suite.Manual("dat_evd_wait"), Run: waitCountsTheRest,
			Rule: "A wait takes one event, the first, and reports how many are left.",
		},
		suite.Case{
			Name: "evd/null-event", Basis: suite.Robustness, Run: nullEvent,
			Rule: "A wait or a dequeue with nowhere to store the event is refused, and loses none.",
		},
		suite.Case{
			Name: "evd/waiter-is-exclusive", Basis: suite.Manual("dat_evd_wait"), Run: waiterIsExclusive,
			Rule: "While a thread waits, other waits and dequeues give DAT_INVALID_STATE and leave the event to it.",
		},
		suite.Case{
			Name: "evd/completion-wakes", Basis: suite.Manual("dat_evd_wait"), Run: completionWakes,
			Rule: "Every completion wakes a thread that waits without a timeout, with or without a CNO.",
		},
		suite.Case{
			Name: "evd/connection-wakes", Basis: suite.Manual("dat_evd_wait"), Run: connectionWakes,
			Rule: "A request, an establishment and a disconnection each wake a thread that waits without a timeout.",
		},
		suite.Case{
			Name: "evd/dequeue-polls", Basis: suite.Manual("dat_evd_dequeue"), Run: dequeuePolls,
			Rule: "Dequeuing alone, with no wait, finds every completion, in order and with its dispatcher's handle.",
		},
		suite.Case{
			Name: "evd/shared-by-endpoints", Basis: suite.Manual("dat_ep_create"), Run: sharedByEndpoints,
			Rule: "Endpoints that share a dispatcher each get their own handle and cookie in its completions.",
		},
		suite.Case{
			Name: "evd/wait-longest-timeout", Basis: suite.Manual("dat_evd_wait"), Run: waitLongestTimeout,
			Rule: "The longest timeout short of DAT_TIMEOUT_INFINITE does not expire at once.",
		},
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
		if waited := time.Since(start); waited < timeout {
			t.Mismatch("time waited", "at least "+timeout.String(), waited.String())
		}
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
			waiter := fixture.Block(t, func() error {
				_, _, err := q.WaitOnce(timeout, 1)
				return err
			})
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
	q := fixture.Open(t).Queue(4, dapl.StreamSoftware)
	waiter, event := q.Waiter(1)
	_, _, err := q.WaitOnce(0, 1)
	t.ErrorIs("a second wait", err, dapl.ErrInvalidState)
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
		client, server := a.Endpoint(), a.Endpoint(fixture.WithQueues(q, nil, nil))
		fixture.Connect(client, server)
		for i := range 4 {
			waiter, event := q.Waiter(1)
			deliver(t, client, server, i, 1)
			t.Must(waiter.Result("dat_evd_wait"))
			suite.Equal(t, "cookie", uint64(i+1), event.DTO.Cookie)
		}
	}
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
	q := fixture.Open(t).Queue(4, dapl.StreamSoftware)
	waiter := fixture.Start(t, func() error {
		_, _, err := q.WaitOnce((math.MaxUint32-1)*time.Microsecond, 1)
		return err
	})
	if waiter.Stuck() {
		post(t, q, 0, 1)
	}
	t.NoError("wait", waiter.Result("dat_evd_wait"))
}
