package ucm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"syscall"
	"time"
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

// attempt is how the exchange on one connection ended.
type attempt struct {
	conn net.Conn
	peer *Peer
	err  error
}

// Accept sends local to whoever connects, returns the first to give a valid reply, and closes the
// listener. A connection that gives none within timeout is dropped, and holds up no other.
func (l *Listener) Accept(ctx context.Context, local Message, timeout time.Duration) (*Peer, error) {
	local.Version = Version
	greeting, err := local.Encode(Server)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(ctx, func() { _ = l.Close() })
	attempts := make(chan attempt)
	go func() {
		defer close(attempts)
		l.greetAll(ctx, cancel, greeting, timeout, attempts)
	}()

	var chosen *Peer
	for next := range attempts {
		if next.err == nil && chosen == nil {
			if next.err = next.peer.choose(); next.err == nil {
				chosen = next.peer
				cancel(nil)
				continue
			}
		}
		if l.OnDrop != nil && ctx.Err() == nil {
			l.OnDrop(next.conn.RemoteAddr(), next.err)
		}
		_ = next.conn.Close()
	}
	if chosen == nil {
		return nil, context.Cause(ctx)
	}
	return chosen, nil
}

// greetAll returns when the listener has been closed and every attempt has been delivered.
func (l *Listener) greetAll(ctx context.Context, stop context.CancelCauseFunc, greeting []byte, timeout time.Duration, attempts chan<- attempt) {
	var greeters sync.WaitGroup
	defer greeters.Wait()
	slots := make(chan struct{}, maxPending)
	for {
		slots <- struct{}{}
		conn, err := l.socket.Accept()
		if err != nil {
			stop(fmt.Errorf("accept on %s: %w", l.Addr(), cause(err)))
			return
		}
		greeters.Go(func() {
			peer, err := converse(ctx, conn, timeout, func() (Message, error) {
				if _, err := conn.Write(greeting); err != nil {
					return Message{}, cause(err)
				}
				return receive(conn, Client)
			})
			attempts <- attempt{conn, peer, err}
			<-slots
		})
	}
}

func (p *Peer) choose() error {
	if p.IsC() {
		return nil
	}
	_, err := p.Conn.Write([]byte{welcome})
	return err
}
