package awake

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Timer is a time.Timer on this clock.
type Timer struct {
	// C is closed when the timer of NewTimer fires.
	C <-chan struct{}

	began Time
	limit time.Duration

	mu    sync.Mutex
	wall  *time.Timer
	ended bool
}

// AfterFunc calls f on a goroutine of its own, once the process has had that long.
func AfterFunc(limit time.Duration, f func()) *Timer {
	t := &Timer{began: Now(), limit: limit}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wall = time.AfterFunc(limit, func() {
		if t.expire() {
			f()
		}
	})
	return t
}

// NewTimer returns a timer that closes its C.
func NewTimer(limit time.Duration) *Timer {
	fired := make(chan struct{})
	t := AfterFunc(limit, func() { close(fired) })
	t.C = fired
	return t
}

func (t *Timer) left() time.Duration { return t.limit - Since(t.began) }

func (t *Timer) expire() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return false
	}
	left := t.left()
	if t.ended = left <= 0; !t.ended {
		t.wall.Reset(left)
	}
	return t.ended
}

// Stop reports whether it kept the timer from firing.
func (t *Timer) Stop() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wall.Stop()
	running := !t.ended
	t.ended = true
	return running
}

// WithTimeout is context.WithTimeoutCause on this clock. The cause may be nil. A context that is derived from the
// result has the cause too, but its Err is context.Canceled.
func WithTimeout(parent context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	if limit <= 0 {
		return context.WithTimeoutCause(parent, limit, cause)
	}
	inner, cancel := context.WithCancelCause(parent)
	c := &timed{Context: inner}
	c.timer = AfterFunc(limit, func() {
		c.expired.Store(inner.Err() == nil)
		cancel(cmp.Or(cause, context.DeadlineExceeded))
	})
	return c, func() {
		c.timer.Stop()
		cancel(nil)
	}
}

type timed struct {
	context.Context
	timer   *Timer
	expired atomic.Bool
}

// Deadline is when the context ends if the process loses no more time.
func (c *timed) Deadline() (time.Time, bool) {
	own := time.Now().Add(c.timer.left())
	if parents, limited := c.Context.Deadline(); limited && parents.Before(own) {
		return parents, true
	}
	return own, true
}

func (c *timed) Err() error {
	err := c.Context.Err()
	if err != nil && c.expired.Load() {
		return context.DeadlineExceeded
	}
	return err
}
