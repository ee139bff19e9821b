package session

import (
	"sync"
	"time"

	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/link"
)

const (
	// StuckMargin is how far past the timeout of a wait a side counts as stuck in the provider.
	StuckMargin = 5 * time.Second
	watchPeriod = time.Second
)

// watchdog gives a deadline to the calls into the provider that cannot have one of their own.
type watchdog struct {
	stopped chan struct{}

	mu     sync.Mutex
	fed    awake.Time
	paused bool
	link   *link.Link
}

// watch calls bark, once, if nothing has happened for much longer than timeout.
func watch(timeout time.Duration, bark func()) *watchdog {
	w := &watchdog{stopped: make(chan struct{}), fed: awake.Now()}
	go func() {
		for w.idle()-StuckMargin <= timeout {
			select {
			case <-w.stopped:
				return
			case <-time.After(watchPeriod):
			}
		}
		bark()
	}()
	return w
}

func (w *watchdog) idle() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.paused:
		return 0
	case w.link != nil:
		return min(awake.Since(w.fed), w.link.Idle())
	}
	return awake.Since(w.fed)
}

func (w *watchdog) change(apply func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	apply()
}

// follow makes the link's progress count.
func (w *watchdog) follow(l *link.Link) { w.change(func() { w.link = l }) }

// pause holds until the next feed.
func (w *watchdog) pause() { w.change(func() { w.paused = true }) }

// feed says that something has happened.
func (w *watchdog) feed() { w.change(func() { w.fed, w.paused = awake.Now(), false }) }

// stop ends the watch.
func (w *watchdog) stop() { close(w.stopped) }
