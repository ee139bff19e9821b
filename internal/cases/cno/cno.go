// Package cno holds the cases for consumer notification objects.
package cno

import (
	"errors"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "cno/query", Basis: suite.Manual("dat_cno_query"), Run: query,
			Rule: "A CNO reports its adapter, and each dispatcher reports its CNO."},
		suite.Case{Name: "cno/wait-timeout", Basis: suite.Manual("dat_cno_wait"), Run: waitTimeout,
			Rule: "A wait with no notification lasts its timeout, then gives DAT_QUEUE_EMPTY and a null handle."},
		suite.Case{Name: "cno/remembers-a-trigger", Basis: suite.Manual("dat_cno_wait"), Run: remembersATrigger,
			Rule: "An event that came before the wait ends it at once, and stays on its dispatcher."},
		suite.Case{Name: "cno/wakes-a-waiter", Basis: suite.Manual("dat_cno_wait"), Run: wakesAWaiter,
			Rule: "Each event wakes a thread that waits on the CNO, and names its dispatcher."},
		suite.Case{Name: "cno/connection-events", Basis: suite.Manual("dat_cno_wait"), Run: connectionEvents,
			Rule: "Requests and connection events trigger the CNO of their dispatcher."},
		suite.Case{Name: "cno/completions", Basis: suite.Manual("dat_cno_wait"), Run: completions,
			Rule: "Every completion triggers the CNO of its dispatcher, not only the first."},
		suite.Case{Name: "cno/keeps-apart", Basis: suite.Manual("dat_cno_wait"), Run: keepsApart,
			Rule: "An event triggers its own dispatcher's CNO and no other."},
		suite.Case{Name: "cno/disabled-dispatcher", Basis: suite.Manual("dat_evd_disable"), Run: disabledDispatcher,
			Rule: "A disabled dispatcher does not trigger its CNO, and does again once it is enabled."},
		suite.Case{Name: "cno/enabled-again-for-completions", Basis: suite.Manual("dat_evd_enable"),
			Run:  enabledAgainForCompletions,
			Rule: "Completions trigger the CNO again after some arrived while their dispatcher was disabled."},
		suite.Case{Name: "cno/direct-waiter-preempts", Basis: suite.Manual("dat_evd_wait"), Run: directWaiterPreempts,
			Rule: "An event that goes to a thread waiting on its dispatcher does not trigger the CNO."},
		suite.Case{Name: "cno/unwaitable-dispatcher", Basis: suite.Manual("dat_evd_set_unwaitable"),
			Run:  unwaitableDispatcher,
			Rule: "An unwaitable dispatcher still triggers its CNO."},
		suite.Case{Name: "cno/free-in-use", Basis: suite.Manual("dat_cno_free"), Run: freeInUse,
			Rule: "A CNO cannot be freed until the last of its dispatchers is, and works on after the refusal."},
		suite.Case{Name: "cno/close-wakes-a-waiter", Basis: suite.Manual("dat_cno_wait"), Run: closeWakesAWaiter,
			Rule: "An abrupt close of the adapter wakes a thread that waits on one of its CNOs, with a null handle."},
		suite.Case{Name: "cno/last-dispatcher-freed", Basis: suite.Manual("dat_cno_wait"), Run: lastDispatcherFreed,
			Rule: "Freeing the last dispatcher of a CNO wakes its waiter, with a null handle."},
		suite.Case{Name: "cno/last-dispatcher-freed-wakes-all", Basis: suite.Manual("dat_cno_wait"),
			Run:  lastDispatcherFreedWakesAll,
			Rule: "Freeing the last dispatcher of a CNO wakes all of its waiters, not one."},
		suite.Case{Name: "cno/triggered-twice", Basis: suite.Manual("dat_cno_wait"), Run: triggeredTwice,
			Rule: "A second event does no harm to a CNO that nobody has waited on since the first."},
		suite.Case{Name: "cno/free-with-a-waiter", Basis: suite.Manual("dat_cno_free"), Run: freeWithAWaiter,
			Rule: "A CNO on which a thread waits cannot be freed, though it has no dispatcher."},
		suite.Case{Name: "cno/churn", Basis: suite.Robustness, Run: churn,
			Rule: "Creating and freeing CNOs leaves nothing behind."},
		suite.Case{Name: "cno/timeout-keeps-notification", Basis: suite.Manual("dat_cno_wait"), Run: timeoutKeepsNotification,
			Rule: "A notification that comes as a wait times out ends that wait or the next."},
	)
}

