package cno

import (
	"errors"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// attached opens an adapter with a CNO and one dispatcher of software events on it.
func attached(t *suite.T) (*fixture.Adapter, *dapl.CNO, *fixture.Queue) {
	a := fixture.Open(t)
	cno := a.CNO()
	return a, cno, a.QueueOn(cno, 4, dapl.StreamSoftware)
}

// silent checks that the CNO is not triggered now.
func silent(t *suite.T, what string, cno *dapl.CNO) {
	t.ErrorIs(what, fixture.Err(cno.WaitRaw(0)), dapl.ErrQueueEmpty)
}

// notified awaits a notification, which must name q. It waits in one piece, unlike CNO.Wait, since a
// wait that times out may swallow a notification.
func notified(t *suite.T, cno *dapl.CNO, q *fixture.Queue) {
	deadline, _ := t.Wait().Deadline()
	evd, err := cno.WaitRaw(time.Until(deadline))
	for errors.Is(err, dapl.ErrInterruptedCall) {
		evd, err = cno.WaitRaw(max(time.Until(deadline), 0))
	}
	t.Must(err)
	fixture.Same(t, "the notifying dispatcher", q.Handle(), evd)
}

// waitOn blocks a thread on the CNO. The dispatcher's handle is stored when it returns.
func waitOn(t *suite.T, cno *dapl.CNO) (*fixture.Call, *dapl.Handle) {
	evd := new(dapl.Handle)
	return fixture.Block(t, func() (err error) {
		*evd, err = cno.WaitRaw(dapl.Forever)
		return err
	}), evd
}

// wakes checks that cause wakes a thread which waits on the CNO, in the name of q.
func wakes(t *suite.T, cno *dapl.CNO, q *fixture.Queue, cause func()) {
	waiter, evd := waitOn(t, cno)
	cause()
	t.Must(waiter.Result("dat_cno_wait"))
	fixture.Same(t, "the notifying dispatcher", q.Handle(), *evd)
}

// stream is a connection whose receives complete on q.
type stream struct {
	t              *suite.T
	q              *fixture.Queue
	client, server *fixture.Endpoint
	data           *fixture.Buffer
	sent           uint64
}

// newStream makes a stream whose dispatcher is on cno, which may be nil.
func newStream(a *fixture.Adapter, cno *dapl.CNO) *stream {
	s := &stream{t: a.T, q: a.QueueOn(cno, fixture.Depth, dapl.StreamDTO), data: a.Buffer(16)}
	s.client, s.server = stage.ReceivingOn(a, s.q)
	return s
}

// attachedStream opens an adapter with a CNO and one stream on it.
func attachedStream(t *suite.T) (*dapl.CNO, *stream) {
	a := fixture.Open(t)
	cno := a.CNO()
	return cno, newStream(a, cno)
}

func (s *stream) send() {
	s.sent++
	s.t.Must(s.server.PostRecv(s.sent, 0, s.data.All()))
	stage.Sends(s.client)
}

// take dequeues the completion of the last message, if it is there.
func (s *stream) take() bool {
	var event dapl.Event
	found := fixture.Get(s.q.Poll(&event))(s.t)
	if found {
		suite.Equal(s.t, "cookie", s.sent, event.DTO.Cookie)
	}
	return found
}

// sendThrough sends a message and takes its completion, looking only after a notification. A
// notification is a hint, so it may take several.
func (s *stream) sendThrough(cno *dapl.CNO) {
	s.send()
	for notified(s.t, cno, s.q); !s.take(); {
		notified(s.t, cno, s.q)
	}
}

// triggers posts an event to q, and awaits the notification.
func triggers(t *suite.T, cno *dapl.CNO, q *fixture.Queue) {
	t.Must(q.PostSoftware(1))
	notified(t, cno, q)
}
