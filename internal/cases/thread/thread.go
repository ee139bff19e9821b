// Package thread holds the cases for consumers with several threads. No two threads post to one queue
// of an endpoint, which a provider that is not thread-safe does not allow.
package thread

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

const threads = 4

func init() {
	suite.Register(
		suite.Case{Name: "thread/software-events", Basis: suite.Manual("dat_evd_post_se"), Run: softwareEvents,
			Rule: "Events that several threads post to one dispatcher all reach its waiter, each thread's in order."},
		suite.Case{Name: "thread/competing-dequeuers", Basis: suite.Manual("dat_evd_dequeue"), Run: competingDequeuers,
			Rule: "When several threads dequeue from one dispatcher, each completion goes to exactly one."},
		suite.Case{Name: "thread/cno-waiters", Basis: suite.Manual("dat_cno_wait"), Run: cnoWaiters,
			Rule: "Several threads that wait on one CNO and drain its dispatchers, under load, " +
				"see each completion exactly once."},
		suite.Case{Name: "thread/no-lost-wake-up", Basis: suite.Manual("dat_evd_wait"), Run: noLostWakeUp,
			Rule: "Two threads that wake each other by messages, each in a single long wait, never miss one."},
		suite.Case{Name: "thread/post-beside-a-waiter", Basis: suite.Manual("dat_evd_wait"), Run: postBesideAWaiter,
			Rule: "One thread can post to an endpoint while another takes its completions, and the queue's places are reused."},
		suite.Case{Name: "thread/separate-connections", Basis: suite.Robustness, Run: separateConnections,
			Rule: "Threads that each connect, use and free endpoints of their own on one adapter do not disturb each other."},
		suite.Case{Name: "thread/create-and-free", Basis: suite.Robustness, Run: createAndFree,
			Rule: "Threads that create and free objects of their own on one adapter leave its counts right."},
		suite.Case{Name: "thread/concurrent-opens", Basis: suite.Manual("dat_ia_open"), Run: concurrentOpens,
			Rule: "Several threads can open an adapter at once, and each gets one of its own."},
		suite.Case{Name: "thread/signal-during-a-wait", Basis: suite.Manual("dat_evd_wait"), Run: signalDuringAWait,
			Rule: "A signal leaves a wait waiting or ends it with DAT_INTERRUPTED_CALL, " +
				"and either way the next event is delivered."},
		suite.Case{Name: "thread/idle", Basis: suite.Robustness, Run: idle,
			Rule: "With a connection up, a listener, and threads blocked in waits, a provider uses next to no processor time."},
	)
}

func softwareEvents(t *suite.T) {
	const each = 250
	q := fixture.Open(t).Queue(threads*each, dapl.StreamSoftware)
	posted := t.Go(func() {
		t.Parallel(threads, func(thread int) {
			for i := range each {
				t.Must(q.PostSoftware(uintptr(thread*each + i)))
			}
		})
	})
	var next [threads]int
	for range threads * each {
		event, _, err := q.WaitOnce(t.Scale(10*time.Second), 1)
		t.Must(err)
		thread := int(event.Software) / each % threads
		fixture.Same(t, "a thread's next event", thread*each+next[thread], int(event.Software))
		next[thread]++
	}
	posted()
	q.Empty("after all events")
}

func competingDequeuers(t *suite.T) {
	const messages = 400
	client, server := fixture.Pair(t, fixture.WithDepth(messages))
	seen := newTally(messages)
	stream(t, client, server, 0, messages)
	t.Parallel(threads, func(int) {
		fixture.Eventually(t, "all completions", func() bool {
			seen.drain(t, server.Recv)
			return seen.complete()
		})
	})
	seen.check(t)
}

func cnoWaiters(t *suite.T) {
	const connections, each = 3, 100
	a := fixture.Open(t)
	cno, listener, seen := a.CNO(), a.Listen(), newTally(connections*each)
	var clients, servers [connections]*fixture.Endpoint
	for i := range clients {
		clients[i] = a.Endpoint(fixture.WithDepth(each))
		servers[i] = a.Endpoint(fixture.WithDepth(each), fixture.WithQueues(a.QueueOn(cno, each, dapl.StreamDTO), nil, nil))
		listener.Join(clients[i], servers[i])
	}
	sent := t.Go(func() { t.Parallel(connections, func(i int) { stream(t, clients[i], servers[i], i*each, each) }) })
	patience := t.Wait()
	t.Parallel(threads, func(int) {
		for !seen.complete() {
			t.Must(context.Cause(patience))
			// A short timeout lets the other threads end once one has taken the last completion.
			if _, err := cno.WaitRaw(2 * time.Millisecond); err != nil {
				t.ErrorIs("wait", err, dapl.ErrQueueEmpty, dapl.ErrInterruptedCall)
			}
			for _, server := range servers {
				seen.drain(t, server.Recv)
			}
		}
	})
	sent()
	seen.check(t)
}

func noLostWakeUp(t *suite.T) {
	const turns = 300
	client, server := fixture.Pair(t)
	ends := []*fixture.Endpoint{client, server}
	buffers := []*fixture.Buffer{client.Buffer(16), server.Buffer(16)}
	for i, e := range ends {
		t.Must(e.PostRecv(0, 0, buffers[i].Segment(8, 8)))
	}
	t.Parallel(2, func(i int) {
		e, b := ends[i], buffers[i]
		for turn := range uint64(turns) {
			if e == client {
				t.Must(e.PostSend(turn, 0, b.Segment(0, 8)))
			}
			event, _, err := e.Recv.WaitOnce(t.Scale(10*time.Second), 1)
			t.Must(err)
			fixture.Same(t, "cookie", turn, event.DTO.Cookie)
			t.Must(e.PostRecv(turn+1, 0, b.Segment(8, 8)))
			if e == server {
				t.Must(e.PostSend(turn, 0, b.Segment(0, 8)))
			}
			e.Sent(turn)
		}
	})
}

