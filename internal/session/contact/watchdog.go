package contact

import (
	"sync"
	"time"

	"github.com/daplharness/dtestx/link"
)

const (
	// StuckMargin is how far past the timeout of a wait a side counts as stuck in the provider.
	StuckMargin = 5 * time.Second
	watchPeriod = time.Second
)

// Watchdog gives a deadline to the calls into the provider that cannot have one of their own.
type Watchdog struct {
	stopped chan struct{}

	mu     sync.Mutex
	fed    time.Time
	paused bool
	link   *link.Link
}

// Watch calls bark, once, if nothing has happened for much longer than timeout.
func Watch(timeout time.Duration, bark func()) *Watchdog {
	w := &Watchdog{stopped: make(chan struct{}), fed: time.Now()}
	go func() {
		// Strikes are counted, and not time, so that a process that was stopped can go on.
		for strikes := 0; strikes < int(StuckMargin/watchPeriod); strikes++ {
			select {
			case <-w.stopped:
				return
			case <-time.After(watchPeriod):
			}
			if w.idle() <= timeout {
				strikes = -1
			}
		}
		bark()
	}()
	return w
}

func (w *Watchdog) idle() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.paused:
		return 0
	case w.link != nil:
		return min(time.Since(w.fed), w.link.Idle())
	}
	return time.Since(w.fed)
}

func (w *Watchdog) change(apply func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	apply()
}

// Follow makes the link's progress count.
func (w *Watchdog) Follow(l *link.Link) { w.change(func() { w.link = l }) }

// Pause holds until the next Feed.
func (w *Watchdog) Pause() { w.change(func() { w.paused = true }) }

// Feed says that something has happened.
func (w *Watchdog) Feed() { w.change(func() { w.fed, w.paused = time.Now(), false }) }

// Stop ends the watch.
func (w *Watchdog) Stop() { close(w.stopped) }
