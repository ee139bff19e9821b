package disconnect

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "disconnect/crossing", Basis: suite.Robustness, Run: crossing, Ranks: 2,
			Rule: "When both sides disconnect at once, each gets one event, and no thread spins afterwards."},
		suite.Case{Name: "disconnect/right-after-connect", Basis: suite.Robustness, Run: rightAfterConnect,
			Rule: "When a client disconnects as soon as it is connected, the server sees the connection, then its end."},
		suite.Case{Name: "disconnect/many-threads", Basis: suite.Robustness, Run: manyThreads,
			Rule: "Hundreds of endpoints can be disconnected and freed from several threads, with one event each."},
	)
}

func crossing(t *suite.T) {
	a := fixture.Open(t)
	var ends []*fixture.Endpoint
	for _, flags := range []dapl.CloseFlags{dapl.Graceful, dapl.Graceful, dapl.Abrupt, dapl.Abrupt} {
		e := a.Endpoint()
		fixture.ConnectAcross(e) // It ends with a barrier.
		t.Must(e.Disconnect(flags))
		e.Expect(dapl.EventDisconnected)
		e.InState("the state", dapl.StateDisconnected)
		ends = append(ends, e)
	}
	t.Barrier("disconnected")
	stage.NoMoreEvents(ends...)
	fixture.Idle(t)
}

func rightAfterConnect(t *suite.T) {
	a, listener := stage.Listening(t)
	for range 8 {
		e, peer := a.Endpoint(), a.Endpoint()
		t.Must(stage.Ask(listener, e, nil).Accept(peer.EP, nil))
		e.Expect(dapl.EventEstablished)
		t.Must(e.Disconnect(dapl.Graceful))
		peer.Expect(dapl.EventEstablished)
		peer.Expect(dapl.EventDisconnected)
		e.Expect(dapl.EventDisconnected)
	}
}

func manyThreads(t *suite.T) {
	const threads = 4
	a := fixture.Open(t)
	crowd := stage.NewCrowd(a, 100)
	crowd.Connect()
	share := func(work func(e, peer *fixture.Endpoint)) {
		t.Parallel(threads, func(thread int) {
			for i := thread; i < len(crowd.Clients); i += threads {
				if thread%2 == 0 {
					work(crowd.Clients[i], crowd.Servers[i])
				} else {
					work(crowd.Servers[i], crowd.Clients[i])
				}
			}
		})
	}
	t.Step("disconnect")
	share(func(e, _ *fixture.Endpoint) { t.Must(e.Disconnect(dapl.Graceful)) })
	crowd.Await(dapl.EventDisconnected)
	stage.NoMoreEvents(crowd.Clients[0], crowd.Servers[0])
	t.Step("free")
	share(func(e, peer *fixture.Endpoint) {
		stage.Free(e, peer)
	})
	stage.CloseGracefully(a)
}
