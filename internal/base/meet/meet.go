// Package meet is how two processes that were started apart find each other over TCP: one keeps
// calling until the other is up, and the other keeps listening until the right one has called.
// What they say to each other is their own business.
package meet

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/base/awake"
)

// The pause between attempts to reach a server doubles from firstPause to longestPause.
const (
	firstPause   = 5 * time.Millisecond
	longestPause = 200 * time.Millisecond
)

// Caller is the side that dials.
type Caller struct {
	// Addresses are tried in turn. It is the first that a failure speaks of.
	Addresses []string
	// Greet, if set, decides whether whoever answered is the server. If not, the search goes on.
	Greet func(net.Conn) error
	// OnRetry, if set, hears why the first attempt failed.
	OnRetry func(reason error)
}

// Call tries until a server answers or ctx ends, and gives up at once on a host that does not exist.
// The error is that of the most telling attempt.
func (c Caller) Call(ctx context.Context) (net.Conn, error) {
	var last error
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		for i, address := range c.Addresses {
			conn, err := c.try(ctx, address)
			if lookup, ok := errors.AsType[*net.DNSError](err); err == nil || ok && lookup.IsNotFound {
				return conn, err
			}
			if last == nil && c.OnRetry != nil {
				c.OnRetry(err)
			}
			// An attempt that is cut short says less than the one before it.
			if last == nil || i == 0 && ctx.Err() == nil && !os.IsTimeout(err) {
				last = err
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return nil, cmp.Or(last, ctx.Err())
}

func (c Caller) try(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err == nil && c.Greet != nil {
		if err := c.Greet(conn); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, err
}

// Host is the side that listens. G is what it learns from a guest's greeting.
type Host[G any] struct {
	// AtOnce is how many guests are greeted at a time, so that a silent one holds up no other.
	AtOnce int
	// Greet runs for each connection, on a goroutine of its own. It must return once ctx ends.
	Greet func(ctx context.Context, conn net.Conn) (G, error)
	// Take receives the guests that greeted well, one at a time, and says whether that was the last.
	Take func(guest G) (last bool, err error)
	// OnDrop, if set, hears of each connection that is closed because Greet or Take failed.
	OnDrop func(from net.Addr, reason error)
}

// Receive returns when Take has had the last guest, or ctx has ended. It closes the listener.
func (h Host[G]) Receive(ctx context.Context, listener net.Listener) error {
	full := errors.New("the last guest has come")
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var greeters errgroup.Group
	greeters.SetLimit(h.AtOnce)
	var taking sync.Mutex
	for {
		conn, err := listener.Accept()
		if err != nil {
			stop(err)
			break
		}
		greeters.Go(func() error {
			guest, err := h.Greet(ctx, conn)
			taking.Lock()
			defer taking.Unlock()
			last := false
			if err = cmp.Or(ctx.Err(), err); err == nil {
				last, err = h.Take(guest)
			}
			switch {
			case err == nil && last:
				stop(full)
			case err != nil && h.OnDrop != nil && ctx.Err() == nil:
				h.OnDrop(conn.RemoteAddr(), err)
				fallthrough
			case err != nil:
				_ = conn.Close()
			}
			return nil
		})
	}
	_ = greeters.Wait()
	if cause := context.Cause(ctx); !errors.Is(cause, full) {
		return cause
	}
	return nil
}

// Within runs talk with a deadline on conn, which the end of ctx brings forward.
func Within(ctx context.Context, conn net.Conn, timeout time.Duration, talk func() error) error {
	limited, cancel := awake.WithTimeout(ctx, timeout, nil)
	defer cancel()
	stop := context.AfterFunc(limited, func() { _ = conn.SetDeadline(time.Now()) })
	err := talk()
	if !stop() {
		return cmp.Or(context.Cause(ctx), err, os.ErrDeadlineExceeded)
	}
	return err
}
