package psp

import (
	"fmt"
	"math"
	"os"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_psp_create")
	suite.Register(
		suite.Case{Name: "psp/qualifier-in-use", Basis: basis, Run: qualifierInUse,
			Rule: "A second listener on a qualifier gets DAT_CONN_QUAL_IN_USE, and the first keeps its requests."},
		suite.Case{Name: "psp/qualifier-in-use-elsewhere", Basis: basis, Run: qualifierInUseElsewhere,
			Rule: "A qualifier is in use for another open of the same adapter too."},
		suite.Case{Name: "psp/qualifier-reserved", Basis: basis, Run: qualifierReserved,
			Rule: "A qualifier that a reserved service point has is in use."},
		suite.Case{Name: "psp/qualifiers-apart", Basis: basis, Run: qualifiersApart,
			Rule: "Each request goes to the service point of its qualifier, also when they share a dispatcher."},
		suite.Case{Name: "psp/qualifier-wide", Basis: suite.Header("dat.h"), Run: qualifierWide,
			Rule: "A qualifier of 64 bits can be listened on and reached, and queries and events report all of it."},
		suite.Case{Name: "psp/qualifier-extremes", Basis: basis, Run: qualifierExtremes,
			Rule: "A qualifier at the edge of 16, 32 or 64 bits is either refused, or can be reached."},
		suite.Case{Name: "psp/qualifier-after-connections", Basis: basis, Run: qualifierAfterConnections,
			Rule: "A qualifier can be listened on again though a connection through it has only just ended."},
		suite.Case{Name: "psp/qualifier-zero", Basis: basis, Run: qualifierZero,
			Rule: "The qualifier 0 is either refused, or can be reached."},
	)
}

func inUse(a *fixture.Adapter, qualifier uint64) {
	requests := a.Queue(8, dapl.StreamCR)
	before := fixture.Snapshot(a.T)
	for range 2 { // A failure that releases the qualifier shows the second time.
		a.T.ErrorIs("a second listener", fixture.Err(a.IA.CreatePSP(qualifier, requests.EVD, dapl.PSPConsumer)),
			dapl.ErrConnQualInUse)
	}
	fixture.NoGrowth(a.T, fixture.AwaitReturn(a.T, before), 2, "kept by each refusal")
	a.T.NoError("freeing its dispatcher", requests.Close())
}

func qualifierInUse(t *suite.T) {
	a, listener := stage.Listening(t)
	inUse(a, listener.Target.Qualifier)
	reports(a, listener)
	arrives(a, listener)
}

func qualifierInUseElsewhere(t *suite.T) {
	a, listener := stage.Listening(t)
	inUse(fixture.Open(t), listener.Target.Qualifier)
	arrives(a, listener)
}

func qualifierReserved(t *suite.T) {
	a := fixture.Open(t)
	r := stage.Reserve(a)
	inUse(a, r.Target.Qualifier)
	r.Ask().Complete()
}

func qualifiersApart(t *suite.T) {
	a := fixture.Open(t)
	shared := a.Queue(8, dapl.StreamCR)
	listeners := []*fixture.Listener{a.ListenOn(t.Qualifier(), shared), a.Listen(), a.ListenOn(t.Qualifier(), shared)}
	for _, i := range []int{1, 2, 0, 2} {
		arrives(a, listeners[i])
	}
	for _, listener := range listeners {
		listener.Requests.Empty("a further request")
	}
}

func qualifierWide(t *suite.T) {
	a := fixture.Open(t)
	for slot, high := range []uint64{1 << 16, 1 << 31, 1 << 32, 0xfedc_ba98_7654_0000} {
		listener := a.ListenOn(stage.WideQualifier(t, high, slot), a.Queue(8, dapl.StreamCR))
		reports(a, listener)
		arrives(a, listener)
	}
}

func refusedOrReachable(a *fixture.Adapter, qualifier uint64) {
	a.T.Step(fmt.Sprintf("qualifier %.2g", float64(qualifier)))
	listener, err := tryListen(a, qualifier, dapl.PSPConsumer)
	if err != nil {
		refusals := []error{dapl.ErrInvalidParameter, dapl.ErrConnQualInUse}
		if os.Geteuid() != 0 { // A qualifier may stand for a port that the kernel keeps for root.
			refusals = append(refusals, dapl.ErrPrivilegesViolation)
		}
		a.T.ErrorIs("the refusal", err, refusals...)
		return
	}
	reports(a, listener)
	client := a.Endpoint()
	client.Dial(listener.Target, nil)
	if event, came := stage.ExpectSoon(a, listener.Requests, "the request", dapl.EventRequest); came {
		fixture.Same(a.T, "the event's conn_qual", qualifier, event.Request.Qualifier)
		stage.Reject(event.Request.CR, client)
	}
}

func qualifierExtremes(t *suite.T) {
	a := fixture.Open(t)
	for _, qualifier := range []uint64{1, math.MaxUint16, math.MaxUint16 + 1, math.MaxUint32 - 1, math.MaxUint64 - 2} {
		refusedOrReachable(a, qualifier)
	}
}

func qualifierZero(t *suite.T) { refusedOrReachable(fixture.Open(t), 0) }

func qualifierAfterConnections(t *suite.T) {
	a, old := stage.Listening(t)
	a.Scoped(func() {
		client, server, refused := a.Endpoint(), a.Endpoint(), a.Endpoint()
		old.Join(client, server)
		stage.Reject(stage.Ask(old, refused, nil), refused) // The side of TCP that closes first stays in time-wait.
		fixture.Disconnect(server, client, dapl.Graceful)
	})
	t.Must(old.Close())
	stage.Settle(a)
	arrives(a, fixture.Get(tryListen(a, old.Target.Qualifier, dapl.PSPConsumer))(t))
}
