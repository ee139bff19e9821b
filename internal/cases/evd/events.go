package evd

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// queueWith returns a dispatcher that holds the software events 1 to n.
func queueWith(t *suite.T, a *fixture.Adapter, length, n int) *fixture.Queue {
	q := a.Queue(length, dapl.StreamSoftware)
	post(t, q, 0, n)
	return q
}

// post posts n software events, numbered from after+1.
func post(t *suite.T, q *fixture.Queue, after, n int) {
	for i := range n {
		t.Must(q.PostSoftware(uintptr(after + 1 + i)))
	}
}

// drain checks that the dispatcher holds exactly the software events 1 to n.
func drain(t *suite.T, q *fixture.Queue, n int) {
	for i := range n {
		event := fixture.Get(q.Dequeue())(t)
		if event.Number != dapl.EventSoftware || event.Software != uintptr(i+1) {
			t.Fatalf("queued events", "event %d of %d is %v with value %#x", i+1, n, event, event.Software)
		}
	}
	q.Empty("after the queued events")
}

// deliver completes n receives of to, with cookies from after+1, and leaves them on its dispatcher.
func deliver(t *suite.T, from, to *fixture.Endpoint, after, n int) {
	out, in := from.Buffer(8), to.Buffer(8)
	for i := range n {
		cookie := uint64(after + 1 + i)
		t.Must(to.PostRecv(cookie, 0, in.All()))
		t.Must(from.PostSend(cookie, 0, out.All()))
		from.Sent(cookie)
	}
}