func postBesideAWaiter(t *suite.T) {
	const writes, depth = 1000, 8
	client, server := fixture.Pair(t, fixture.WithDepth(depth))
	out, in := client.Buffer(writes).Fill(1), server.Buffer(writes)
	places := make(chan struct{}, depth)
	posted := t.Go(func() {
		for i := range writes {
			places <- struct{}{}
			t.Must(client.PostRDMAWrite(uint64(i), 0, in.Remote(i, 1), out.Segment(i, 1)))
		}
	})
	for cookie := range uint64(writes) {
		client.Sent(cookie)
		<-places
	}
	posted()
	fixture.Ping(client, server)
	in.Holds("the bytes written", 1)
}

func separateConnections(t *suite.T) {
	a := fixture.Open(t)
	t.Parallel(threads, func(int) {
		listener := a.Listen()
		for range 3 {
			client, server := a.Endpoint(), a.Endpoint()
			listener.Join(client, server)
			stage.Works(client, server)
			fixture.Disconnect(client, server, dapl.Graceful)
			t.Must(client.Close())
			t.Must(server.Close())
		}
	})
}

func createAndFree(t *suite.T) {
	a := fixture.Open(t)
	b := a.Buffer(8)
	fixture.Churn(t, 1, func() {
		t.Parallel(threads, func(int) {
			for range 25 {
				cno := a.CNO()
				region := fixture.Get(a.IA.Register(a.PZ, b.Memory, b.Offset, 8, dapl.PrivAll))(t)
				for _, object := range []fixture.Closable{a.Zone(), a.QueueOn(cno, 4, dapl.StreamDTO), cno, region} {
					t.Must(object.Close())
				}
			}
		})
	})
	a.FreeObjects()
	t.NoError("graceful close", a.IA.CloseWith(dapl.Graceful))
}

func concurrentOpens(t *suite.T) {
	fixture.Open(t) // The provider is loaded once, before the race.
	var adapters [threads]*fixture.Adapter
	t.Parallel(threads, func(i int) { adapters[i] = fixture.Open(t) })
	handles := map[dapl.Handle]bool{}
	for _, a := range adapters {
		handles[a.IA.Handle()] = true
		fixture.Same(t, "the zone's ia_handle", a.IA.Handle(), fixture.Get(a.PZ.Query())(t).IA)
	}
	suite.Equal(t, "distinct handles", threads, len(handles))
}

// stream completes n receives of to, with cookies from first on, and leaves them on its dispatcher.
func stream(t *suite.T, from, to *fixture.Endpoint, first, n int) {
	out, in := from.Buffer(8), to.Buffer(8)
	for i := range n {
		t.Must(to.PostRecv(uint64(first+i), 0, in.All()))
	}
	for i := range uint64(n) {
		t.Must(from.PostSend(i, 0, out.All()))
	}
	for i := range uint64(n) {
		from.Sent(i)
	}
}

// tally counts, across threads, how often each cookie has completed.
type tally struct {
	counts []atomic.Int32
	total  atomic.Int64
}

func newTally(cookies int) *tally { return &tally{counts: make([]atomic.Int32, cookies)} }

func (s *tally) drain(t *suite.T, q *fixture.Queue) {
	var event dapl.Event
	for fixture.Get(q.Poll(&event))(t) {
		suite.Require(t, "status", dapl.StatusSuccess, event.DTO.Status)
		if event.DTO.Cookie >= uint64(len(s.counts)) {
			t.Fatalf("cookie", "%#x was never posted", event.DTO.Cookie)
		}
		s.counts[event.DTO.Cookie].Add(1)
		s.total.Add(1)
	}
}

func (s *tally) complete() bool { return s.total.Load() >= int64(len(s.counts)) }

func (s *tally) check(t *suite.T) {
	for cookie := range s.counts {
		suite.Equal(t, "completions of one cookie", 1, s.counts[cookie].Load())
	}
}

func signalDuringAWait(t *suite.T) {
	t.NeedsOneProcess("it signals a thread of its own process")
	client, server := fixture.Pair(t)
	var event dapl.Event
	waiter := fixture.Block(t, func() (err error) {
		event, _, err = server.Recv.WaitRaw(dapl.Forever, 1)
		return err
	})
	// The Go runtime handles this signal, and makes nothing of a stray one.
	if err := unix.Tgkill(os.Getpid(), waiter.Thread, unix.SIGURG); err != nil {
		t.CannotRun(err)
	}
	interrupted := !waiter.Stuck()
	stream(t, client, server, 7, 1)
	if err := waiter.Result("dat_evd_wait"); interrupted || err != nil {
		t.ErrorIs("the wait", err, dapl.ErrInterruptedCall)
		event = server.Recv.Next()
	}
	suite.Equal(t, "cookie", 7, event.DTO.Cookie)
}

func idle(t *suite.T) {
	client, server := fixture.Pair(t)
	fixture.Ping(client, server)
	software := client.Adapter.Queue(4, dapl.StreamSoftware)
	forMessage, _ := server.Recv.Waiter(1)
	forSoftware, _ := software.Waiter(1)
	fixture.Idle(t)
	client.Conn.Empty("while idle")
	stream(t, client, server, 0, 1)
	t.Must(software.PostSoftware(1))
	t.Must(forMessage.Result("the wait for a message"))
	t.Must(forSoftware.Result("the wait for a software event"))
}
