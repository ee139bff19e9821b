package session

import (
	"io"
	"net"
	"time"

	"github.com/daplharness/dtestx/internal/proc/group"
	"github.com/daplharness/dtestx/ucm"
)

// linger is how long a server waits for its client to read the last message and hang up.
const linger = time.Second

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

// keep follows a peer, which may send limit bytes in all from here on.
func keep(peer *ucm.Peer, role ucm.Role, limit int64) *contact {
	c := &contact{conn: peer.Conn, gone: make(chan struct{})}
	stream := struct {
		io.Reader
		io.Writer
	}{io.LimitReader(peer.Conn, limit), peer.Conn}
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

// peerHungUp reports whether the peer has closed the connection.
func (c *contact) peerHungUp() bool {
	select {
	case <-c.gone:
		return true
	default:
		return false
	}
}

// hangUp leaves the group and closes the connection. The contact may be nil.
func (c *contact) hangUp() {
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
