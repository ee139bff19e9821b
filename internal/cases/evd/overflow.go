package evd

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/fixture"
	"github.com/daplharness/dtestx/internal/suite"
)

func init() {
	suite.Register(
		suite.Case{
			Name: "evd/overflow-is-reported", Basis: suite.Header("dat.h"), Run: overflowIsReported,
			Rule: "A connection event that finds its dispatcher full raises DAT_ASYNC_ERROR_EVD_OVERFLOW, and the queued events survive.",
		},
		suite.Case{
			Name: "evd/overflow-names-the-dispatcher", Basis: suite.Header("dat.h"), Run: overflowNamesTheDispatcher,
			Rule: "An overflow event names the dispatcher that overflowed, or its adapter, by the consumer's handle.",
		},
		suite.Case{
			Name: "evd/overflow-of-completions", Basis: suite.Header("dat.h"), Run: overflowOfCompletions,
			Rule:  "More completions than a dispatcher holds raise DAT_ASYNC_ERROR_EVD_OVERFLOW.",
			Needs: suite.Software,
		},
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
	q, _ := overflow(t, a)
	if named := a.Async.Expect(dapl.EventAsyncEVDOverflow).Async.Handle; named != q.Handle() && named != a.IA.Handle() {
		t.Mismatch("dat_handle", fmt.Sprint(q.Handle(), " or ", a.IA.Handle()), named.String())
	}
}

// overflow rejects a request whose endpoint has a dispatcher full of software events.
func overflow(t *suite.T, a *fixture.Adapter) (q *fixture.Queue, length int) {
	if !a.Provider.StreamMerging[0][3] {
		t.Skipf("the provider does not merge software events with connection events")
	}
	q = a.Queue(2, dapl.StreamSoftware|dapl.StreamConnection)
	length = fixture.Get(q.Query())(t).Length
	post(t, q, 0, length)
	client, listener := a.Endpoint(fixture.WithQueues(nil, nil, q)), a.Listen()
	client.Dial(listener.Target, nil)
	t.Must(listener.Request().Reject(nil))
	return q, length
}

func overflowOfCompletions(t *suite.T) {
	a := fixture.Open(t)
	q := a.Queue(2, dapl.StreamDTO)
	excess := fixture.Get(q.Query())(t).Length + 1
	client, server := a.Endpoint(fixture.WithDepth(excess)), a.Endpoint(fixture.WithDepth(excess), fixture.WithQueues(q, nil, nil))
	fixture.Connect(client, server)
	for cookie := range uint64(excess) {
		t.Must(server.PostRecv(cookie, 0))
		t.Must(client.PostSend(cookie, 0))
	}
	// The endpoint breaks too, and either event may come first.
	for a.Async.Expect(dapl.EventAsyncEVDOverflow, dapl.EventAsyncEPBroken).Number != dapl.EventAsyncEVDOverflow {
		t.Logf("the endpoint broke")
	}
}
