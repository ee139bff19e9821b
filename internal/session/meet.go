package session

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// Meeting says how a side that was started alone finds the other.
type Meeting struct {
	Role ucm.Role
	// Host is the server's for a client, and the address to listen on, if any, for a server.
	Host string
	Port int
	// Patience is how long to wait for the peer to appear. For a server, zero means for ever.
	Patience time.Duration
}

// Meet finds the peer over TCP. Unless that is the C tool, it becomes the other member of Group, and
// may send limit bytes in all. waiting is called once a server listens, or before a client dials.
func (s *Session) Meet(limit int64, waiting func(port int)) (*ucm.Peer, error) {
	s.Step("exchange addresses")
	address, err := s.address()
	if err != nil {
		return nil, err
	}
	find := s.dial
	if s.Role == ucm.Server {
		find = s.accept
	}
	s.watchdog.pause()
	peer, err := find(s.Context(), ucm.Message{Address: address, Provider: s.Provider.Name}, waiting)
	s.watchdog.feed()
	if err != nil {
		return nil, err
	}
	s.Detailf("the peer at %v has the address %v, on its provider %s", peer.Conn.RemoteAddr(), peer.Address, peer.Provider)
	switch s.contact = keep(peer, s.Role, limit); {
	case peer.Version == ucm.Version:
		s.Group = s.contact.member
	case !peer.IsC():
		return nil, fmt.Errorf("the peer is another release of dtestx: its protocol has version %d, and ours %d",
			peer.Version, ucm.Version)
	}
	return peer, nil
}

// address is the link's. A side without one says so much as the exchange demands, and gives its real address later.
func (s *Session) address() (ucm.Address, error) {
	if s.Link == nil {
		return ucm.Address{IP: netip.MustParseAddr("127.0.0.1")}, nil
	}
	return s.Link.Address()
}

// PeerHungUp reports whether the peer that Meet found has closed the connection.
func (s *Session) PeerHungUp() bool { return s.contact.peerHungUp() }

func (s *Session) accept(ctx context.Context, local ucm.Message, waiting func(port int)) (*ucm.Peer, error) {
	listener, err := ucm.Listen(ctx, s.Meeting.Host, s.Meeting.Port)
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()
	listener.OnDrop = func(from net.Addr, reason error) {
		s.Warnf("dropped the connection from %v, and still waiting: %v", from, reason)
	}
	port := listener.Addr().Port
	waiting(port)
	if patience := s.Meeting.Patience; patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = awake.WithTimeout(ctx, patience,
			fmt.Errorf("%w after %v waiting for a client on TCP port %d", link.ErrTimeout, patience, port))
		defer cancel()
	}
	return listener.Accept(ctx, local, s.Timeout)
}

func (s *Session) dial(ctx context.Context, local ucm.Message, waiting func(port int)) (*ucm.Peer, error) {
	m := s.Meeting
	if s.Provider.Software {
		if err := requireThisMachine(ctx, m.Host); err != nil {
			return nil, err
		}
	}
	waiting(m.Port)
	return ucm.Dialer{
		Host: m.Host, Port: m.Port, Patience: m.Patience, Timeout: s.Timeout,
		OnRetry: func(reason error) { s.Warnf("no server yet (%v); trying for up to %v", reason, m.Patience) },
	}.Dial(ctx, local)
}
