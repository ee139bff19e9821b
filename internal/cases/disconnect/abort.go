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
		suite.Case{Name: "disconnect/abort-connect", Basis: basis, Run: abortConnect,
			Rule: "With either flag, disconnecting a pending client gives one event and leaves it disconnected."},
		suite.Case{Name: "disconnect/abort-flushes", Basis: basis, Run: abortFlushes,
			Rule: "Aborting a connect flushes the receives that were posted for it."},
		suite.Case{Name: "disconnect/abort-then-accept", Basis: basis, Run: abortThenAccept,
			Rule: "A connect that was aborted is not established by a later accept."},
		suite.Case{Name: "disconnect/abort-stops-timeout", Basis: basis, Run: abortStopsTimeout,
			Rule: "The timeout of an aborted connect does not fire."},
		suite.Case{Name: "disconnect/abort-accept", Basis: basis, Ranks: 2, Run: abortAccept,
			Env: stage.PatientUCM(), Needs: suite.Software, // An iWARP adapter confirms for a stopped process.
			Rule: "Disconnecting a server that awaits its client's confirmation gives it one event, and ends both sides."},
	)
}

func abort(e *fixture.Endpoint, flags dapl.CloseFlags) {
	e.Adapter.T.Must(e.Disconnect(flags))
	e.Expect(dapl.EventDisconnected)
	e.InState("the state", dapl.StateDisconnected)
}

func abortConnect(t *suite.T) {
	a := fixture.Open(t)
	for _, flags := range []dapl.CloseFlags{dapl.Graceful, dapl.Abrupt} {
		p := stage.Request(a, nil)
		abort(p.Client, flags)
		stage.NoMoreEvents(p.Client)
		stage.Abandon(p.Listener, p.CR, p.Client)
	}
}

func abortFlushes(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	stage.PostReceives(p.Client, 1)
	abort(p.Client, dapl.Abrupt)
	if event, came := stage.ExpectSoon(p.Adapter, p.Client.Recv, "the flush", dapl.EventCompletion); came {
		suite.Equal(t, "completion status", dapl.StatusFlushed, event.DTO.Status)
	}
	stage.Abandon(p.Listener, p.CR, p.Client)
}

func abortThenAccept(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	abort(p.Client, dapl.Abrupt)
	stage.Settle(p.Adapter)
	t.Step("accept")
	t.Must(p.CR.Accept(p.Server.EP, nil))
	stage.NoMoreEvents(p.Client)
	p.Client.InState("the client's state", dapl.StateDisconnected)
	if !suite.Equal(t, "the server is connected", false, p.Server.State() == dapl.StateConnected) {
		p.Server.Expect(dapl.EventEstablished)
		fixture.Disconnect(p.Server, p.Client, dapl.Graceful)
		return
	}
	if !t.Provider.Software { // The kernel's connection manager rejects the reply only once the client's id is gone.
		stage.Free(p.Client)
	}
	// Which event it should be is for cr/accept-after-timeout.
	p.Server.Expect(dapl.EventAcceptCompletionError, dapl.EventNonPeerRejected, dapl.EventBroken)
	p.Server.InState("the server's state", dapl.StateDisconnected)
}

func abortStopsTimeout(t *suite.T) {
	a := fixture.Open(t)
	listener := a.Listen()
	// On a busy machine the timeout may come before the abort, and then a longer one is needed.
	for limit := stage.ShortTimeout; ; limit *= 2 {
		e, start := a.Endpoint(), time.Now()
		t.Must(e.Connect(a.Address, listener.Target.Qualifier, limit, nil))
		t.Must(e.Disconnect(dapl.Abrupt))
		if time.Since(start) >= limit {
			stage.Abandon(listener, nil, e)
			continue
		}
		e.Expect(dapl.EventDisconnected)
		// Timers fire in order, so one that is set later and runs as long serves as a marker.
		marker := a.Endpoint()
		t.Must(marker.Connect(a.Address, listener.Target.Qualifier, limit, nil))
		marker.Expect(dapl.EventTimedOut)
		e.Conn.Empty("a further event")
		e.InState("the state", dapl.StateDisconnected)
		stage.Abandon(listener, nil, e, marker)
		return
	}
}

func abortAccept(t *suite.T) {
	e := fixture.Open(t).Endpoint()
	stage.AcceptUnconfirmed(e, func() { abort(e, dapl.Abrupt) })
	// The client may have had the reply, but its connection must not last.
	connected := t.Rank() == fixture.Client && e.Conn.Next().Number == dapl.EventEstablished
	t.Barrier("the client has confirmed")
	stage.Settle(e.Adapter)
	if t.Rank() == fixture.Server {
		e.InState("the server's state", dapl.StateDisconnected)
	}
	t.Barrier("the server has seen that")
	if connected {
		if _, told := stage.ExpectSoon(e.Adapter, e.Conn, "the client's end", dapl.EventDisconnected); !told {
			t.Must(e.Disconnect(dapl.Abrupt))
			e.Expect(dapl.EventDisconnected)
		}
	}
	t.Barrier("disconnected")
	stage.NoMoreEvents(e)
	stage.CloseGracefully(e.Adapter)
}
