package evd

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "evd/overflow-is-reported", Basis: suite.Header("dat.h"), Run: overflowIsReported,
			Rule: "A connection event that finds its dispatcher full raises DAT_ASYNC_ERROR_EVD_OVERFLOW, " +
				"and the queued events survive."},
		suite.Case{Name: "evd/overflow-names-the-dispatcher", Basis: suite.Header("dat.h"), Run: overflowNamesTheDispatcher,
			Rule: "An overflow event names the dispatcher that overflowed, or its adapter, by the consumer's handle."},
		suite.Case{Name: "evd/overflow-of-completions", Basis: suite.Header("dat.h"), Run: overflowOfCompletions,
			Needs: suite.Software,
			Rule:  "More completions than a dispatcher holds raise DAT_ASYNC_ERROR_EVD_OVERFLOW."},
		suite.Case{Name: "evd/free-after-overflow", Basis: suite.Robustness, Run: freeAfterOverflow, Needs: suite.Software,
			Rule: "An endpoint can be freed after its dispatcher of receives has overflowed."},
	)
}

func overflowIsReported(t *suite.T) {
	a := fixture.Open(t)
	q, length := overflow(t, a)
	a.Async.Expect(dapl.EventAsyncEVDOverflow)
	drain(t, q, length)
}

func overflowNamesTheDispatcher(t *suite.T) {
	a := fixture.Open(t)
	q, length := overflow(t, a)
	if named := a.Async.Expect(dapl.EventAsyncEVDOverflow).Async.Handle; named != q.Handle() && named != a.IA.Handle() {
		got := "null"
		if named != 0 {
			got = "another " + fixture.Get(dapl.As[dapl.PZ](named).HandleType())(t).String()
		}
		suite.Equal(t, "dat_handle", "the dispatcher or its adapter", got)
	}
	drain(t, q, length)
}

// overflow rejects a request whose endpoint has a dispatcher full of software events.
func overflow(t *suite.T, a *fixture.Adapter) (q *fixture.Queue, length int) {
	full := newFillable(a, dapl.StreamConnection)
	full.fill()
	t.Must(stage.Ask(a.Listen(), a.Endpoint(fixture.WithQueues(nil, nil, full.Queue)), nil).Reject(nil))
	return full.Queue, lengthOf(t, full.Queue)
}

func overflowOfCompletions(t *suite.T) {
	a := fixture.Open(t)
	q := a.Queue(2, dapl.StreamDTO)
	overrun(t, q, a.Endpoint(fixture.WithQueues(nil, q, nil)), a.Endpoint())
}

// overrun connects the endpoints, and sends one message more than q, which one of them uses, holds.
func overrun(t *suite.T, q *fixture.Queue, client, server *fixture.Endpoint) {
	fixture.Connect(client, server)
	for cookie := range uint64(lengthOf(t, q) + 1) {
		t.Must(server.PostRecv(cookie, 0))
		t.Must(client.PostSend(cookie, 0))
	}
	// The endpoint breaks too, and either event may come first.
	for {
		event := client.Adapter.Async.Expect(dapl.EventAsyncEVDOverflow, dapl.EventAsyncEPBroken)
		if event.Number == dapl.EventAsyncEVDOverflow {
			fixture.Same(t, "dat_handle", q.Handle(), event.Async.Handle)
			return
		}
	}
}

func freeAfterOverflow(t *suite.T) {
	a := fixture.Open(t)
	q := a.Queue(2, dapl.StreamDTO)
	server := a.Endpoint(fixture.WithQueues(q, nil, nil))
	overrun(t, q, a.Endpoint(), server)
	stage.Settle(a) // What the free does depends on whether the provider has seen the endpoint break.
	stage.Promptly(t, "dat_ep_free", server.Close)
}
