package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/internal/base/meet"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
)

// helloLimit is how long a connection may take to show that it is a dtestx.
const helloLimit = 10 * time.Second

// Server is the side of a run that waits for the other on a port.
type Server struct {
	// Targets are the providers that it offers.
	Targets []*launch.Target
	// Admit makes an order from what the peer asks, or refuses. The target is filled in afterwards.
	Admit func(worker.Request) (launch.Order, error)
}

// Serve waits for a client, runs its ranks, and returns its verdict. A connection that does not
// say hello is logged and dropped.
func (s Server) Serve(ctx context.Context, listener net.Listener) (Verdict, error) {
	type visit struct {
		verdict Verdict
		err     error
	}
	var served visit
	err := meet.Host[visit]{
		AtOnce: 1,
		Greet: func(ctx context.Context, conn net.Conn) (v visit, stranger error) {
			if v.verdict, v.err = s.ServeConn(ctx, conn); errors.Is(v.err, errNoHello) {
				stranger = v.err
			}
			return v, stranger
		},
		Take: func(v visit) (bool, error) { served = v; return true, nil },
		OnDrop: func(from net.Addr, why error) {
			logrus.Warnf("dropped %s, which is no dtestx check client: %v", from, why)
		},
	}.Receive(ctx, listener)
	return served.verdict, cmp.Or(err, served.err)
}

var errNoHello = errors.New("no hello")

// ServeConn runs the ranks that the peer on conn asks for, and returns that peer's verdict.
func (s Server) ServeConn(ctx context.Context, conn net.Conn) (Verdict, error) {
	policy := &guarded{server: s}
	agent := newAgent(policy)
	silent := time.AfterFunc(helloLimit, func() {
		if !agent.greeted.Load() {
			_ = conn.SetDeadline(time.Now())
		}
	})
	defer silent.Stop()
	err := agent.serve(ctx, conn)
	switch {
	case ctx.Err() != nil:
		return Verdict{}, context.Cause(ctx)
	case policy.verdict != nil:
		return *policy.verdict, nil
	case policy.mismatch != nil:
		return Verdict{}, fmt.Errorf("%s: %w", conn.RemoteAddr(), policy.mismatch)
	case agent.greeted.Load():
		return Verdict{}, fmt.Errorf("lost the side that leads, at %s, before its verdict: %w", conn.RemoteAddr(), err)
	}
	return Verdict{}, fmt.Errorf("%w: %w", errNoHello, err)
}

// Call connects to a Server, and waits up to timeout for it to come up.
func Call(ctx context.Context, address string, timeout time.Duration) (*Host, error) {
	late := fmt.Errorf("no answer within %v (--launch-timeout)", timeout)
	ctx, cancel := awake.WithTimeout(ctx, timeout, late)
	defer cancel()
	conn, err := meet.Caller{Addresses: []string{address}}.Call(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach a check server at %s: %w", address, cmp.Or(context.Cause(ctx), err))
	}
	return Adopt(ctx, address, conn)
}

// Adopt makes a Host of a connection that a Server serves at its other end.
func Adopt(ctx context.Context, name string, conn net.Conn) (*Host, error) {
	return greet(ctx, name, conn, nil, func() string { return "" })
}
