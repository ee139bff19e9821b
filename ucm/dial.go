package ucm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/internal/base/meet"
)

// Dialer is the client's side of the exchange.
type Dialer struct {
	// Host and Port are the server's.
	Host string
	Port int
	// Patience is how long to keep trying while no server is there.
	Patience time.Duration
	// Timeout limits the exchange, once connected.
	Timeout time.Duration
	// OnRetry, if set, hears why the first attempt failed.
	OnRetry func(reason error)
}

// Dial connects to the server, reads its message and replies with local.
func (d Dialer) Dial(ctx context.Context, local Message) (*Peer, error) {
	local.Version = Version
	reply, err := local.Encode(Client)
	if err != nil {
		return nil, err
	}
	conn, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	peer, err := converse(ctx, conn, d.Timeout, func() (Message, error) { return answer(conn, reply) })
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("address exchange with the server at %s: %w", conn.RemoteAddr(), err)
	}
	return peer, nil
}

func answer(conn net.Conn, reply []byte) (Message, error) {
	message, err := receive(conn, Server)
	if err != nil {
		return Message{}, err
	}
	if _, err := conn.Write(reply); err != nil {
		return Message{}, fmt.Errorf("send the reply: %w", cause(err))
	}
	if message.Version == 0 {
		return message, nil
	}
	var verdict [1]byte
	if _, err := io.ReadFull(conn, verdict[:]); err != nil {
		return Message{}, fmt.Errorf("it did not take this client, and may be serving another: %w", cause(err))
	}
	if verdict[0] != welcome {
		return Message{}, fmt.Errorf("%w: more than %d bytes", ErrOversized, MessageSize)
	}
	return message, nil
}

func (d Dialer) connect(ctx context.Context) (net.Conn, error) {
	address := net.JoinHostPort(d.Host, strconv.Itoa(d.Port))
	patient, cancel := awake.WithTimeout(ctx, d.Patience, nil)
	defer cancel()
	caller := meet.Caller{Addresses: []string{address}}
	if d.OnRetry != nil {
		caller.OnRetry = func(reason error) { d.OnRetry(cause(reason)) }
	}
	conn, err := caller.Call(patient)
	switch lookup, ok := errors.AsType[*net.DNSError](err); {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case ok && lookup.IsNotFound:
		return nil, fmt.Errorf("cannot find the server's host %q: %s", d.Host, lookup.Err)
	}
	if tried, ok := errors.AsType[*net.OpError](err); ok && tried.Addr != nil && tried.Addr.String() != address {
		address += " (" + tried.Addr.String() + ")"
	}
	return nil, fmt.Errorf("no server at TCP %s after trying for %v: %w; this must be an address of the server's host, "+
		"which need not be its adapter's", address, d.Patience, cause(err))
}
