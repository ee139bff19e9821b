package side

import (
	"io"
	"net"
	"time"

	"github.com/daplharness/dtestx/internal/group"
	"github.com/daplharness/dtestx/ucm"
)

const (
	// controlLimit is the most that a peer may send after the exchange, in all.
	controlLimit = 1 << 20
	// linger is how long a server waits for its client to read the last message and hang up.
	linger = time.Second
)

// contact is the TCP connection after the exchange.
type contact struct {
	conn net.Conn
	// member is this side of the group, if the peer is ours.
	member *group.Member
	// gone is closed when the peer has hung up.
	gone chan struct{}
	// closeHub ends the server's own stream to its hub.
	closeHub func()
}

func keepContact(peer *ucm.Peer, role ucm.Role) *contact {
	c := &contact{conn: peer.Conn, gone: make(chan struct{})}
	stream := struct {
		io.Reader
		io.Writer
	}{io.LimitReader(peer.Conn, controlLimit), peer.Conn}
	var follow func()
	switch {
	case peer.Version != ucm.Version:
		follow = func() { _, _ = io.Copy(io.Discard, stream) }
	case role == ucm.Server:
		hub := group.NewHub(2)
		c.member, c.closeHub = hub.Local(int(ucm.Server))
		follow = func() { hub.Serve(int(ucm.Client), stream) }
	default:
		c.member = group.Join(stream, int(ucm.Client), 2)
		follow = func() { <-c.member.Closed() }
	}
	go func() {
		follow()
		close(c.gone)
	}()
	return c
}

func (c *contact) peerHungUp() bool {
	select {
	case <-c.gone:
		return true
	default:
		return false
	}
}

func (s *session) hangUp() {
	c := s.contact
	if c == nil {
		return
	}
	_ = c.conn.SetWriteDeadline(time.Now().Add(linger))
	if c.member != nil {
		_ = c.member.Leave()
	}
	if c.closeHub != nil {
		select {
		case <-c.gone:
		case <-time.After(linger):
		}
		c.closeHub()
	}
	_ = c.conn.Close()
}
