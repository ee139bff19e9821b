// Package contact is what the commands that run one side share: a group of two over the TCP
// connection of an address exchange, and a watchdog over the calls into the provider.
package contact

import (
	"io"
	"net"
	"time"

	"github.com/daplharness/dtestx/internal/proc/group"
	"github.com/daplharness/dtestx/ucm"
)

// linger is how long a server waits for its client to read the last message and hang up.
const linger = time.Second

// Contact is the TCP connection after the exchange.
type Contact struct {
	conn net.Conn
	// Member is this side of the group, if the peer is ours.
	Member *group.Member
	// gone is closed when the peer has hung up.
	gone chan struct{}
	// closeHub ends the server's own stream to its hub.
	closeHub func()
}

// Keep follows a peer, which may send limit bytes in all from here on.
func Keep(peer *ucm.Peer, role ucm.Role, limit int64) *Contact {
	c := &Contact{conn: peer.Conn, gone: make(chan struct{})}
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
		c.Member, c.closeHub = hub.Local(int(ucm.Server))
		follow = func() { hub.Serve(int(ucm.Client), stream) }
	default:
		c.Member = group.Join(stream, int(ucm.Client), 2)
		follow = func() { <-c.Member.Closed() }
	}
	go func() {
		follow()
		close(c.gone)
	}()
	return c
}

// PeerHungUp reports whether the peer has closed the connection.
func (c *Contact) PeerHungUp() bool {
	select {
	case <-c.gone:
		return true
	default:
		return false
	}
}

// HangUp leaves the group and closes the connection. The contact may be nil.
func (c *Contact) HangUp() {
	if c == nil {
		return
	}
	_ = c.conn.SetWriteDeadline(time.Now().Add(linger))
	if c.Member != nil {
		_ = c.Member.Leave()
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
