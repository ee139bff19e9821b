package evd

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Header("dat.h")
	suite.Register(
		suite.Case{Name: "evd/full-at-client", Basis: basis,
			Run: losing(stage.Client, acceptance, rejection, ownDisconnect, peerDisconnect),
			Rule: "Whichever event a client's full dispatcher loses, the overflow is reported, the queued events survive, " +
				"and both ends can be disconnected and freed."},
		suite.Case{Name: "evd/full-at-server-accept", Basis: basis, Run: losing(stage.Server, acceptance),
			Rule: "If a server's full dispatcher loses the establishment, the overflow is reported, " +
				"and both ends can be disconnected and freed."},
		suite.Case{Name: "evd/full-at-server-disconnect", Basis: basis,
			Run: losing(stage.Server, ownDisconnect, peerDisconnect),
			Rule: "If a server's full dispatcher loses the disconnection, the overflow is reported, " +
				"and both ends can be freed."},
		suite.Case{Name: "evd/full-at-service-point", Basis: suite.Manual("dat_ep_connect"),
			Run: fullBacklog(stage.Public, stage.Duplicate),
			Rule: "A connect or dup_connect that finds the backlog full gets DAT_CONNECTION_EVENT_NON_PEER_REJECTED, " +
				"and can be repeated."},
		suite.Case{Name: "evd/full-at-reserved-point", Basis: suite.Manual("dat_ep_connect"),
			Run: fullBacklog(stage.Reserved),
			Rule: "A request that finds a reserved service point's dispatcher full is refused, " +
				"and leaves no endpoint pending."},
		suite.Case{Name: "evd/full-at-flush", Basis: suite.Robustness, Run: fullAtFlush,
			Rule: "A disconnect returns though the receives that it flushes find their dispatcher full."},
		suite.Case{Name: "evd/full-asynchronous", Basis: suite.Robustness, Run: fullAsynchronous,
			Rule: "More overflows than the asynchronous dispatcher holds harm neither connections nor the close."},
	)
}

// fillable is a dispatcher that software events can fill.
type fillable struct {
	*fixture.Queue
	a *fixture.Adapter
}

func newFillable(a *fixture.Adapter, stream dapl.EVDFlags) fillable {
	names := map[dapl.EVDFlags]offer.Feature{dapl.StreamCR: "cr", dapl.StreamDTO: "dto",
		dapl.StreamConnection: "connection"}
	a.Need("software+" + names[stream])
	return fillable{a.Queue(2, dapl.StreamSoftware|stream), a}
}

func (q fillable) fill() { post(q.a.T, q.Queue, 0, lengthOf(q.a.T, q.Queue)) }

// survived takes the further reports of an overflow, and the events that were queued.
func (q fillable) survived() {
	stage.Settle(q.a)
	for event, err := q.a.Async.Dequeue(); err == nil; event, err = q.a.Async.Dequeue() {
		suite.Equal(q.a.T, "a further asynchronous event", dapl.EventAsyncEVDOverflow, event.Number)
	}
	drain(q.a.T, q.Queue, lengthOf(q.a.T, q.Queue))
}

// loss is a connection event that finds its dispatcher full.
type loss string

const (
	acceptance     loss = "the establishment"
	rejection      loss = "the reject"
	ownDisconnect  loss = "its own disconnect"
	peerDisconnect loss = "its peer's disconnect"
)

func losing(side stage.Side, losses ...loss) func(*suite.T) {
	return func(t *suite.T) {
		a := fixture.Open(t)
		for _, lost := range losses {
			for _, way := range stage.Ways() {
				// Those are for rsp/reject-then-free and ia/close-with-reserved-connection.
				if way != stage.Reserved || lost != rejection && (lost != acceptance || side == stage.Client) {
					t.Step(fmt.Sprintf("%s, losing %s", way, lost))
					lose(a, way, side, lost)
				}
			}
		}
	}
}

