package disconnect

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_disconnect")
	suite.Register(
		suite.Case{Name: "disconnect/abort-connect", Basis: basis, Run: abortConnect, LeavesOpen: true,
			Rule: "With either flag, disconnecting a pending client gives one event and leaves it disconnected."},
		suite.Case{Name: "disconnect/abort-flushes", Basis: basis, Run: abortFlushes, LeavesOpen: true,
			Rule: "Aborting a connect flushes the receives that were posted for it."},
		suite.Case{Name: "disconnect/abort-then-accept", Basis: basis, Run: abortThenAccept, LeavesOpen: true,
			Rule: "A connect that was aborted is not established by a later accept."},
		suite.Case{Name: "disconnect/abort-stops-timeout", Basis: basis, Run: abortStopsTimeout, LeavesOpen: true,
			Rule: "The timeout of an aborted connect does not fire."},
		suite.Case{Name: "disconnect/abort-accept", Basis: basis, Ranks: 2, LeavesOpen: true, Run: abortAccept,
			Env: stage.PatientUCM(), Needs: suite.Software, // An iWARP adapter confirms for a stopped process.
			Rule: "Disconnecting a server that awaits its client's confirmation leaves it disconnected."},
	)
}

func abort(e *fixture.Endpoint, flags dapl.CloseFlags) {
	e.Adapter.T.Must(e.Disconnect(flags))
	e.Expect(dapl.EventDisconnected)
	e.InState("the state", dapl.StateDisconnected)
}

func abortConnect(t *suite.T) {
	a := stage.OpenWithoutCleanup(t)
	for _, flags := range []dapl.CloseFlags{dapl.Graceful, dapl.Abrupt} {
		p := stage.Request(a, nil)
		abort(p.Client, flags)
		stage.NoMoreEvents(p.Client)
	}
}

func abortFlushes(t *suite.T) {
	p := stage.Request(stage.OpenWithoutCleanup(t), nil)
	stage.PostReceives(p.Client, 1)
	abort(p.Client, dapl.Abrupt)
	if event, came := stage.ExpectSoon(p.Adapter, p.Client.Recv, "the flush", dapl.EventCompletion); came {
		suite.Equal(t, "completion status", dapl.StatusFlushed, event.DTO.Status)
	}
}

func abortThenAccept(t *suite.T) {
	p := stage.Request(stage.OpenWithoutCleanup(t), nil)
	abort(p.Client, dapl.Abrupt)
	stage.Settle(p.Adapter)
	t.Step("accept")
	t.Must(p.CR.Accept(p.Server.EP, nil))
	stage.NoMoreEvents(p.Client)
	p.Client.InState("the client's state", dapl.StateDisconnected)
	suite.Equal(t, "the server is connected", false, p.Server.State() == dapl.StateConnected)
}

func abortStopsTimeout(t *suite.T) {
	a := stage.OpenWithoutCleanup(t)
	listener := a.Listen()
	// On a busy machine the timeout may come before the abort, and then a longer one is needed.
	for limit := stage.ShortTimeout; ; limit *= 2 {
		e, start := a.Endpoint(), time.Now()
		t.Must(e.Connect(a.Address, listener.Target.Qualifier, limit, nil))
		t.Must(e.Disconnect(dapl.Abrupt))
		if time.Since(start) >= limit {
			continue
		}
		e.Expect(dapl.EventDisconnected)
		// Timers fire in order, so one that is set later and runs as long serves as a marker.
		marker := a.Endpoint()
		t.Must(marker.Connect(a.Address, listener.Target.Qualifier, limit, nil))
		marker.Expect(dapl.EventTimedOut)
		e.Conn.Empty("a further event")
		return
	}
}

func abortAccept(t *suite.T) {
	e := stage.OpenWithoutCleanup(t).Endpoint()
	stage.AcceptUnconfirmed(e, func() { abort(e, dapl.Abrupt) })
}
