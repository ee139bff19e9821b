package measure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// ErrInterrupted means that one of the sides was told to stop.
var ErrInterrupted = errors.New("one of the sides was interrupted")

// barrierMargin lets a peer that is held up by its device time out first, since it can say why.
const barrierMargin = time.Second

// Peer is the line to the other side, beside the transport that is measured.
type Peer struct {
	// Group has the two roles for its ranks.
	Group harness.Group
	// Timeout limits each wait, and Progress is called as one begins.
	Timeout  time.Duration
	Progress func()

	stopping atomic.Bool
}

func (p *Peer) role() ucm.Role { return ucm.Role(p.Group.Rank()) }

// Interrupt makes both sides end the round early. Any goroutine may call it.
func (p *Peer) Interrupt() { p.stopping.Store(true) }

// Proceed is a barrier. It gives both sides ErrInterrupted if either has been interrupted.
func (p *Peer) Proceed(ctx context.Context) error {
	both, err := p.compare(ctx, "proceed", 0)
	if err == nil && both&undisturbed == 0 {
		return ErrInterrupted
	}
	return err
}

// state is what the sides tell each other of themselves.
type state byte

const (
	finished state = 1 << iota
	undisturbed
)

// compare returns what holds for both sides, and passes an interruption on.
func (p *Peer) compare(ctx context.Context, name string, own state) (state, error) {
	if !p.stopping.Load() {
		own |= undisturbed
	}
	theirs, err := Swap(ctx, p, name, own)
	if err == nil && theirs&undisturbed == 0 {
		p.Interrupt()
	}
	return own & theirs, err
}

// Sync returns once the peer has come as far.
func (p *Peer) Sync(ctx context.Context, name string) error {
	_, err := p.exchange(ctx, name, nil)
	return err
}

// Swap gives a value to the peer, and returns the peer's.
func Swap[V any](ctx context.Context, p *Peer, name string, own V) (theirs V, err error) {
	data, err := json.Marshal(own)
	if err != nil {
		return theirs, err
	}
	if data, err = p.exchange(ctx, name, data); err != nil {
		return theirs, err
	}
	if err := json.Unmarshal(data, &theirs); err != nil {
		return theirs, fmt.Errorf("the peer's %s is garbled: %w", name, err)
	}
	return theirs, nil
}

func (p *Peer) exchange(ctx context.Context, name string, data []byte) ([]byte, error) {
	p.Progress()
	limit := p.Timeout + barrierMargin
	ctx, cancel := awake.WithTimeout(ctx, limit, fmt.Errorf("%w after %v", link.ErrTimeout, limit))
	defer cancel()
	all, err := p.Group.Exchange(ctx, name, data)
	if err != nil {
		return nil, err
	}
	return all[p.role().Other()], nil
}