func lose(a *fixture.Adapter, way stage.Way, side stage.Side, lost loss) {
	t, q := a.T, newFillable(a, dapl.StreamConnection)
	e, peer := a.Endpoint(fixture.WithQueues(nil, nil, q.Queue)), a.Endpoint()
	client, server := e, peer
	if side == stage.Server {
		client, server = peer, e
	}
	m := way.Meet(client, server).Ask()
	if lost == ownDisconnect || lost == peerDisconnect {
		m.Connect()
	}
	q.fill()
	switch lost {
	case acceptance:
		m.Accept()
		peer.Expect(dapl.EventEstablished)
	case rejection:
		t.Must(m.CR.Reject(nil))
	case ownDisconnect:
		t.Must(e.Disconnect(dapl.Graceful))
	case peerDisconnect:
		t.Must(peer.Disconnect(dapl.Graceful))
	}
	a.Async.Expect(dapl.EventAsyncEVDOverflow)
	if side == stage.Server {
		stillServes(a)
	}
	q.survived()
	if lost != rejection {
		_ = peer.Disconnect(dapl.Abrupt) // The provider may have begun to end the connection itself.
		stage.ExpectSoon(a, peer.Conn, "the peer's event", dapl.EventDisconnected)
	}
	if stage.Settle(a); lost == acceptance {
		_, _ = e.Conn.Dequeue() // There is an event unless the provider ended the connection while it had no room.
	}
	e.InState("the state", dapl.StateDisconnected)
}

// stillServes finds a connection manager that has hung sooner than Settle would.
func stillServes(a *fixture.Adapter) {
	listener, client := a.Listen(), a.Endpoint()
	client.Dial(listener.Target, nil)
	var event dapl.Event
	stage.Promptly(a.T, "the next request", func() (err error) {
		event, _, err = listener.Requests.WaitOnce(dapl.Forever, 1)
		return err
	})
	stage.Reject(event.Request.CR, client)
}

func fullBacklog(ways ...stage.Way) func(*suite.T) {
	return func(t *suite.T) {
		a := fixture.Open(t)
		for _, way := range ways {
			t.Step(string(way))
			q := newFillable(a, dapl.StreamCR)
			m := way.Prepare(a.Endpoint(), a.Endpoint(), q.Queue)
			q.fill()
			m.Dial()
			suite.Equal(t, "event", dapl.EventNonPeerRejected, m.Client.Conn.Next().Number)
			m.Client.InState("the client's state", dapl.StateDisconnected)
			a.Async.Expect(dapl.EventAsyncEVDOverflow)
			q.survived()
			t.Must(m.Point.Close())
			if !m.Server.InState("the server's state", dapl.StateUnconnected) {
				// The close will not tell whether the point was released. Its qualifier does.
				stage.Settle(a)
				t.Must(a.ListenOn(m.Target.Qualifier, a.Queue(8, dapl.StreamCR)).Close())
				stage.CloseAtOnce(a)
				return
			}
			t.Must(m.Client.Reset())
			stage.Join(a.Listen(), m.Client, m.Server)
			stage.WorksThenEnds(m.Server, m.Client)
		}
	}
}

func fullAtFlush(t *suite.T) {
	a := fixture.Open(t)
	q := newFillable(a, dapl.StreamDTO)
	client, server := stage.ReceivingOn(a, q.Queue)
	stage.PostReceives(server, 1)
	q.fill()
	stage.Promptly(t, "dat_ep_disconnect", func() error { return server.Disconnect(dapl.Graceful) })
	server.Expect(dapl.EventDisconnected)
	client.Expect(dapl.EventDisconnected)
	for range lengthOf(t, q.Queue) {
		q.Expect(dapl.EventSoftware)
	}
	// The provider has kept the completion, or else says that it is lost.
	if _, err := a.Async.Dequeue(); err != nil {
		stage.Flushed(server, q.Queue, 1)
	}
}

func fullAsynchronous(t *suite.T) {
	options := dapl.DefaultOpenOptions()
	options.AsyncQueueLength = 1
	a := fixture.OpenWith(t, options)
	client, server := stage.Pair(a)
	q, listener := newFillable(a, dapl.StreamConnection), a.Listen()
	q.fill()
	for i := range lengthOf(t, a.Async) + 3 {
		t.Must(stage.Ask(listener, a.Endpoint(fixture.WithQueues(nil, nil, q.Queue)), nil).Reject(nil))
		if i == 0 {
			a.Async.Expect(dapl.EventAsyncEVDOverflow)
		}
	}
	t.Leaves(dapl.EventAsyncEVDOverflow)
	stage.Settle(a)
	drain(t, q.Queue, lengthOf(t, q.Queue))
	stage.WorksThenEnds(client, server)
	stage.CloseGracefully(a)
}
