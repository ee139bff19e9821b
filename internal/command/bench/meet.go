package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"time"

	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/session/contact"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// DefaultPort is perftest's.
const DefaultPort = 18515

// Meeting says how a side that was started alone finds the other.
type Meeting struct {
	Role ucm.Role
	// Host is the server's for a client, and the address to listen on, if any, for a server.
	Host string
	Port int
	// Patience is how long to wait for the peer to appear. For a server, zero means for ever.
	Patience time.Duration
}

func (s *session) notice(format string, args ...any) {
	worker.Emit(s.rank, event{Notice: fmt.Sprintf(format, args...)})
}

// meet makes a group of two over TCP.
func (s *session) meet(ctx context.Context) error {
	address, err := s.link.Address()
	if err != nil {
		return err
	}
	s.watchdog.Pause()
	peer, err := s.findPeer(ctx, ucm.Message{Address: address, Provider: s.rank.Provider.Name})
	s.watchdog.Feed()
	if err != nil {
		return err
	}
	// The sides beat for as long as the plan lasts, so only each message is bounded, and not their sum.
	s.contact = contact.Keep(peer, s.role, math.MaxInt64)
	if s.contact.Member == nil {
		return errors.New("the peer is the C dtestx or another release of this one")
	}
	s.group = s.contact.Member
	return nil
}

func (s *session) findPeer(ctx context.Context, local ucm.Message) (*ucm.Peer, error) {
	m := s.Meeting
	if s.role == ucm.Client {
		if s.rank.Provider.Software {
			if err := contact.RequireThisMachine(ctx, m.Host); err != nil {
				return nil, err
			}
		}
		dialer := ucm.Dialer{Host: m.Host, Port: m.Port, Patience: m.Patience, Timeout: s.Timeout}
		dialer.OnRetry = func(reason error) { s.notice("no server yet (%v); trying for up to %v", reason, m.Patience) }
		return dialer.Dial(ctx, local)
	}
	listener, err := ucm.Listen(ctx, m.Host, m.Port)
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()
	listener.OnDrop = func(from net.Addr, reason error) { s.notice("dropped the connection from %v: %v", from, reason) }
	waiting := fmt.Sprintf("waiting for a client on TCP port %d", listener.Addr().Port)
	s.notice("%s", waiting)
	if m.Patience > 0 {
		limited, cancel := context.WithTimeoutCause(ctx, m.Patience, fmt.Errorf("%w after %v %s", link.ErrTimeout, m.Patience, waiting))
		defer cancel()
		ctx = limited
	}
	return listener.Accept(ctx, local, s.Timeout)
}
