package disconnect

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_disconnect")
	suite.Register(
		suite.Case{Name: "disconnect/overtaken", Basis: basis, Run: overtaken, Env: stage.PatientUCM(),
			Rule: "Each side gets one event, though the peer has answered before dat_ep_disconnect returns."},
		suite.Case{Name: "disconnect/at-each-moment", Basis: basis, Run: atEachMoment, Env: stage.PatientUCM(),
			Rule: "A disconnect succeeds, and brings no second event, however far the provider has come with the peer's."},
		suite.Case{Name: "disconnect/meets-free", Basis: suite.Manual("dat_ep_free"), Run: freeMeetsDisconnect,
			Only: suite.Only{Kinds: []harness.Kind{harness.SCM}, Because: "only scm's free waits for its thread"},
			Rule: "An endpoint can be freed while the provider is answering its peer's disconnect."},
	)
}

func overtaken(t *suite.T) {
	a := fixture.Open(t)
	for _, side := range stage.Sides() {
		t.Step(string(side))
		e, peer := stage.PairFrom(a, side)
		t.Must(stage.Yield(t, "dat_ep_disconnect", func() error { return e.Disconnect(dapl.Graceful) }))
		e.Expect(dapl.EventDisconnected)
		peer.Expect(dapl.EventDisconnected)
		stage.NoMoreEvents(e, peer)
	}
}

func freeMeetsDisconnect(t *suite.T) {
	client, server := fixture.Pair(t)
	fixture.AwaitRest(t)
	hold := fixture.HoldProvider(t, "send")
	t.Must(server.Disconnect(dapl.Graceful))
	t.Must(hold.MoveTo(ledger.Point{Function: ledger.Unlocked}).Overtake("dat_ep_free", client.Close))
	server.Expect(dapl.EventDisconnected)
	stage.Settle(server.Adapter)
}

// atEachMoment holds the provider's thread at one place after another where it has no lock.
func atEachMoment(t *suite.T) {
	a, listener := stage.Listening(t)
	transfers := a.Queue(2, dapl.StreamDTO)
	small := []fixture.Option{fixture.WithDepth(1), fixture.WithQueues(transfers, transfers, nil)}
	for _, side := range stage.Sides() {
		t.Step(string(side))
		for steps, over := 0, false; !over; steps++ {
			a.Scoped(func() {
				e, peer := a.Endpoint(small...), a.Endpoint(small...)
				if listener.Join(e, peer); side == stage.Server {
					e, peer = peer, e
				}
				fixture.AwaitRest(t)
				hold := fixture.HoldProvider(t, ledger.Unlocked)
				t.Must(peer.Disconnect(dapl.Graceful))
				hold.Await()
				told := func() bool { return e.State() == dapl.StateDisconnected }
				for i := 0; i < steps && !told(); i++ {
					hold.MoveTo(ledger.Point{Function: ledger.Unlocked}).Await()
				}
				over = told()
				t.Must(hold.Overtake("dat_ep_disconnect", func() error { return e.Disconnect(dapl.Graceful) }))
				e.Expect(dapl.EventDisconnected)
				peer.Expect(dapl.EventDisconnected)
			})
		}
	}
}
