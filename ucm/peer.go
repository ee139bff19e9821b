package ucm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/daplharness/dtestx/internal/base/meet"
)

// DefaultPort is the C tool's TCP port.
const DefaultPort = 15828

// welcome is the byte by which a server tells a client that uses this package that it was chosen.
// The client sends nothing more until then, so any byte past a message is the message's fault.
const welcome = '+'

// Peer is the other side of a finished exchange.
type Peer struct {
	Message
	// Conn is the open connection, with no deadline; the caller closes it. The C tool sends nothing
	// more, and may close its end before the test is over.
	Conn net.Conn
}

// IsC is true if the peer left no marker, as the C tool does.
func (p *Peer) IsC() bool { return p.Version == 0 }

// converse runs talk with a deadline on conn, which the end of ctx brings forward.
func converse(ctx context.Context, conn net.Conn, timeout time.Duration, talk func() (Message, error)) (*Peer, error) {
	peer := &Peer{Conn: conn}
	err := meet.Within(ctx, conn, timeout, func() (err error) {
		if peer.Message, err = talk(); errors.Is(err, ErrSilent) {
			return fmt.Errorf("%w after waiting %v", err, timeout)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return peer, nil
}

func receive(conn net.Conn, from Role) (Message, error) {
	raw := make([]byte, MessageSize+1)
	n, err := io.ReadAtLeast(conn, raw, MessageSize)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded) && n == 0:
		return Message{}, fmt.Errorf("%w: timed out with no message", ErrSilent)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return Message{}, fmt.Errorf("%w: %d of %d bytes, then a %w: timed out", ErrShort, n, MessageSize, ErrSilent)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return Message{}, fmt.Errorf("%w: the connection closed after %d of %d bytes", ErrShort, n, MessageSize)
	case err != nil:
		return Message{}, err
	}
	return Decode(raw[:n], from)
}

// cause strips from a network error the addresses that its context names already.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Err
	}
	return err
}
