package lifecycle

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// cycles is enough for one leaked block in each to outweigh what the warm-up had not yet freed.
const cycles = 16

// A loop prepares what lasts, and returns one cycle.
type loop func(a *fixture.Adapter) (cycle func())

func init() {
	suite.Register(
		flat("notifiers", "dat_cno_free", 0, notifiers,
			"Creating and freeing a notification object with a dispatcher on it"),
		flat("listeners", "dat_psp_free", 0, listeners, "Listening and ceasing to"),
		flat("endpoints", "dat_ep_free", 0, endpoints((*fixture.Adapter).Endpoint),
			"Creating and freeing an endpoint with receives posted"),
		flat("ud-endpoints", "dat_ep_free", suite.UD, endpoints((*fixture.Adapter).Datagram),
			"Creating and freeing a datagram endpoint with receives posted"),
		flat("transfers", "dat_ep_post_send", 0, transfers, "Sending and receiving"),
		flat("graceful-disconnects", "dat_ep_disconnect", 0, connections(dapl.Graceful),
			"Connecting, disconnecting gracefully and freeing both endpoints"),
		flat("abrupt-disconnects", "dat_ep_disconnect", 0, connections(dapl.Abrupt),
			"Connecting, disconnecting abruptly and freeing both endpoints"),
		flat("rejections", "dat_cr_reject", 0, rejections, "Being rejected, and freeing the endpoint"),
		flat("refusals", "dat_ep_connect", 0, refusals, "Connecting to nobody, and freeing the endpoint"),
	)
}

func flat(name, page string, needs suite.Need, prepare loop, doing string) suite.Case {
	return suite.Case{Name: "lifecycle/flat-" + name, Basis: suite.Manual(page), Needs: needs, Env: shortTimeWait,
		Rule: doing + ", over and over, takes no more verbs objects, heap, descriptors or threads.",
		Run: func(t *suite.T) {
			cycle := prepare(fixture.Open(t))
			t.Step("warm up")
			cycle()
			before := fixture.Snapshot(t)
			t.Step("repeat")
			for range cycles {
				cycle()
			}
			fixture.NoGrowth(t, fixture.AwaitReturn(t, before), cycles, "for each cycle")
		}}
}

func closeAll(t *suite.T, objects ...fixture.Closable) {
	for _, object := range objects {
		t.Must(object.Close())
	}
}

func closeEndpoints(endpoints ...*fixture.Endpoint) {
	for _, e := range endpoints {
		closeAll(e.Adapter.T, e, e.Recv, e.Request, e.Conn)
	}
}

func notifiers(a *fixture.Adapter) func() {
	return func() {
		cno := a.CNO()
		closeAll(a.T, a.QueueOn(cno, fixture.Depth, dapl.StreamDTO), cno)
	}
}

func listeners(a *fixture.Adapter) func() {
	return func() {
		listener := a.Listen()
		closeAll(a.T, listener, listener.Requests)
	}
}

func endpoints(create func(*fixture.Adapter, ...fixture.Option) *fixture.Endpoint) loop {
	return func(a *fixture.Adapter) func() {
		buffer := a.Buffer(256)
		return func() {
			e := create(a)
			a.T.Must(e.PostRecv(1, 0, buffer.All()))
			closeEndpoints(e)
		}
	}
}

func transfers(a *fixture.Adapter) func() {
	client, server := a.Pair()
	return func() { fixture.Ping(client, server) }
}

func connections(flags dapl.CloseFlags) loop {
	return func(a *fixture.Adapter) func() {
		listener := a.Listen()
		return func() {
			client, server := a.Endpoint(), a.Endpoint()
			listener.Join(client, server)
			fixture.Disconnect(client, server, flags)
			closeEndpoints(client, server)
		}
	}
}

func rejections(a *fixture.Adapter) func() {
	listener := a.Listen()
	return func() {
		client := a.Endpoint()
		stage.Reject(stage.Ask(listener, client, nil), client)
		closeEndpoints(client)
	}
}

func refusals(a *fixture.Adapter) func() {
	nobody := stage.UnusedTarget(a)
	return func() {
		client := a.Endpoint()
		client.Dial(nobody, nil)
		client.Conn.Next()
		closeEndpoints(client)
	}
}
