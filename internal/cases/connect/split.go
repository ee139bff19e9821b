package connect

import (
	"io"
	"net"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

const scmHeaderSize = 148

// splitRequest takes a client's request on a socket of its own, and passes it on in two pieces.
func splitRequest(t *suite.T) {
	a := fixture.Open(t)
	listener, client, relay := a.Listen(), a.Endpoint(), stage.UnusedTarget(a)
	front := stage.Socket(net.ListenTCP("tcp4", stage.TCPAddress(relay)))(t)
	client.Dial(relay, nil)
	fromClient := stage.Socket(front.AcceptTCP())(t)
	request := make([]byte, scmHeaderSize)
	t.Must(fixture.Err(io.ReadFull(fromClient, request)))

	toServer := stage.Socket(net.DialTCP("tcp4", nil, stage.TCPAddress(listener.Target)))(t)
	t.Must(fixture.Err(toServer.Write(request[:scmHeaderSize/2])))
	// Settle could not pass a provider that blocks for the rest, which is no fault.
	listener.Requests.Quiet("a request from half a header", 50*time.Millisecond)
	fixture.Idle(t)                                  // On a busy machine it may not have read the first half yet.
	_, _ = toServer.Write(request[scmHeaderSize/2:]) // It fails if the provider has hung up, which shows below.
	if event, came := stage.ExpectSoon(a, listener.Requests, "the request", dapl.EventRequest); came {
		t.Must(event.Request.CR.Reject(nil))
	}
	t.Must(client.Close())
}
