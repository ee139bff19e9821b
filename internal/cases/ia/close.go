package ia

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "ia/close-graceful", Basis: suite.Manual("dat_ia_close"), Run: closeGraceful,
			Rule: "Once the consumer has freed its objects, a graceful close succeeds and leaves no verbs object."},
		suite.Case{Name: "ia/close-graceful-after-traffic", Basis: suite.Manual("dat_ia_close"),
			Run:  closeGracefulAfterTraffic,
			Rule: "A graceful close succeeds after a connection was made, used, ended and freed."},
		suite.Case{Name: "ia/close-graceful-refused", Basis: suite.Manual("dat_ia_close"), Run: closeGracefulRefused,
			Rule: "A graceful close is refused while a zone, a dispatcher or a service point is left, and destroys nothing."},
		suite.Case{Name: "ia/close-graceful-with-cno", Basis: suite.Manual("dat_ia_close"), Run: closeGracefulWithCNO,
			Rule: "A graceful close is refused while a CNO is left."},
		suite.Case{Name: "ia/close-abrupt", Basis: suite.Manual("dat_ia_close"), Run: closeAbrupt,
			Rule: "An abrupt close frees every object that the consumer left."},
		suite.Case{Name: "ia/close-abrupt-with-srq", Basis: suite.Manual("dat_ia_close"), Run: closeAbruptWithSRQ,
			Rule: "An abrupt close frees a shared receive queue that the consumer left."},
		suite.Case{Name: "ia/close-abrupt-connected", Basis: suite.Manual("dat_ia_close"), Run: closeAbruptConnected,
			Ranks: 2,
			Rule:  "An abrupt close ends the adapter's connections, and the peer is told."},
		suite.Case{Name: "ia/close-frees-the-qualifier", Basis: suite.Manual("dat_ia_close"), Run: closeFreesTheQualifier,
			Rule: "An abrupt close stops the adapter's listeners, so that another open can have their qualifiers."},
		suite.Case{Name: "ia/close-aborts-a-waiter", Basis: suite.Manual("dat_ia_close"), Run: closeAbortsAWaiter,
			Rule: "An abrupt close wakes a thread that waits on one of the adapter's dispatchers, with DAT_ABORT."},
		suite.Case{Name: "ia/close-invalid-flags", Basis: suite.Manual("dat_ia_close"), Run: closeInvalidFlags,
			Rule: "A close with undefined flags is refused, and leaves the adapter working."},
		suite.Case{Name: "ia/closed-handle", Basis: suite.Manual("dat_ia_close"), Run: closedHandle,
			Rule: "The handle of a closed adapter is invalid."},
	)
}

func closeGraceful(t *suite.T) { closes(populated(t), dapl.Graceful) }
func closeAbrupt(t *suite.T)   { closes(populated(t), dapl.Abrupt) }

func closeGracefulAfterTraffic(t *suite.T) {
	client, server := fixture.Pair(t)
	stage.WorksThenEnds(client, server)
	closes(client.Adapter, dapl.Graceful)
}

func closeGracefulRefused(t *suite.T) {
	a := fixture.Open(t)
	refused := func(what string) {
		if !t.ErrorIs(what, a.IA.CloseWith(dapl.Graceful), dapl.ErrInvalidState) {
			t.Fatalf(what, "the adapter is gone")
		}
	}
	refused("close with a zone")
	t.Must(a.PZ.Close())
	q := a.Queue(4, dapl.StreamSoftware)
	refused("close with a dispatcher")
	t.Must(q.PostSoftware(1))
	q.Expect(dapl.EventSoftware)
	t.Must(q.Close())
	listener := a.Listen()
	refused("close with a service point")
	a.PZ = a.Zone()
	client, server := a.Endpoint(), a.Endpoint()
	listener.Join(client, server)
	refused("close with a connection")
	fixture.Ping(client, server)
}

func closeGracefulWithCNO(t *suite.T) {
	a := fixture.Open(t)
	a.FreeObjects()
	a.CNO()
	if t.ErrorIs("close", a.IA.CloseWith(dapl.Graceful), dapl.ErrInvalidState) {
		closes(a, dapl.Graceful)
	}
}

func closeAbruptWithSRQ(t *suite.T) {
	a := fixture.Open(t)
	a.SRQ(4)
	closes(a, dapl.Abrupt)
}

func closeAbruptConnected(t *suite.T) {
	e := fixture.Across(t)
	fixture.PingAcross(e)
	t.Must(e.PostRecv(1, 0, e.Buffer(8).All()))
	t.Barrier("ready")
	if t.Rank() == fixture.Client {
		closes(e.Adapter, dapl.Abrupt)
	} else {
		e.Expect(dapl.EventDisconnected, dapl.EventBroken)
	}
}

func closeFreesTheQualifier(t *suite.T) {
	first, listener := stage.Listening(t)
	stage.ListensAfter(fixture.Open(t), listener.Target.Qualifier, first.IA.Close)
}

func closeAbortsAWaiter(t *suite.T) {
	fixture.Open(t) // keeps the provider loaded under the waiter
	a := fixture.Open(t)
	waiter, _ := a.Queue(4, dapl.StreamConnection).Waiter(1)
	stage.Promptly(t, "dat_ia_close", a.IA.Close)
	t.ErrorIs("the wait", waiter.PromptResult("dat_evd_wait"), dapl.ErrAbort)
}

func closeInvalidFlags(t *suite.T) {
	client, server := fixture.Pair(t)
	t.ErrorIs("close", client.Adapter.IA.CloseWith(0x40), dapl.ErrInvalidParameter)
	fixture.Ping(client, server)
}

func closedHandle(t *suite.T) {
	other, a := fixture.Open(t), fixture.Open(t)
	a.Close()
	stale := dapl.As[dapl.IA](a.IA.Handle())
	t.ErrorIs("query", fixture.Err(stale.Query()), dapl.ErrInvalidHandle)
	t.ErrorIs("creation of a zone", fixture.Err(stale.CreatePZ()), dapl.ErrInvalidHandle)
	t.ErrorIs("close", stale.Close(), dapl.ErrInvalidHandle)
	t.NoError("query of another adapter", fixture.Err(other.IA.Query()))
}

// populated opens an adapter with an object of each common kind.
func populated(t *suite.T) *fixture.Adapter {
	a := fixture.Open(t)
	a.QueueOn(a.CNO(), 8, dapl.StreamDTO)
	a.Listen()
	stage.PostReceives(a.Endpoint(fixture.WithZone(a.Zone())), 1)
	stage.Reserve(a)
	stage.Reserve(a)
	return a
}

// closes closes the adapter, which must leave no verbs object. For a graceful close it frees the objects first.
func closes(a *fixture.Adapter, flags dapl.CloseFlags) {
	if flags == dapl.Graceful {
		a.FreeObjects()
	}
	a.T.Must(a.IA.CloseWith(flags))
	fixture.NoObjects(a.T, "left by the close")
}