func query(t *suite.T) {
	fixture.Open(t) // so that the first adapter's handle is not the right answer
	a, cno, q := attached(t)
	param := fixture.Get(cno.Query())(t)
	fixture.Same(t, "ia_handle", a.IA.Handle(), param.IA)
	suite.Equal(t, "agent", dapl.NoAgent, param.Agent)
	fixture.Same(t, "cno_handle", cno.Handle(), fixture.Get(q.Query())(t).CNO)
}

func waitTimeout(t *suite.T) {
	_, cno, _ := attached(t)
	silent(t, "with no timeout", cno)
	// On a busy machine, the wait for a processor can make up for a short timeout that ended early.
	for _, timeout := range []time.Duration{8 * time.Millisecond, 300 * time.Millisecond} {
		var evd dapl.Handle
		var waited time.Duration
		var err error
		t.Returns("dat_cno_wait", 5*time.Second, func() {
			start := time.Now()
			evd, err = cno.WaitRaw(timeout)
			waited = time.Since(start)
		})
		stage.AtLeast(t, "time waited", timeout, waited)
		t.ErrorIs("wait", err, dapl.ErrQueueEmpty)
		fixture.Same(t, "evd_handle", 0, evd)
	}
}

func remembersATrigger(t *suite.T) {
	_, cno, q := attached(t)
	t.Must(q.PostSoftware(7))
	notified(t, cno, q)
	suite.Equal(t, "the event", 7, fixture.Get(q.Dequeue())(t).Software)
	silent(t, "once the event is taken", cno)
}

func wakesAWaiter(t *suite.T) {
	a, cno, first := attached(t)
	second := a.QueueOn(cno, 4, dapl.StreamSoftware)
	for _, q := range []*fixture.Queue{second, first, first, second} {
		wakes(t, cno, q, func() { t.Must(q.PostSoftware(1)) })
		q.Expect(dapl.EventSoftware)
	}
}

func connectionEvents(t *suite.T) {
	a, cno, _ := attached(t)
	listener := a.ListenOn(t.Qualifier(), a.QueueOn(cno, 4, dapl.StreamCR))
	client, server := a.Endpoint(fixture.WithQueues(nil, nil, a.QueueOn(cno, 4, dapl.StreamConnection))), a.Endpoint()
	wakes(t, cno, listener.Requests, func() { client.Dial(listener.Target, nil) })
	wakes(t, cno, client.Conn, func() { listener.Accept(server) })
	client.Expect(dapl.EventEstablished)
}

func completions(t *suite.T) {
	cno, stream := attachedStream(t)
	for range 5 {
		stream.sendThrough(cno)
	}
}

func keepsApart(t *suite.T) {
	a, cno, _ := attached(t)
	other := a.CNO()
	elsewhere, nowhere := a.QueueOn(other, 4, dapl.StreamSoftware), a.Queue(4, dapl.StreamSoftware)
	t.Must(nowhere.PostSoftware(1))
	t.Must(elsewhere.PostSoftware(1))
	silent(t, "the first CNO", cno)
	notified(t, other, elsewhere)
}

func disabledDispatcher(t *suite.T) {
	_, cno, q := attached(t)
	t.Must(q.Disable())
	t.Must(q.PostSoftware(1))
	silent(t, "while disabled", cno)
	fixture.Get(q.Dequeue())(t)
	t.Must(q.Enable())
	triggers(t, cno, q)
}

func enabledAgainForCompletions(t *suite.T) {
	cno, stream := attachedStream(t)
	t.Must(stream.q.Disable())
	stream.send()
	fixture.Eventually(t, "the completion", stream.take)
	fixture.Idle(t)
	silent(t, "while disabled", cno)
	t.Must(stream.q.Enable())
	stream.sendThrough(cno)
}

func directWaiterPreempts(t *suite.T) {
	_, cno, q := attached(t)
	waiter, _ := q.Waiter(1)
	t.Must(q.PostSoftware(1))
	t.Must(waiter.Result("dat_evd_wait"))
	silent(t, "the CNO", cno)
}

func unwaitableDispatcher(t *suite.T) {
	_, cno, q := attached(t)
	t.Must(q.SetUnwaitable())
	silent(t, "before the event", cno)
	triggers(t, cno, q)
}

