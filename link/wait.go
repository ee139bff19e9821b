package link

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/ucm"
)

// listenPause comes before each attempt on a C server, even the first. After one refusal scm tries
// again by itself, with a request of an older size; if the server has just begun to listen, it takes
// the surplus bytes for a bad handshake and exits.
const listenPause = 200 * time.Millisecond

// barrierMargin lets a peer that is held up by the provider time out first, since it can say why.
const barrierMargin = time.Second

var errNilEVD = errors.New("link: the dispatcher is nil")

// Await returns the next event of evd. If none comes within timeout, the error wraps ErrTimeout and
// says what was awaited. If ctx ends first, it is the context's cause.
func Await(ctx context.Context, evd *dapl.EVD, timeout time.Duration, awaited string) (dapl.Event, error) {
	if evd == nil {
		return dapl.Event{}, errNilEVD
	}
	limited, cancel := awake.WithTimeout(ctx, timeout, ErrTimeout)
	defer cancel()
	event, err := evd.Wait(limited)
	switch {
	case err != nil && ctx.Err() != nil:
		return event, context.Cause(ctx)
	case errors.Is(err, ErrTimeout):
		return event, fmt.Errorf("%w after %v waiting for %s", ErrTimeout, timeout, awaited)
	}
	return event, err
}

// Await is the function Await with the link's Timeout.
func (l *Link) Await(ctx context.Context, evd *dapl.EVD, awaited string) (dapl.Event, error) {
	l.Progress()
	return Await(ctx, evd, l.Timeout, awaited)
}

// AwaitCompletion returns the next event of evd, which must be a successful completion.
func (l *Link) AwaitCompletion(ctx context.Context, evd *dapl.EVD, awaited string) (dapl.Event, error) {
	event, err := l.Await(ctx, evd, awaited)
	if err != nil {
		return event, err
	}
	if event.Number != dapl.EventCompletion && event.Number != dapl.EventIBCompletion {
		return event, Unexpected(event, awaited)
	}
	if event.DTO.Status != dapl.StatusSuccess {
		return event, fmt.Errorf("got %v while waiting for %s", event.DTO.Status, awaited)
	}
	return event, nil
}

// Quiet is an error if one of the dispatchers holds an event.
func Quiet(evds ...*dapl.EVD) error {
	for _, evd := range evds {
		if evd == nil {
			return errNilEVD
		}
		var event dapl.Event
		found, err := evd.Poll(&event)
		if found {
			return fmt.Errorf("got a surplus %v", event.Number)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Swap gives data to the other Link, and returns what that one gave.
func (l *Link) Swap(ctx context.Context, name string, data []byte) ([]byte, error) {
	if l.WithC() {
		return nil, fmt.Errorf("link: cannot swap %q without a Join to another Link", name)
	}
	l.Progress()
	limit := l.Timeout + barrierMargin
	ctx, cancel := awake.WithTimeout(ctx, limit, fmt.Errorf("%w after %v", ErrTimeout, limit))
	defer cancel()
	all, err := l.group.Exchange(ctx, name, data)
	if err != nil {
		return nil, err
	}
	return all[l.Role.Other()], nil
}

// Sync returns once the peer has come as far. Another Link says so at a barrier; the C tool is taken
// to have after pause, which is how long it sleeps there.
func (l *Link) Sync(ctx context.Context, name string, pause time.Duration) error {
	if l.WithC() {
		return l.sleep(ctx, pause)
	}
	_, err := l.Swap(ctx, name, nil)
	return err
}

func (l *Link) sleep(ctx context.Context, pause time.Duration) error {
	l.Progress()
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// UntilListening runs connect. The C server listens only after the address exchange, so if that is
// the peer and it refuses, whatever connect made is freed and it runs again, for up to Timeout.
func (l *Link) UntilListening(ctx context.Context, connect func() error) error {
	if !l.WithC() || l.Role != ucm.Client {
		return connect()
	}
	keep, registered, start := len(l.made), l.registered, awake.Now()
	for {
		if err := l.sleep(ctx, listenPause); err != nil {
			return err
		}
		err := connect()
		if !errors.Is(err, ErrRefused) {
			return err
		}
		if awake.Since(start) > l.Timeout {
			return fmt.Errorf("after trying for %v: %w", l.Timeout, err)
		}
		l.Detailf("the server does not listen yet")
		l.registered = registered
		if err := l.unwind(keep); err != nil {
			return err
		}
		for found := true; found; { // Freeing an endpoint that was refused can post a disconnect.
			if found, err = l.Events.Poll(new(dapl.Event)); err != nil {
				return err
			}
		}
	}
}

// Connecting adds the peer's service point to the error of a connect. It is nil for nil.
func (l *Link) Connecting(err error) error {
	if err == nil {
		return nil
	}
	address, _ := ucm.ParseSockaddr(l.Peer.Bytes()) // It was made from such an address.
	return &ConnectError{Address: address, Qualifier: l.PeerQualifier, Cause: err}
}
