// Package evd holds the cases for event dispatchers.
package evd

import (
	"fmt"
	"math"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "evd/query", Basis: suite.Manual("dat_evd_query"), Run: query,
			Rule: "A new dispatcher reports its adapter, its streams, at least the length asked for, no CNO, " +
				"and is enabled and waitable."},
		suite.Case{Name: "evd/create-invalid-length", Basis: suite.Robustness, Run: createInvalidLength,
			Rule: "A dispatcher of negative length is refused, and leaves nothing behind."},
		suite.Case{Name: "evd/stream-merging", Basis: suite.Header("udat.h"), Run: streamMerging,
			Rule: "Two streams can feed one dispatcher exactly if evd_stream_merging_supported says so."},
		suite.Case{Name: "evd/free-with-endpoint", Basis: suite.Manual("dat_evd_free"), Run: freeWithEndpoint,
			Rule: "None of an endpoint's three dispatchers can be freed before it, and all can after it."},
		suite.Case{Name: "evd/free-shared", Basis: suite.Manual("dat_evd_free"), Run: freeShared,
			Rule: "A dispatcher that several endpoints use, also twice over, stays until the last of them is freed."},
		suite.Case{Name: "evd/free-with-listener", Basis: suite.Manual("dat_evd_free"), Run: freeWithListener,
			Rule: "A service point's dispatcher cannot be freed before it, and can after it."},
		suite.Case{Name: "evd/free-with-events", Basis: suite.Manual("dat_evd_free"), Run: freeWithEvents,
			Rule: "A dispatcher can be freed with events still queued, and leaves nothing behind."},
		suite.Case{Name: "evd/queues-only-for-completions", Basis: suite.Robustness, Run: queuesOnlyForCompletions,
			Rule: "Only a dispatcher that can get completions uses up one of the device's completion queues."},
		suite.Case{Name: "evd/churn", Basis: suite.Robustness, Run: churn,
			Rule: "Creating and freeing dispatchers, with and without a CNO, leaves no queue, channel, " +
				"descriptor or memory behind."},
	)
}

func query(t *suite.T) {
	fixture.Open(t) // so that the first adapter's handle is not the right answer
	a := fixture.Open(t)
	for i, streams := range []dapl.EVDFlags{dapl.StreamSoftware, dapl.StreamCR, dapl.StreamDTO, dapl.StreamConnection,
		dapl.StreamRMRBind, dapl.StreamCR | dapl.StreamConnection, dapl.StreamDTO | dapl.StreamRMRBind} {
		t.Step(fmt.Sprintf("streams %#x", streams))
		length := 1 + 43*i
		q := a.Queue(length, streams)
		param := fixture.Get(q.Query())(t)
		fixture.Same(t, "ia_handle", a.IA.Handle(), param.IA)
		suite.Equal(t, "evd_flags", streams, param.Streams)
		suite.Equal(t, "evd_qlen is long enough", true, param.Length >= length)
		fixture.Same(t, "cno_handle", 0, param.CNO)
		suite.Equal(t, "evd_state", dapl.EVDEnabled|dapl.EVDWaitable, stateOf(t, q))
	}
}

func createInvalidLength(t *suite.T) {
	a := fixture.Open(t)
	fixture.Churn(t, 1, func() {
		for _, streams := range []dapl.EVDFlags{dapl.StreamSoftware, dapl.StreamDTO} {
			t.ErrorIs("length -1", fixture.Err(a.IA.CreateEVD(-1, streams, nil)), dapl.ErrInvalidParameter)
			t.ErrorIs("the most negative length", fixture.Err(a.IA.CreateEVD(math.MinInt32, streams, nil)),
				dapl.ErrInvalidParameter)
		}
	})
}

// merging is the order of the rows and columns of evd_stream_merging_supported.
var merging = []dapl.EVDFlags{dapl.StreamSoftware, dapl.StreamCR, dapl.StreamDTO, dapl.StreamConnection,
	dapl.StreamRMRBind, dapl.StreamAsync}

func streamMerging(t *suite.T) {
	a := fixture.Open(t)
	for i, first := range merging {
		for j, second := range merging[:i] {
			what := fmt.Sprintf("streams %#x and %#x", second, first)
			suite.Equal(t, what+": the table is symmetric", a.Provider.StreamMerging[i][j], a.Provider.StreamMerging[j][i])
			evd, err := a.IA.CreateEVD(4, first|second, nil)
			if suite.Equal(t, what+": created", a.Provider.StreamMerging[i][j], err == nil) && err != nil {
				t.ErrorIs(what, err, dapl.ErrInvalidParameter, dapl.ErrModelNotSupported)
			}
			if err == nil {
				a.Own(evd)
			}
		}
	}
}

func freeWithEndpoint(t *suite.T) {
	client, server := fixture.Pair(t)
	queues := map[string]*fixture.Queue{"receive": client.Recv, "request": client.Request, "connection": client.Conn}
	for name, q := range queues {
		t.ErrorIs("free of the "+name+" dispatcher", q.Close(), dapl.ErrInvalidState)
	}
	t.Step("use the dispatchers")
	stage.WorksThenEnds(client, server)
	t.Must(client.Close())
	for name, q := range queues {
		t.NoError("free of the "+name+" dispatcher", q.Close())
	}
}

func freeShared(t *suite.T) {
	a := fixture.Open(t)
	q := a.Queue(4*fixture.Depth, dapl.StreamDTO)
	first, second := a.Endpoint(fixture.WithQueues(q, q, nil)), a.Endpoint(fixture.WithQueues(nil, q, nil))
	t.Must(first.Close())
	stage.Holds(t, second, q)
}

func freeWithListener(t *suite.T) {
	listener := fixture.Open(t).Listen()
	stage.Holds(t, listener, listener.Requests)
}

func freeWithEvents(t *suite.T) {
	a := fixture.Open(t)
	fixture.Churn(t, 10, func() { t.Must(queueWith(t, a, 8, 5).Close()) })
}

func queuesOnlyForCompletions(t *suite.T) {
	fixture.Open(t) // What the provider needs for itself, it has now.
	before := fixture.Live(t, harness.CQ)
	a := fixture.Open(t)
	suite.Equal(t, "completion queues for asynchronous events", 0, fixture.Live(t, harness.CQ)-before)
	for _, streams := range []dapl.EVDFlags{dapl.StreamSoftware, dapl.StreamCR, dapl.StreamConnection} {
		a.Queue(4, streams)
		suite.Equal(t, fmt.Sprintf("completion queues for streams %#x", streams), 0, fixture.Live(t, harness.CQ)-before)
	}
}

func churn(t *suite.T) {
	a := fixture.Open(t)
	cno := a.CNO()
	fixture.Churn(t, 20, func() {
		t.Must(a.Queue(16, dapl.StreamDTO).Close())
		t.Must(a.QueueOn(cno, 16, dapl.StreamDTO).Close())
		t.Must(a.Queue(16, dapl.StreamConnection).Close())
	})
}
