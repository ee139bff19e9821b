package ucm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"
	"time"

	"github.com/daplharness/dtestx/internal/base/meet"
)

// maxPending is how many connections a server talks to at once. Further ones wait in the backlog.
const maxPending = 64

// Listener is the server's side of the exchange.
type Listener struct {
	// OnDrop, if set, hears of each connection that Accept gives up on. Calls do not overlap.
	OnDrop func(from net.Addr, reason error)

	socket *net.TCPListener
}

// Listen opens the TCP port. An empty host means every address, and port 0 a free port.
func Listen(ctx context.Context, host string, port int) (*Listener, error) {
	address := net.JoinHostPort(host, strconv.Itoa(port))
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("TCP port %d is busy (%w); another server may still hold it", port, cause(err))
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, fmt.Errorf("listen on %s: %w; the address is not one of this host's", address, cause(err))
	case err != nil:
		return nil, fmt.Errorf("listen on %s: %w", address, cause(err))
	}
	return &Listener{socket: socket.(*net.TCPListener)}, nil
}

// Addr is the address that the listener has.
func (l *Listener) Addr() *net.TCPAddr { return l.socket.Addr().(*net.TCPAddr) }

// Close gives the port up. It is idempotent.
func (l *Listener) Close() error {
	if err := l.socket.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Accept sends local to whoever connects, returns the first to give a valid reply, and closes the
// listener. A connection that gives none within timeout is dropped, and holds up no other.
func (l *Listener) Accept(ctx context.Context, local Message, timeout time.Duration) (*Peer, error) {
	local.Version = Version
	greeting, err := local.Encode(Server)
	if err != nil {
		return nil, err
	}
	var chosen *Peer
	err = meet.Host[*Peer]{
		AtOnce: maxPending, OnDrop: l.OnDrop,
		Greet: func(ctx context.Context, conn net.Conn) (*Peer, error) {
			return converse(ctx, conn, timeout, func() (Message, error) {
				if _, err := conn.Write(greeting); err != nil {
					return Message{}, cause(err)
				}
				return receive(conn, Client)
			})
		},
		Take: func(peer *Peer) (last bool, err error) {
			if chosen = peer; !peer.IsC() {
				_, err = peer.Conn.Write([]byte{welcome})
			}
			return true, err
		},
	}.Receive(ctx, l.socket)
	if err != nil {
		return nil, err
	}
	return chosen, nil
}
