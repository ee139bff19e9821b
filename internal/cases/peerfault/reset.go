package peerfault

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"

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

func resetFirstTry(t *suite.T) {
	a := fixture.Open(t)
	connectAfterResets(a, 1, "the second try")
	connectAfterResets(a, 2, "the third try")
}

// connectAfterResets stands between a client and its listener. It resets the client's first sockets, as a
// host does whose backlog overflows, and relays the next.
func connectAfterResets(a *fixture.Adapter, resets int, step string) {
	t, data := a.T, stage.PrivateData(32)
	t.Step("reset")
	listener, client, server, relay := a.Listen(), a.Endpoint(), a.Endpoint(), stage.UnusedTarget(a)
	front := stage.Socket(net.ListenTCP("tcp4", stage.TCPAddress(relay)))(t)
	client.Dial(relay, data)
	for range resets {
		try := stage.Socket(front.AcceptTCP())(t)
		t.Must(errors.Join(fixture.Err(try.Read(make([]byte, 1))), try.SetLinger(0), try.Close()))
	}
	t.Step(step)
	last := stage.Socket(front.AcceptTCP())(t)
	back := stage.Socket(net.DialTCP("tcp4", nil, stage.TCPAddress(listener.Target)))(t)
	go forward(back, last)
	go forward(last, back)
	cr := listener.Request()
	got := fixture.Get(cr.Query())(t).PrivateData
	if late := bytes.Index(got, data[:8]); late > 0 && len(got) == len(data) && bytes.HasPrefix(data, got[late:]) {
		suite.Equal(t, "the private data", "what was sent", fmt.Sprintf("it %d bytes late", late))
		t.Must(cr.Reject(nil)) // The rest of it would be read as the client's confirmation.
		client.Expect(stage.Refusals()...)
		return
	}
	fixture.SameBytes(t, "the private data", data, got)
	stage.Accept(cr, client, server)
	stage.WorksThenEnds(client, server)
}

// forward passes on each read whole, and ends when the case closes the sockets.
func forward(to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) }
