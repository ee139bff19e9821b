// Package handle holds the cases for what all objects share: handles, consumer contexts, queries and error codes.
package handle

import (
	"math"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "handle/type", Basis: suite.Manual("dat_get_handle_type"), Run: typeOfEach,
			Rule: "Adapters, zones, dispatchers, endpoints, regions, service points and requests each report their type."},
		suite.Case{Name: "handle/type-of-cno", Basis: suite.Manual("dat_get_handle_type"), Run: typeOfCNO,
			Rule: "A CNO reports its type."},
		suite.Case{Name: "handle/type-of-srq", Basis: suite.Header("udat.h"), Run: typeOfSRQ,
			Rule: "A shared receive queue reports its type."},
		suite.Case{Name: "handle/context", Basis: suite.Manual("dat_set_consumer_context"), Run: contextOfEach,
			Rule: "Each object keeps its own consumer context, all 64 bits of it, until it is replaced."},
		suite.Case{Name: "handle/context-of-cno", Basis: suite.Manual("dat_get_consumer_context"), Run: contextOfCNO,
			Rule: "A CNO keeps a consumer context."},
		suite.Case{Name: "handle/context-survives-use", Basis: suite.Manual("dat_set_consumer_context"),
			Run:  contextSurvivesUse,
			Rule: "An endpoint's and a dispatcher's contexts are still there after a connection, a disconnection and a reset."},
		suite.Case{Name: "handle/context-starts-empty", Basis: suite.Manual("dat_get_consumer_context"),
			Run:  contextStartsEmpty,
			Rule: "A new object has no context, though it may reuse the memory of one that had."},
		suite.Case{Name: "handle/null-result", Basis: suite.Robustness, Run: nullResult,
			Rule: "A query with nowhere to store its result is refused."},
		suite.Case{Name: "handle/invalid-query-mask", Basis: suite.Manual("dat_evd_query"), Run: invalidQueryMask,
			Rule: "A query whose mask has undefined bits is refused."},
	)
}

func typeOfEach(t *suite.T) {
	for kind, object := range common(fixture.Open(t)) {
		hasType(t, kind, object)
	}
}

func typeOfCNO(t *suite.T) { hasType(t, dapl.TypeCNO, fixture.Open(t).CNO()) }

func typeOfSRQ(t *suite.T) { hasType(t, dapl.TypeSRQ, fixture.Open(t).SRQ(4)) }

func contextOfEach(t *suite.T) { keepContexts(t, common(fixture.Open(t))) }

func contextOfCNO(t *suite.T) {
	keepContexts(t, map[dapl.HandleType]dapl.Object{dapl.TypeCNO: fixture.Open(t).CNO()})
}

func contextSurvivesUse(t *suite.T) {
	a := fixture.Open(t)
	client, server := a.Endpoint(), a.Endpoint()
	objects := []dapl.Object{client.EP, server.EP, client.Conn.EVD, server.Recv.EVD}
	for i, object := range objects {
		t.Must(object.SetConsumerContext(^uint64(i)))
	}
	fixture.Connect(client, server)
	stage.WorksThenEnds(client, server)
	t.Must(client.Reset())
	for i, object := range objects {
		fixture.Same(t, "context", ^uint64(i), fixture.Get(object.ConsumerContext())(t))
	}
}

func contextStartsEmpty(t *suite.T) {
	a := fixture.Open(t)
	for range 3 {
		for _, object := range []fixture.Closable{a.Zone(), a.Queue(4, dapl.StreamSoftware), a.Endpoint(), a.Buffer(8)} {
			fixture.Same(t, "context", 0, fixture.Get(object.ConsumerContext())(t))
			t.Must(object.SetConsumerContext(math.MaxUint64))
			t.Must(object.Close())
		}
	}
}

func nullResult(t *suite.T) {
	a := fixture.Open(t)
	for kind, object := range queryable(a) {
		t.Step(kind.String())
		t.ErrorIs("query", dapl.Misuse{}.QueryIntoNull(object), dapl.ErrInvalidParameter)
	}
	t.Step("consumer context")
	t.ErrorIs("get", dapl.Misuse{}.ConsumerContextIntoNull(a.PZ), dapl.ErrInvalidParameter)
}

func invalidQueryMask(t *suite.T) {
	for kind, object := range queryable(fixture.Open(t)) {
		if kind != dapl.TypeIA { // Its mask is wider, and has a case of its own.
			t.ErrorIs(kind.String(), dapl.Misuse{}.QueryWithMask(object, 1<<31), dapl.ErrInvalidParameter)
			t.NoError(kind.String()+" with a defined bit", dapl.Misuse{}.QueryWithMask(object, 1))
		}
	}
}

// common returns an object of each type that every provider has, the CNO aside.
func common(a *fixture.Adapter) map[dapl.HandleType]dapl.Object {
	r, p := stage.Reserve(a), stage.Request(a, nil)
	a.T.Cleanup(p.Complete)
	return map[dapl.HandleType]dapl.Object{
		dapl.TypeIA: a.IA, dapl.TypePZ: a.PZ, dapl.TypeEVD: r.Requests.EVD, dapl.TypeEP: p.Client.EP,
		dapl.TypeLMR: a.Buffer(8).LMR, dapl.TypePSP: p.Listener.PSP, dapl.TypeRSP: r.RSP, dapl.TypeCR: p.CR,
	}
}

// queryable adds a CNO, and a shared receive queue if the device has them.
func queryable(a *fixture.Adapter) map[dapl.HandleType]dapl.Object {
	objects := common(a)
	objects[dapl.TypeCNO] = a.CNO()
	if a.Device().MaxSRQ > 0 {
		objects[dapl.TypeSRQ] = a.SRQ(4)
	}
	return objects
}

func hasType(t *suite.T, want dapl.HandleType, object dapl.Object) {
	if got, err := object.HandleType(); t.NoError(want.String(), err) {
		suite.Equal(t, want.String(), want, got)
	}
}

func keepContexts(t *suite.T, objects map[dapl.HandleType]dapl.Object) {
	for _, base := range []uint64{0xfedcba9876543200, 0} {
		for kind, object := range objects {
			t.NoError("", object.SetConsumerContext(base+uint64(kind)))
		}
		for kind, object := range objects {
			if got, err := object.ConsumerContext(); t.NoError("", err) {
				fixture.Same(t, kind.String(), base+uint64(kind), got)
			}
		}
	}
}
