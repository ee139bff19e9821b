package evd

import (
	"fmt"
	"math"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "evd/software-event", Basis: suite.Manual("dat_evd_post_se"), Run: softwareEvent,
			Rule: "A software event comes back once, with its number, its dispatcher and every bit of its pointer."},
		suite.Case{Name: "evd/order", Basis: suite.Manual("dat_evd_dequeue"), Run: order,
			Rule: "Events leave in the order in which they came, by wait or by dequeue, however often the queue wraps."},
		suite.Case{Name: "evd/holds-its-length", Basis: suite.Manual("dat_evd_query"), Run: holdsItsLength,
			Rule: "A dispatcher holds as many events as dat_evd_query says."},
		suite.Case{Name: "evd/software-full", Basis: suite.Manual("dat_evd_post_se"), Run: softwareFull,
			Rule: "Posting to a full dispatcher gives DAT_QUEUE_FULL, and neither queues the event nor disturbs the others."},
		suite.Case{Name: "evd/software-full-is-no-overflow", Basis: suite.Manual("dat_evd_post_se"),
			Run:  softwareFullIsNoOverflow,
			Rule: "A software event refused by a full dispatcher leaves the asynchronous dispatcher unaffected."},
		suite.Case{Name: "evd/software-invalid", Basis: suite.Manual("dat_evd_post_se"), Run: softwareInvalid,
			Rule: "Only a software event can be posted, and only to a dispatcher of the software stream."},
		suite.Case{Name: "evd/software-beside-completions", Basis: suite.Manual("dat_evd_post_se"),
			Run:  softwareBesideCompletions,
			Rule: "A dispatcher of software events and completions delivers both, each stream in its order."},
		suite.Case{Name: "evd/software-wakes-dto-waiter", Basis: suite.Manual("dat_evd_post_se"), Run: softwareWakesDTOWaiter,
			Rule: "A software event wakes a thread that waits on a dispatcher which also takes completions."},
	)
}

func softwareEvent(t *suite.T) {
	q := softwareQueue(t, 4)
	for _, value := range []uintptr{0, 1, math.MaxUint, math.MaxUint/3 ^ 0xff} {
		t.Must(q.PostSoftware(value))
		event := fixture.Get(q.Dequeue())(t)
		suite.Equal(t, "event", dapl.EventSoftware, event.Number)
		fixture.Same(t, "evd_handle", q.Handle(), event.EVD)
		fixture.Same(t, "pointer", value, event.Software)
		q.Empty("after the event")
	}
}

func order(t *suite.T) {
	const length = 7
	q := softwareQueue(t, length)
	posted, taken := 0, 0
	for range 200 {
		for n := t.Rand().IntN(length - (posted - taken) + 1); n > 0; n-- {
			posted++
			t.Must(q.PostSoftware(uintptr(posted)))
		}
		for n := t.Rand().IntN(posted - taken + 1); n > 0; n-- {
			taken++
			if t.Rand().IntN(2) == 0 {
				fixture.Same(t, "dequeued event", uintptr(taken), fixture.Get(q.Dequeue())(t).Software)
			} else {
				fixture.Same(t, "awaited event", uintptr(taken), q.Next().Software)
			}
		}
	}
}

func holdsItsLength(t *suite.T) {
	a := fixture.Open(t)
	for _, asked := range []int{1, 2, 7, 8, 9, 255, 256} {
		t.Step(fmt.Sprintf("length %d", asked))
		q := a.Queue(asked, dapl.StreamSoftware)
		holds(t, q, lengthOf(t, q))
	}
}

func softwareFull(t *suite.T) {
	t.Leaves(dapl.EventAsyncEVDOverflow) // Whether it may come has a case of its own.
	q, length := fullQueue(t, fixture.Open(t))
	drain(t, q, length)
	t.Step("use it again")
	holds(t, q, length)
}

func softwareFullIsNoOverflow(t *suite.T) {
	a := fixture.Open(t)
	q, length := fullQueue(t, a)
	a.Async.Empty("the asynchronous dispatcher")
	drain(t, q, length)
}

