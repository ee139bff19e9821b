package disconnect

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "disconnect/each-way", Basis: suite.Manual("dat_ep_disconnect"), Run: disconnectEachWay,
			Timeout: 4 * suite.DefaultTimeout,
			Rule: "However a connection was made, and whenever its service point is freed, " +
				"either side can end it with either flag; full queues are flushed, and nothing is left."},
		suite.Case{Name: "disconnect/each-way-by-free", Basis: suite.Manual("dat_ep_free"), Run: freeEachWay,
			Timeout: 4 * suite.DefaultTimeout,
			Rule: "However a connection was made, and whenever its service point is freed, " +
				"either side can be freed with full queues, and its peer is told."},
	)
}

// When a service point is freed.
const (
	beforeAccept = "before the accept"
	beforeEnd    = "before the end"
	last         = "last"
)

// course is one life of a connection.
type course struct {
	way       stage.Way
	by        stage.Side
	pointFree string
	// sending fills the send queue of the side that ends it, and not its peer's receive queue.
	sending bool
}

// courses leaves out an RSP that is freed before the accept, which is for rsp/free-before-accept. Unless
// the run is thorough, the two ways to fill the queues take turns.
func courses(t *suite.T) (all []course) {
	for _, way := range stage.Ways() {
		for _, by := range stage.Sides() {
			for _, pointFree := range []string{beforeAccept, beforeEnd, last} {
				if way == stage.Reserved && pointFree == beforeAccept {
					continue
				}
				sending := len(all)%2 == 0
				if all = append(all, course{way, by, pointFree, sending}); t.Thorough() {
					all = append(all, course{way, by, pointFree, !sending})
				}
			}
		}
	}
	return all
}

// run connects two endpoints whose dispatchers have no room to spare, fills their queues, and calls end.
func (c course) run(a *fixture.Adapter, how string, end func(e *fixture.Endpoint)) {
	t := a.T
	t.Step(fmt.Sprintf("%s, %s by the %s, service point freed %s", c.way, how, c.by, c.pointFree))
	tight := func() *fixture.Endpoint {
		return a.Endpoint(fixture.WithDepth(posted),
			fixture.WithQueues(a.Queue(posted, dapl.StreamDTO), a.Queue(posted, dapl.StreamDTO), nil))
	}
	m := c.way.Meet(tight(), tight()).Ask()
	freePoint := func(now string) {
		if now == c.pointFree {
			t.Must(m.Point.Close())
		}
	}
	freePoint(beforeAccept)
	e, peer := m.Connect().Ends(c.by)
	stage.Works(e, peer)
	receives, sends, peerReceives := stage.PostReceives(e, posted), 0, posted
	if c.sending && !a.IsIWARP() { // There no send can wait.
		sends, peerReceives = posted, 0
	} else {
		stage.PostReceives(peer, posted)
	}
	for i := range sends {
		t.Must(e.PostSend(uint64(i+1), 0, receives.All()))
	}
	freePoint(beforeEnd)
	if end(e); !e.Closed() {
		e.Expect(dapl.EventDisconnected)
		e.InState("the state", dapl.StateDisconnected)
		stage.Flushed(e, e.Recv, posted)
		stage.Flushed(e, e.Request, sends)
	}
	peer.Expect(dapl.EventDisconnected)
	peer.InState("the peer's state", dapl.StateDisconnected)
	stage.Flushed(peer, peer.Recv, peerReceives)
	if c.sending { // The endpoints go before their service point, and otherwise after it.
		stage.Free(peer, e)
	}
	freePoint(last)
}

func disconnectEachWay(t *suite.T) {
	a := fixture.Open(t)
	for _, c := range courses(t) {
		a.Scoped(func() {
			c.run(a, "graceful", func(e *fixture.Endpoint) {
				t.Must(e.Disconnect(dapl.Graceful))
				if c.sending && !a.IsIWARP() { // It may wait for those sends, which nobody receives.
					t.Must(e.Disconnect(dapl.Abrupt))
				}
			})
		})
		a.Scoped(func() { c.run(a, "abrupt", func(e *fixture.Endpoint) { t.Must(e.Disconnect(dapl.Abrupt)) }) })
	}
	stage.CloseGracefully(a)
}

func freeEachWay(t *suite.T) {
	a := fixture.Open(t)
	for _, c := range courses(t) {
		// That one is for rsp/free-with-connected-endpoint.
		if c.way != stage.Reserved || c.by != stage.Server {
			a.Scoped(func() { c.run(a, "free", stage.FreeConnected) })
		}
	}
}
