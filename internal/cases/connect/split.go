package connect

import (
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/fixture"
	"github.com/daplharness/dtestx/internal/fixture/stage"
	"github.com/daplharness/dtestx/internal/suite"
)

const (
	scmPortOffset = 1000 // What scm adds to a qualifier to get its TCP port.
	scmHeaderSize = 148
)

func tcpAddress(target fixture.Target) *net.TCPAddr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(target.Address.AddrPort().Addr(), uint16(target.Qualifier+scmPortOffset)))
}

// splitRequest takes a client's request on a socket of its own, and passes it on in two pieces.
func splitRequest(t *suite.T) {
	a := fixture.Open(t)
	listener, client, relay := a.Listen(), a.Endpoint(), stage.Nowhere(a)
	front := socket(net.ListenTCP("tcp4", tcpAddress(relay)))(t)
	client.Dial(relay, nil)
	fromClient := socket(front.AcceptTCP())(t)
	request := make([]byte, scmHeaderSize)
	t.Must(fixture.Err(io.ReadFull(fromClient, request)))

	toServer := socket(net.DialTCP("tcp4", nil, tcpAddress(listener.Target)))(t)
	t.Must(fixture.Err(toServer.Write(request[:scmHeaderSize/2])))
	// Settle could not pass a provider that blocks for the rest, which is no fault.
	listener.Requests.Quiet("a request from half a header", 50*time.Millisecond)
	_, _ = toServer.Write(request[scmHeaderSize/2:]) // It fails if the provider has hung up, which shows below.
	if event, came := stage.Soon(a, listener.Requests, "the request", dapl.EventRequest); came {
		t.Must(event.Request.CR.Reject(nil))
	}
	t.Must(client.Close())
}

// socket unwraps one of the case's own sockets, and closes it after the case.
func socket[S io.Closer](s S, err error) func(*suite.T) S {
	return func(t *suite.T) S {
		if err != nil {
			t.CannotRun(err)
		}
		t.Cleanup(func() { _ = s.Close() })
		return s
	}
}
