package remote

import (
	"context"
	"net"

	"github.com/hashicorp/yamux"

	"github.com/daplharness/dtestx/internal/proc/launch"
)

// Guard is the order that the server carries out in place of a peer's.
func (s Server) Guard(asked launch.Order) (launch.Order, error) {
	return (&guarded{server: s}).admit(asked)
}

// GreetAs says hello as another version would, and returns who answered.
func GreetAs(ctx context.Context, conn net.Conn, version string) (*Host, Identity, error) {
	session, err := yamux.Client(conn, sessionConfig())
	if err != nil {
		return nil, Identity{}, err
	}
	host := &Host{Name: "server", session: session, hangUp: func() string { return "" }}
	answer, err := host.call(ctx, request{Op: opHello, Identity: Identity{Version: version}})
	return host, answer.Identity, err
}