func softwareInvalid(t *suite.T) {
	a := fixture.Open(t)
	q, other := a.Queue(4, dapl.StreamSoftware), a.Queue(4, dapl.StreamConnection)
	t.ErrorIs("a NULL event", dapl.Misuse{}.PostNullEvent(q.EVD), dapl.ErrInvalidParameter)
	t.ErrorIs("a completion", dapl.Misuse{}.PostEventNumber(q.EVD, dapl.EventCompletion), dapl.ErrInvalidParameter)
	t.ErrorIs("to a connection dispatcher", other.PostSoftware(1), dapl.ErrInvalidParameter, dapl.ErrInvalidHandle)
	q.Empty("the software dispatcher")
	other.Empty("the connection dispatcher")
}

func softwareBesideCompletions(t *suite.T) {
	a := fixture.Open(t)
	q := mergedQueue(t, a)
	client, server := stage.ReceivingOn(a, q)
	for i := range 4 {
		deliver(t, client, server, i, 1)
		post(t, q, i, 1)
	}

	var software, completions uint64
	for range 8 {
		if event := q.Expect(dapl.EventSoftware, dapl.EventCompletion); event.Number == dapl.EventSoftware {
			software++
			suite.Equal(t, "software event", software, uint64(event.Software))
		} else {
			completions++
			suite.Equal(t, "completion", completions, event.DTO.Cookie)
		}
	}
	suite.Equal(t, "software events", 4, software)
	q.Empty("after all eight")
}

func softwareWakesDTOWaiter(t *suite.T) {
	a := fixture.Open(t)
	q := mergedQueue(t, a)
	client, server := stage.ReceivingOn(a, q)
	waiter, event := q.Waiter(1)
	post(t, q, 0, 1)
	rescued := false
	t.Must(stage.Woken(t, waiter, "dat_evd_wait", func() {
		deliver(t, client, server, 0, 1)
		rescued = true
	}))
	suite.Equal(t, "event", dapl.EventSoftware, event.Number)
	suite.Equal(t, "pointer", 1, event.Software)
	if rescued {
		server.Received(1)
	}
}

func mergedQueue(t *suite.T, a *fixture.Adapter) *fixture.Queue {
	a.Need(offer.SoftwareWithDTO)
	return a.Queue(2*fixture.Depth, dapl.StreamSoftware|dapl.StreamDTO)
}

// fullQueue posts software events until one is refused, and returns how many were not.
func fullQueue(t *suite.T, a *fixture.Adapter) (q *fixture.Queue, length int) {
	q = a.Queue(4, dapl.StreamSoftware)
	length = lengthOf(t, q)
	post(t, q, 0, length)
	t.ErrorIs("one event too many", q.PostSoftware(0), dapl.ErrQueueFull)
	return q, length
}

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
		if event.Number != dapl.EventSoftware {
			suite.Equal(t, "queued events", "a software event", "something else")
			return
		}
		suite.Equal(t, "queued events", uintptr(i+1), event.Software)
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

func lengthOf(t *suite.T, q *fixture.Queue) int { return fixture.Get(q.Query())(t).Length }

// stateOf leaves out the bits that tell how notification is configured.
func stateOf(t *suite.T, q *fixture.Queue) dapl.EVDState {
	return fixture.Get(q.Query())(t).State & (dapl.EVDEnabled | dapl.EVDDisabled | dapl.EVDWaitable | dapl.EVDUnwaitable)
}

// softwareQueue opens an adapter with an empty dispatcher of software events.
func softwareQueue(t *suite.T, length int) *fixture.Queue {
	return fixture.Open(t).Queue(length, dapl.StreamSoftware)
}

// waitError keeps only the error of a wait.
func waitError(q *fixture.Queue, timeout time.Duration, threshold int) error {
	_, _, err := q.WaitOnce(timeout, threshold)
	return err
}

// holds fills an empty dispatcher with n events, and drains it.
func holds(t *suite.T, q *fixture.Queue, n int) {
	post(t, q, 0, n)
	drain(t, q, n)
}
