package ep

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "ep/reset-server-connects", Basis: suite.Manual("dat_ep_reset"), Run: resetServerConnects,
			Rule: "A server that is reset can connect as a client, with no other call in between."},
		suite.Case{Name: "ep/former-server-breaks", Basis: suite.Robustness, Run: formerServerBreaks,
			Rule: "A client's broken connection does not touch a request that the endpoint once accepted, or tried to."},
	)
}

func resetServerConnects(t *suite.T) {
	a, listener := stage.Listening(t)
	client, e, server := a.Endpoint(), a.Endpoint(), a.Endpoint()
	listener.Join(client, e)
	fixture.Disconnect(client, e, dapl.Graceful)
	stage.Settle(a)
	reset(e)
	listener.Join(e, server)
	stage.WorksThenEnds(server, e)
}

// breakBy has e fail a transfer, which its peer does not notice.
func breakBy(e, peer *fixture.Endpoint) {
	const tooLongForInline = 4096
	a := e.Adapter
	foreign := a.BufferWith(fixture.BufferSpec{Size: tooLongForInline, Privileges: dapl.PrivAll, PZ: a.Zone()})
	stage.Writes(e, peer.Buffer(tooLongForInline).AllRemote(), foreign.All(), dapl.StatusLocalProtection)
	e.Expect(dapl.EventBroken)
	stage.EndPeer(peer)
	_, _ = e.Conn.Dequeue() // Whether the peer's disconnect may give a second event has a case of its own.
}

func formerServerBreaks(t *suite.T) {
	a, listener := stage.Listening(t)
	asClient := func(e *fixture.Endpoint) {
		reset(e)
		reports(e, asMade(e, dapl.StateUnconnected)) // To connect without a query is for ep/reset-server-connects.
		server := a.Endpoint()
		listener.Join(e, server)
		breakBy(e, server)
	}
	t.Step("after a disconnect")
	client, e := a.Pair()
	fixture.Disconnect(client, e, dapl.Graceful)
	stage.Settle(a)
	asClient(e)
	if t.Provider.Kind == harness.CMA { // What it does with these requests has cases of its own.
		return
	}
	t.Step("after a failed transfer")
	client, e = a.Pair()
	breakBy(e, client)
	asClient(e)

	t.Step("after a refused accept")
	p := stage.Request(a, nil)
	stage.IsInvalid(t, p.CR.Accept(p.Server.EP, stage.PrivateData(200)))
	asClient(p.Server)
	stage.Reject(p.CR, p.Client)
}