func freeInUse(t *suite.T) {
	a, cno, first := attached(t)
	second := a.QueueOn(cno, 4, dapl.StreamSoftware)
	t.Must(first.Close())
	t.ErrorIs("free with a dispatcher", cno.Close(), dapl.ErrInvalidState)
	triggers(t, cno, second)
	t.Must(second.Close())
	t.NoError("free with none", cno.Close())
}

func closeWakesAWaiter(t *suite.T) {
	fixture.Open(t) // keeps the provider loaded under the waiter
	a := fixture.Open(t)
	waiter, evd := waitOn(t, a.CNO())
	// The waiter is slow to leave, so that the close wins any race with it.
	hold := fixture.HoldAt(t, ledger.Point{Function: "pthread_mutex_lock", Thread: waiter.Thread})
	closing := fixture.Start(t, a.IA.Close)
	closing.Stuck()
	hold.Release()
	t.Must(closing.Result("dat_ia_close"))
	t.Must(waiter.Result("dat_cno_wait"))
	fixture.Same(t, "evd_handle", 0, *evd)
}

func lastDispatcherFreed(t *suite.T) {
	_, cno, q := attached(t)
	waiter, evd := waitOn(t, cno)
	t.Must(q.Close())
	t.Must(waiter.Result("dat_cno_wait"))
	fixture.Same(t, "evd_handle", 0, *evd)
}

func lastDispatcherFreedWakesAll(t *suite.T) {
	a, cno, q := attached(t)
	first, firstEVD := waitOn(t, cno)
	second, secondEVD := waitOn(t, cno)
	t.Must(q.Close())
	asleep := slices.DeleteFunc([]*fixture.Call{first, second}, func(c *fixture.Call) bool { return !c.Stuck() })
	suite.Equal(t, "both waiters wake", 2, 2-len(asleep))
	for range asleep {
		t.Must(a.QueueOn(cno, 4, dapl.StreamSoftware).Close())
	}
	t.Must(errors.Join(first.Result("dat_cno_wait"), second.Result("dat_cno_wait")))
	fixture.Same(t, "evd_handle", 0, *firstEVD|*secondEVD)
}

func triggeredTwice(t *suite.T) {
	_, cno, q := attached(t)
	t.Must(q.PostSoftware(1))
	triggers(t, cno, q)
	q.Expect(dapl.EventSoftware)
	q.Expect(dapl.EventSoftware)
	passEvent(t, cno, q)
}

func freeWithAWaiter(t *suite.T) {
	a, cno, q := attached(t)
	t.Must(q.Close())
	waiter, _ := waitOn(t, cno)
	stage.RefusedAs(t, "the free", fixture.Start(t, cno.Close).PromptResult("dat_cno_free"), dapl.ErrInvalidState,
		dapl.SubInvalidStateCNOInUse)
	t.Must(a.QueueOn(cno, 4, dapl.StreamSoftware).PostSoftware(1))
	t.Must(waiter.Result("dat_cno_wait"))
}

func churn(t *suite.T) {
	a := fixture.Open(t)
	fixture.Churn(t, 50, func() { t.Must(a.CNO().Close()) })
}

// timeoutKeepsNotification posts the event when the waiter's sleep has ended, and its call has not.
func timeoutKeepsNotification(t *suite.T) {
	_, cno, q := attached(t)
	hold := fixture.HoldAt(t, ledger.Point{Function: "pthread_cond_wait", After: true, During: "dat_cno_wait"})
	var evd dapl.Handle
	waiter := fixture.Start(t, func() (err error) {
		evd, err = cno.WaitRaw(time.Millisecond)
		return err
	})
	if post := func() error { return q.PostSoftware(1) }; hold.Catches(waiter) {
		t.Must(hold.Overtake("dat_evd_post_se", post))
	} else {
		hold.Release()
		t.Must(post())
	}
	err := waiter.Result("dat_cno_wait")
	if errors.Is(err, dapl.ErrQueueEmpty) {
		evd, err = cno.WaitRaw(0)
	}
	if suite.Equal(t, "the notification is lost", false, errors.Is(err, dapl.ErrQueueEmpty)) {
		t.Must(err)
		fixture.Same(t, "the notifying dispatcher", q.Handle(), evd)
	}
	q.Expect(dapl.EventSoftware)
	t.Step("the next event")
	passEvent(t, cno, q)
}
