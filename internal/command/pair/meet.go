package pair

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/session/contact"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// controlLimit is the most that a peer may send after the exchange, in all.
const controlLimit = 1 << 20

// meet finds the peer over TCP. If it is one of ours, it becomes the other member of s.group.
func (s *session) meet(ctx context.Context) error {
	s.step("exchange addresses")
	address, err := s.link.Address()
	if err != nil {
		return err
	}
	find := s.dial
	if s.role == ucm.Server {
		find = s.accept
	}
	s.watchdog.Pause()
	peer, err := find(ctx, ucm.Message{Address: address, Provider: s.rank.Provider.Name})
	s.watchdog.Feed()
	if err != nil {
		return err
	}
	s.detailf("the peer at %v has the address %v, on its provider %s", peer.Conn.RemoteAddr(), peer.Address, peer.Provider)
	s.contact = contact.Keep(peer, s.role, controlLimit)
	switch {
	case peer.IsC():
		return s.joinC(peer)
	case peer.Version != ucm.Version:
		return fmt.Errorf("the peer is another release of dtestx: its protocol has version %d, and ours %d", peer.Version, ucm.Version)
	}
	s.group = s.contact.Member
	return nil
}

func (s *session) accept(ctx context.Context, local ucm.Message) (*ucm.Peer, error) {
	listener, err := ucm.Listen(ctx, s.Meeting.Host, s.Meeting.Port)
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()
	listener.OnDrop = func(from net.Addr, reason error) {
		s.warnf("dropped the connection from %v, and still waiting: %v", from, reason)
	}
	// A C client connects the moment that it has our address. It knows only the default port, and a
	// server on another leaves the qualifier to one that needs it.
	if s.Meeting.Port == ucm.DefaultPort {
		if err := s.listenForC(); err != nil {
			s.warnf("a client that is the C tool will fail: %v", err)
		}
	}
	s.printf("%d Server - waiting for a client on TCP port %d", os.Getpid(), listener.Addr().Port)
	if patience := s.Meeting.Patience; patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, patience,
			fmt.Errorf("%w after %v waiting for a client on TCP port %d", link.ErrTimeout, patience, listener.Addr().Port))
		defer cancel()
	}
	return listener.Accept(ctx, local, s.Timeout)
}

func (s *session) dial(ctx context.Context, local ucm.Message) (*ucm.Peer, error) {
	meeting := s.Meeting
	if s.rank.Provider.Software {
		if err := contact.RequireThisMachine(ctx, meeting.Host); err != nil {
			return nil, err
		}
	}
	s.printf("%d Client: waiting for the server at %s, TCP port %d", os.Getpid(), meeting.Host, meeting.Port)
	return ucm.Dialer{
		Host: meeting.Host, Port: meeting.Port, Patience: meeting.Patience, Timeout: s.Timeout,
		OnRetry: func(reason error) { s.warnf("no server yet (%v); trying for up to %v", reason, meeting.Patience) },
	}.Dial(ctx, local)
}

func (s *session) joinC(peer *ucm.Peer) error {
	s.printf("The peer is the C dtestx; keeping its pace and values")
	s.step("listen")
	if s.link.Qualifier() == 0 && (s.role == ucm.Server || s.test.UD()) {
		if err := s.listenForC(); err != nil {
			return err
		}
	}
	return s.link.JoinC(peer.Address)
}

// listenForC listens on the one qualifier to which the C tool connects.
func (s *session) listenForC() error {
	const scmPortOffset = 1000
	fixed := uint64(link.ServerQualifier)
	if s.role == ucm.Client {
		fixed = link.ClientQualifier
	}
	err := s.link.Listen(fixed)
	if errors.Is(err, dapl.ErrConnQualInUse) || errors.Is(err, dapl.ErrConnQualUnavailable) {
		return fmt.Errorf("the C tool's qualifier %d is busy (with scm, that is TCP port %d)", fixed, fixed+scmPortOffset)
	}
	return err
}
