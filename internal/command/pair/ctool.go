package pair

import (
	"errors"
	"fmt"
	"os"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// waiting runs while the side waits for its peer, which may turn out to be the C tool.
func (s *side) waiting(port int) {
	if s.Role == ucm.Client {
		s.Printf("%d Client: waiting for the server at %s, TCP port %d", os.Getpid(), s.Meeting.Host, port)
		return
	}
	// A C client connects the moment that it has our address. It knows only the default port, and a
	// server on another leaves the qualifier to one that needs it.
	if s.Meeting.Port == ucm.DefaultPort {
		if err := s.listenForC(); err != nil {
			s.Warnf("a client that is the C tool will fail: %v", err)
		}
	}
	s.Printf("%d Server - waiting for a client on TCP port %d", os.Getpid(), port)
}

func (s *side) joinC(peer *ucm.Peer) error {
	s.Printf("The peer is the C dtestx; keeping its pace and values")
	if err := s.listenIfNeeded(s.listenForC); err != nil {
		return err
	}
	return s.Link.JoinC(peer.Address)
}

// listenForC listens on the one qualifier to which the C tool connects.
func (s *side) listenForC() error {
	const scmPortOffset = 1000
	fixed := uint64(link.ServerQualifier)
	if s.Role == ucm.Client {
		fixed = link.ClientQualifier
	}
	err := s.Link.Listen(fixed)
	if errors.Is(err, dapl.ErrConnQualInUse) || errors.Is(err, dapl.ErrConnQualUnavailable) {
		return fmt.Errorf("the C tool's qualifier %d is busy (with scm, that is TCP port %d)", fixed, fixed+scmPortOffset)
	}
	return err
}

// hintsAboutC says what may lie behind a failure with the C tool, which cannot say so itself.
func (s *side) hintsAboutC() string {
	if s.Group != nil || !s.Begun {
		return ""
	}
	hints := "\n  the peer is the C tool, which must be given the same -u, -U and -m; this side has " + s.test.String()
	if s.PeerHungUp() {
		hints = "\n  the peer is gone: it has closed its TCP connection, so it has exited or was killed" + hints
	}
	return hints
}
