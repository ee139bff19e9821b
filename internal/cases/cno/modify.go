package cno

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "cno/attach", Basis: suite.Manual("dat_evd_modify_cno"), Run: attach,
			Rule: "A dispatcher that is given a CNO reports it, triggers it, and keeps it from being freed."},
		suite.Case{Name: "cno/move", Basis: suite.Manual("dat_evd_modify_cno"), Run: move,
			Rule: "A dispatcher that moves to another CNO triggers only that one, and releases the old."},
		suite.Case{Name: "cno/detach", Basis: suite.Manual("dat_evd_modify_cno"), Run: detach,
			Rule: "A dispatcher that leaves its CNO no longer reports, triggers or holds it."},
		suite.Case{Name: "cno/detach-completions", Basis: suite.Manual("dat_evd_modify_cno"), Run: detachCompletions,
			Rule: "A dispatcher of completions that has left its CNO can be freed, and the CNO's others still trigger it."},
		suite.Case{Name: "cno/move-completions", Basis: suite.Manual("dat_evd_modify_cno"), Run: moveCompletions,
			Rule: "A dispatcher of completions that moves to another CNO triggers that one."},
		suite.Case{Name: "cno/attach-again", Basis: suite.Manual("dat_evd_modify_cno"), Run: attachAgain,
			Rule: "A dispatcher that had a completion while it was parted from its CNO triggers it once it is back."},
		suite.Case{Name: "cno/attach-completions", Basis: suite.Manual("dat_evd_modify_cno"), Run: attachCompletions,
			Rule: "A dispatcher of completions that was created without a CNO triggers one that it is given later."},
		suite.Case{Name: "cno/asynchronous-dispatcher", Basis: suite.Manual("dat_ia_open"), Run: asynchronousDispatcher,
			Rule: "The adapter's asynchronous dispatcher starts without a CNO, and can be given one and parted from it."},
	)
}

func attach(t *suite.T) {
	a := fixture.Open(t)
	cno, q := a.CNO(), a.Queue(4, dapl.StreamSoftware)
	t.Must(q.ModifyCNO(cno))
	fixture.Same(t, "cno_handle", cno.Handle(), fixture.Get(q.Query())(t).CNO)
	triggers(t, cno, q)
	t.ErrorIs("free of the CNO", cno.Close(), dapl.ErrInvalidState)
}

func move(t *suite.T) {
	a, old, q := attached(t)
	cno := a.CNO()
	t.Must(q.ModifyCNO(cno))
	t.Must(q.PostSoftware(1))
	silent(t, "the old CNO", old)
	notified(t, cno, q)
	t.NoError("free of the old CNO", old.Close())
}

func detach(t *suite.T) {
	_, cno, q := attached(t)
	t.Must(q.ModifyCNO(nil))
	fixture.Same(t, "cno_handle", 0, fixture.Get(q.Query())(t).CNO)
	t.Must(q.PostSoftware(1))
	silent(t, "the CNO", cno)
	t.NoError("free of the CNO", cno.Close())
	q.Expect(dapl.EventSoftware)
}

func detachCompletions(t *suite.T) {
	cno, stream := attachedStream(t)
	q := stream.client.Adapter.QueueOn(cno, 4, dapl.StreamDTO)
	t.Must(q.ModifyCNO(nil))
	t.Must(q.Close())
	stream.sendThrough(cno)
}

func moveCompletions(t *suite.T) {
	old, stream := attachedStream(t)
	cno := stream.client.Adapter.CNO()
	t.Must(stream.q.ModifyCNO(cno))
	stream.sendThrough(cno)
	silent(t, "the old CNO", old)
}

func attachAgain(t *suite.T) {
	cno, stream := attachedStream(t)
	t.Must(stream.q.ModifyCNO(nil))
	stream.send()
	fixture.Eventually(t, "the completion", stream.take)
	fixture.Idle(t)
	t.Must(stream.q.ModifyCNO(cno))
	stream.sendThrough(cno)
}

func attachCompletions(t *suite.T) {
	a, cno, other := attached(t)
	stream := newStream(a, nil)
	t.Must(stream.q.ModifyCNO(cno))
	fixture.Same(t, "cno_handle", cno.Handle(), fixture.Get(stream.q.Query())(t).CNO)
	waiter, evd := waitOn(t, cno)
	stream.send()
	waker := stream.q
	t.Must(stage.Woken(t, waiter, "dat_cno_wait", func() {
		waker = other
		t.Must(other.PostSoftware(1))
		other.Expect(dapl.EventSoftware)
	}))
	fixture.Same(t, "the notifying dispatcher", waker.Handle(), *evd)
	fixture.Eventually(t, "the completion", stream.take)
}

func asynchronousDispatcher(t *suite.T) {
	a := fixture.Open(t)
	cno := a.CNO()
	fixture.Same(t, "cno_handle at first", 0, fixture.Get(a.Async.Query())(t).CNO)
	t.Must(a.Async.ModifyCNO(cno))
	fixture.Same(t, "cno_handle", cno.Handle(), fixture.Get(a.Async.Query())(t).CNO)
	t.Must(a.Async.ModifyCNO(nil))
}
