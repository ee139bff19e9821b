package peerfault

import (
	"io"
	"net"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(suite.Case{Name: "fault/reset-first-try", Basis: suite.Robustness, Run: resetFirstTry,
		Only: suite.Only{Kinds: []harness.Kind{harness.SCM}, Because: "only scm connects over TCP"},
		Rule: "If the server's host resets a request's socket, the request that is sent again is as good as the first."})
}

// resetFirstTry stands between a client and its listener. It resets the client's first socket, as a
// host does whose backlog overflows, and relays the second.
func resetFirstTry(t *suite.T) {
	a := fixture.Open(t)
	listener, client, server, relay := a.Listen(), a.Endpoint(), a.Endpoint(), stage.UnusedTarget(a)
	front := stage.Socket(net.ListenTCP("tcp4", stage.TCPAddress(relay)))(t)
	secret := stage.PrivateData(32)
	client.Dial(relay, secret)
	first := stage.Socket(front.AcceptTCP())(t)
	t.Must(fixture.Err(first.Read(make([]byte, 1))))
	t.Must(first.SetLinger(0))
	t.Must(first.Close())

	t.Step("the second try")
	second := stage.Socket(front.AcceptTCP())(t)
	back := stage.Socket(net.DialTCP("tcp4", nil, stage.TCPAddress(listener.Target)))(t)
	go forward(back, second)
	go forward(second, back)
	cr := listener.Request()
	if !fixture.SameBytes(t, "the private data", secret, fixture.Get(cr.Query())(t).PrivateData) {
		t.Must(cr.Reject(nil))
		client.Expect(stage.Refusals()...)
		return
	}
	stage.Accept(cr, client, server)
	fixture.Ping(client, server)
	fixture.Disconnect(client, server, dapl.Graceful)
}

// forward passes on each read whole, and ends when the case closes the sockets.
func forward(to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) }
