package transfer

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

var stateRules = []rule{
	{name: "unconnected", run: unconnected, basis: Send.Basis(),
		text: "A request is refused with DAT_INVALID_STATE until the endpoint is connected, and is not carried out later."},
	{name: "disconnected", run: linked(disconnected),
		text: "A request on a disconnected endpoint is accepted, and flushed to the request dispatcher."},
	{name: "flush", run: linked(flush), basis: suite.Manual("dat_ep_disconnect"),
		text: "An abrupt disconnect flushes the outstanding requests in order, suppressed ones too, and none has an effect."},
	{name: "failure-breaks-connection", run: linked(failureBreaksConnection), basis: suite.Robustness,
		text: "After a failed transfer the later ones are flushed, the connection is reported broken once, " +
			"and the adapter closes gracefully."},
}

func unconnected(s Subject) {
	for _, when := range []string{"before the connect", "while the connect is pending"} {
		l := s.Unlinked(nil, nil)
		m, listener := l.Move(Small), s.Adapter.Listen()
		var request *dapl.CR
		if when != "before the connect" {
			request = stage.Ask(listener, l.Near, nil)
		}
		idle := fixture.Get(l.Near.Status())(s.T).RequestIdle
		var err error
		passedOn := fixture.Calls(s.T, "ibv_post_send", func() { err = Invalid(m.Try) }) > 0
		if passedOn && !errors.Is(err, dapl.ErrInvalidState) { // Each driver has an answer of its own.
			s.T.Errorf("a post "+when+" is left to the device", "the call gave %v", cmp.Or(err, errors.New("success")))
			s.T.ErrorIs("the device's answer", err, nil, dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
		} else {
			s.T.ErrorIs("a post "+when, err, dapl.ErrInvalidState)
		}
		if err != nil {
			suite.Equal(s.T, "request_idle has changed", false, fixture.Get(l.Near.Status())(s.T).RequestIdle != idle)
		}
		if request == nil {
			request = stage.Ask(listener, l.Near, nil)
		}
		if passedOn && (err == nil || !s.T.Provider.Software) {
			stage.Reject(request, l.Near) // The device might carry the post out once connected.
			stage.Free(l.Near)
			continue
		}
		stage.Accept(request, l.Near, l.Far)
		l.Move(Small).Run()
		l.Settled()
		m.Unmoved()
	}
}

// Ends awaits the request's completion with an error status.
func (m *Move) Ends(status dapl.Status) dapl.Event {
	return m.checkFailure(m.Near.Request.Finished(m.Cookie, status))
}

func (m *Move) checkFailure(event dapl.Event) dapl.Event {
	fixture.Same(m.T, "the completion's ep_handle", m.Near.Handle(), event.DTO.EP)
	if m.Kind.is(standard) {
		suite.Equal(m.T, "the request's event", dapl.EventCompletion, event.Number)
	} else if suite.Equal(m.T, "the request's event", dapl.EventIBCompletion, event.Number) {
		suite.Equal(m.T, "the extension status is success", false, event.Extension.Status == dapl.ExtOpSuccess)
	}
	return event
}

func disconnected(l Link) {
	fixture.Disconnect(l.Near, l.Far, dapl.Graceful)
	for _, side := range []Link{l, l.Reverse()} {
		m := side.Move(Small)
		l.T.Must(m.Try())
		m.Ends(dapl.StatusFlushed)
		m.Unmoved()
		side.Near.Recv.Empty("a receive completion")
	}
}

func flush(l Link) {
	l.Adapter.NeedRNR()
	// The peer posts no receive, so the send holds up all that follows it.
	moves := []*Move{l.As(Send).Move(Small), l.Move(Medium), l.Move(Small).With(dapl.CompletionSuppress), l.Move(Small)}
	for _, m := range moves {
		l.T.Must(m.Try())
	}
	l.T.Must(l.Near.Disconnect(dapl.Abrupt))
	for _, m := range moves {
		m.Ends(dapl.StatusFlushed)
		m.Unmoved()
	}
	l.Near.Expect(dapl.EventDisconnected)
	l.Far.Expect(dapl.EventDisconnected)
	l.Near.Request.Empty("a surplus completion")
}

// failureBreaksConnection fails on the passive side, where the provider also keeps the request. On cma
// that is a race, which is left to disconnect/broken-server.
func failureBreaksConnection(l Link) {
	if l.T.Provider.Kind != harness.CMA {
		l = l.Reverse()
	}
	good, bad, late := l.Move(Small), l.Move(Medium), l.Move(Small)
	violation := LocalPrivileges
	if l.T.Provider.Kind == harness.CMA {
		l.T.Must(bad.Here.Close()) // A passive peer must see no error of its own, so that it hears of the end.
	} else {
		violation = bad.Spoil()
	}
	l.T.Must(l.Near.PostRecv(1, 0))
	good.Run()
	if !bad.Admitted(violation) {
		return
	}
	l.T.Must(late.Try())
	bad.Ends(violation.Status)
	late.Ends(dapl.StatusFlushed)
	late.Unmoved()
	l.Near.Recv.Finished(1, dapl.StatusFlushed)
	l.Broken()
	AwaitPeerFailure(l.Far)
	l.Adapter.FreeObjects()
	l.T.NoError("a graceful close", l.Adapter.IA.CloseWith(dapl.Graceful))
}

// Broken awaits the end of Near's connection after a failed transfer.
func (l Link) Broken() {
	l.Near.Expect(dapl.EventBroken)
	l.Near.InState("the state after a failed transfer", dapl.StateDisconnected)
	l.Near.Conn.Empty("a second connection event")
}

// AwaitPeerFailure awaits the news at a passive endpoint whose peer has reaped a failed transfer. Only
// then may it reap a failure of its own: cma would free its request on both threads at once. ucm and scm
// tell no peer, and so have no such race.
func AwaitPeerFailure(passive *fixture.Endpoint) {
	if passive.Adapter.T.Provider.Kind == harness.CMA {
		// An asynchronous error ends the connection too, and then no event follows.
		fixture.Eventually(passive.Adapter.T, "the peer is disconnected",
			func() bool { return passive.State() == dapl.StateDisconnected })
	}
}

// Awaits is Queue.Expect for an event that a known finding keeps from ever coming: the case goes on without it.
// The limit must be ample for a sound provider on a busy machine.
func Awaits(t *suite.T, q *fixture.Queue, limit time.Duration, numbers ...dapl.EventNumber) bool {
	var names []string
	for _, number := range numbers {
		names = append(names, number.String())
	}
	awaited := strings.Join(names, " or ")
	event, err := q.Wait(t.Within(limit))
	if err == nil && !slices.Contains(numbers, event.Number) {
		suite.Equal(t, "event", awaited, event.Number.String())
	}
	return t.NoError("awaiting "+awaited, err)
}
