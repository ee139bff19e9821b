package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
)

const (
	// helloLimit is how long a connection may take to show that it is a dtestx.
	helloLimit = 10 * time.Second
	// redialPause is the pause between tries to reach a server that is not up yet.
	redialPause = 50 * time.Millisecond
)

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
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return Verdict{}, context.Cause(ctx)
		}
		if err != nil {
			return Verdict{}, err
		}
		verdict, err := s.ServeConn(ctx, conn)
		if !errors.Is(err, errNoHello) {
			return verdict, err
		}
		logrus.Warnf("dropped %s, which is no dtestx check client: %v", conn.RemoteAddr(), err)
	}
}

var errNoHello = errors.New("no hello")

// ServeConn runs the ranks that the peer on conn asks for, and returns that peer's verdict.
func (s Server) ServeConn(ctx context.Context, conn net.Conn) (Verdict, error) {
	policy := &guarded{server: s}
	greeted, err := serveOne(ctx, newAgent(policy), conn)
	switch {
	case ctx.Err() != nil:
		return Verdict{}, context.Cause(ctx)
	case policy.verdict != nil:
		return *policy.verdict, nil
	case policy.mismatch != nil:
		return Verdict{}, fmt.Errorf("%s: %w", conn.RemoteAddr(), policy.mismatch)
	case greeted:
		return Verdict{}, fmt.Errorf("lost the side that leads, at %s, before its verdict: %w", conn.RemoteAddr(), err)
	}
	return Verdict{}, fmt.Errorf("%w: %w", errNoHello, err)
}

func serveOne(ctx context.Context, a *agent, conn net.Conn) (greeted bool, err error) {
	var watcher sync.WaitGroup
	served := make(chan struct{})
	_ = conn.SetDeadline(time.Now().Add(helloLimit))
	watcher.Go(func() {
		select {
		case <-a.greeted:
			_ = conn.SetDeadline(time.Time{})
		case <-served:
		}
	})
	err = a.serve(ctx, conn)
	close(served)
	watcher.Wait()
	select {
	case <-a.greeted:
		return true, err
	default:
		return false, err
	}
}

// Call connects to a Server, and waits up to timeout for it to come up.
func Call(ctx context.Context, address string, timeout time.Duration) (*Host, error) {
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v (--launch-timeout)", timeout))
	defer cancel()
	for {
		conn, err := new(net.Dialer).DialContext(limited, "tcp", address)
		if err == nil {
			return Adopt(limited, address, conn)
		}
		if errors.Is(err, syscall.ECONNREFUSED) {
			select {
			case <-time.After(redialPause):
				continue
			case <-limited.Done():
			}
		}
		if limited.Err() != nil {
			err = context.Cause(limited)
		}
		return nil, fmt.Errorf("cannot reach a check server at %s: %w", address, err)
	}
}

// Adopt makes a Host of a connection that a Server serves at its other end.
func Adopt(ctx context.Context, name string, conn net.Conn) (*Host, error) {
	return greet(ctx, name, conn, nil, func() string { return "" })
}
