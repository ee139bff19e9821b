// Package disconnect holds the cases of a connection's end.
package disconnect

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_disconnect")
	for way, flags := range map[string]dapl.CloseFlags{"graceful": dapl.Graceful, "abrupt": dapl.Abrupt} {
		for _, by := range stage.Sides() {
			suite.Register(suite.Case{Name: fmt.Sprintf("disconnect/%s-by-%s", way, by), Basis: basis,
				Run: func(t *suite.T) { disconnect(t, by, flags) },
				Rule: "Each side gets one event and is disconnected, its receives are flushed in order, " +
					"and nothing is left behind."})
		}
	}
	suite.Register(
		suite.Case{Name: "disconnect/again", Basis: basis, Run: again,
			Rule: "Disconnecting a disconnected endpoint succeeds and does nothing."},
		suite.Case{Name: "disconnect/wrong-state", Basis: basis, Run: wrongState,
			Rule: "An unconnected, reserved or passive endpoint cannot be disconnected."},
		suite.Case{Name: "disconnect/invalid-flags", Basis: basis, Run: invalidFlags,
			Rule: "Flags that are neither abrupt nor graceful are an invalid parameter."},
		suite.Case{Name: "disconnect/one-of-several", Basis: basis, Run: oneOfSeveral,
			Rule: "Ending one of a service point's connections leaves the others alone."},
		suite.Case{Name: "disconnect/while-pending", Basis: basis, Run: whilePending, Ranks: 2, Env: stage.PatientUCM(),
			Rule: "While a disconnect is pending, a graceful one has no effect, an abrupt one succeeds, " +
				"and there is one event in all."},
		suite.Case{Name: "disconnect/pending-refuses", Basis: basis, Run: pendingRefuses, Ranks: 2, Env: stage.PatientUCM(),
			Rule: "While a disconnect is pending, the endpoint takes no send, connect or reset."},
	)
}

const posted = 3

func disconnect(t *suite.T, by stage.Side, flags dapl.CloseFlags) {
	a := fixture.Open(t)
	e, peer := stage.PairFrom(a, by)
	stage.Works(e, peer)
	ends := []*fixture.Endpoint{e, peer}
	buffers := []*fixture.Buffer{stage.PostReceives(e, posted), stage.PostReceives(peer, posted)}
	t.Must(e.Disconnect(flags))
	for i, step := range []string{"the caller", "its peer"} {
		t.Step(step)
		suite.Equal(t, "private_data_size", 0, ends[i].Expect(dapl.EventDisconnected).Connection.PrivateDataSize)
		ends[i].InState("the state", dapl.StateDisconnected)
		stage.Flushed(ends[i], ends[i].Recv, posted)
		buffers[i].Untouched("the flushed buffers")
	}
	stage.NoMoreEvents(ends...)
	a.Async.Empty("an asynchronous event")
	stage.CloseGracefully(a)
}

func again(t *suite.T) {
	e, peer := stage.Pair(fixture.Open(t))
	fixture.Disconnect(e, peer, dapl.Graceful)
	for _, end := range []*fixture.Endpoint{e, peer} {
		t.NoError("graceful", end.Disconnect(dapl.Graceful))
		t.NoError("abrupt", end.Disconnect(dapl.Abrupt))
		end.InState("the state", dapl.StateDisconnected)
	}
	stage.NoMoreEvents(e, peer)
}

func wrongState(t *suite.T) {
	states := []dapl.EPState{dapl.StateUnconnected, dapl.StateReserved, dapl.StatePassiveConnectionPending}
	stage.InEach(fixture.Open(t), states, func(e *fixture.Endpoint, _ dapl.EPState) {
		t.ErrorIs("graceful", e.Disconnect(dapl.Graceful), dapl.ErrInvalidState)
		t.ErrorIs("abrupt", e.Disconnect(dapl.Abrupt), dapl.ErrInvalidState)
	})
}

func invalidFlags(t *suite.T) {
	e, peer := stage.Pair(fixture.Open(t))
	err := e.Disconnect(0x100)
	if stage.IsInvalid(t, err); err != nil {
		stage.WorksThenEnds(e, peer)
		return
	}
	e.Expect(dapl.EventDisconnected)
	peer.Expect(dapl.EventDisconnected)
}

func oneOfSeveral(t *suite.T) {
	crowd := stage.NewCrowd(fixture.Open(t), 4)
	crowd.Connect()
	standing := []int{1, 3, 0, 2}
	for len(standing) > 0 {
		e, peer := crowd.Clients[standing[0]], crowd.Servers[standing[0]]
		if len(standing)%2 == 0 {
			e, peer = peer, e
		}
		fixture.Disconnect(e, peer, dapl.Graceful)
		standing = standing[1:]
		for _, i := range standing {
			stage.Works(crowd.Clients[i], crowd.Servers[i])
		}
	}
	stage.NoMoreEvents(crowd.Clients[0], crowd.Servers[0])
}

// pending starts a disconnect from a stopped peer. It calls try unless the provider needs no answer.
func pending(t *suite.T, try func(e *fixture.Endpoint)) {
	e := fixture.Across(t)
	awaitsAnswer := t.Provider.Kind == harness.UCM || t.Provider.Kind == harness.CMA && t.Provider.Software
	stage.WithStoppedClient(t, func() {
		t.Must(e.Disconnect(dapl.Graceful))
		if state := e.State(); state != dapl.StateDisconnected || awaitsAnswer {
			suite.Require(t, "the state", dapl.StateDisconnectPending, state)
			try(e)
		}
	})
	e.Expect(dapl.EventDisconnected)
	e.InState("the final state", dapl.StateDisconnected)
	t.Barrier("disconnected")
	stage.NoMoreEvents(e)
}

func whilePending(t *suite.T) {
	pending(t, func(e *fixture.Endpoint) {
		t.NoError("graceful", e.Disconnect(dapl.Graceful))
		t.NoError("abrupt", e.Disconnect(dapl.Abrupt))
	})
}

func pendingRefuses(t *suite.T) {
	pending(t, func(e *fixture.Endpoint) {
		nowhere := stage.UnusedTarget(e.Adapter)
		t.ErrorIs("send", e.PostSend(1, 0, e.Buffer(8).All()), dapl.ErrInvalidState)
		t.ErrorIs("connect", e.Connect(nowhere.Address, nowhere.Qualifier, dapl.Forever, nil), dapl.ErrInvalidState)
		stage.RefusedFor(t, "reset", e.Reset(), dapl.StateDisconnectPending)
	})
}
