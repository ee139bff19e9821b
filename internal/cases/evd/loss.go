package evd

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Header("dat.h")
	suite.Register(
		suite.Case{Name: "evd/full-at-wait", Basis: basis, Run: fullAtWait,
			Rule: "A wait that has no room for a completion keeps it or reports the overflow, and the dispatcher works on."},
		suite.Case{Name: "evd/full-at-request-flush", Basis: basis, Run: fullAtRequestFlush,
			Rule: "A disconnect that has no room for a request's completion keeps it, or reports the overflow."},
		suite.Case{Name: "evd/asynchronous-loss-is-told", Basis: basis, Run: asynchronousLossIsTold, Needs: suite.Software,
			Rule: "An asynchronous dispatcher with no room for an error says so, or gives DAT_INVALID_STATE from then on."},
		suite.Case{Name: "evd/cannot-ask-to-be-woken", Basis: basis, Run: cannotAskToBeWoken,
			Rule: "If verbs will not notify a CNO's dispatcher again, the completion is delivered and the error is reported."},
	)
}

// stuffed returns a connection with a send that has completed, though its dispatcher is full.
func stuffed(a *fixture.Adapter) (q fillable, client, server *fixture.Endpoint) {
	q = newFillable(a, dapl.StreamDTO)
	client, server = a.Endpoint(fixture.WithQueues(nil, q.Queue, nil)), a.Endpoint()
	fixture.Connect(client, server)
	q.fill()
	a.T.Must(server.PostRecv(1, 0))
	a.T.Must(client.PostSend(1, 0))
	server.Received(1)
	fixture.Ping(server, client)
	return q, client, server
}

// keptOrTold takes that many software events. The send's completion must follow, unless its loss is reported.
func (q fillable) keptOrTold(queued int) {
	for range queued {
		if !q.a.T.NoError("a queued event", fixture.Err(q.Dequeue())) {
			break
		}
	}
	if event, err := q.a.Async.Dequeue(); err == nil {
		suite.Equal(q.a.T, "the asynchronous event", dapl.EventAsyncEVDOverflow, event.Number)
	} else if q.a.T.NoError("the completion", fixture.Err(q.Dequeue())) {
		q.Empty("a further event")
	}
}

func fullAtWait(t *suite.T) {
	q, _, _ := stuffed(fixture.Open(t))
	queued := lengthOf(t, q.Queue)
	if err := waitError(q.Queue, 0, 1); err == nil {
		queued--
	} else {
		t.ErrorIs("the wait", err, dapl.ErrQueueFull)
	}
	q.keptOrTold(queued)
}

func fullAtRequestFlush(t *suite.T) {
	q, client, server := stuffed(fixture.Open(t))
	fixture.Disconnect(client, server, dapl.Graceful)
	q.keptOrTold(lengthOf(t, q.Queue))
}

func asynchronousLossIsTold(t *suite.T) {
	options := dapl.DefaultOpenOptions()
	options.AsyncQueueLength = 1
	a := fixture.OpenWith(t, options)
	t.Leaves(dapl.EventAsyncEPBroken, dapl.EventAsyncEVDOverflow)
	forbidden, count := a.BufferWith(fixture.BufferSpec{Size: 8}), lengthOf(t, a.Async)+1
	for range count {
		client, server := a.Pair()
		stage.Writes(client, forbidden.AllRemote(), client.Buffer(8).All(), dapl.StatusRemoteAccess)
		client.Expect(dapl.EventBroken)
		stage.Settle(a)
		fixture.Idle(t)
		stage.Free(server)
	}
	for range count {
		event, err := a.Async.Dequeue()
		if err != nil {
			t.ErrorIs("a dequeue", err, dapl.ErrInvalidState)
			t.ErrorIs("a wait", waitError(a.Async, 0, 1), dapl.ErrInvalidState)
		}
		if err != nil || event.Number == dapl.EventAsyncEVDOverflow {
			return
		}
	}
}

func cannotAskToBeWoken(t *suite.T) {
	a := fixture.Open(t)
	cno := a.CNO()
	client, server := stage.ReceivingOn(a, a.QueueOn(cno, fixture.Depth, dapl.StreamDTO))
	t.Must(server.PostRecv(1, 0))
	fixture.Idle(t) // ucm's thread makes the same call for its own messages.
	t.ArmsFaults()
	disarm := fixture.ArmAt(t, server, ledger.Fault{Function: "ibv_req_notify_cq", Nth: 1})
	t.Must(client.PostSend(1, 0))
	notifier := fixture.Get(cno.WaitRaw(t.Scale(10 * time.Second)))(t)
	fixture.Same(t, "the notifying dispatcher", server.Recv.Handle(), notifier)
	if disarm().Fired > 0 {
		a.Async.Expect(dapl.EventAsyncProviderInternalError)
	}
	client.Sent(1)
	server.Received(1)
}
