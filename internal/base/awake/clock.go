// Package awake measures the time in which this process could run. Its clock stands while the process is stopped,
// frozen or kept from every processor, so that a deadline on it blames nobody for that time.
package awake

import (
	"sync"
	"time"
)

const (
	// beat is how often the clock is read at least, and so the most that passes on it between two readings.
	beat = 200 * time.Millisecond
	// stall is the shortest gap between two readings that counts as a suspension.
	stall = time.Second
)

// Time is a reading of the clock.
type Time time.Duration

var clock struct {
	sync.Mutex
	read   time.Time
	now    Time
	stalls int
}

func read() (now Time, stalls int) {
	clock.Lock()
	defer clock.Unlock()
	wall := time.Now()
	if clock.read.IsZero() {
		clock.read = wall
		go keepReading()
	}
	gap := wall.Sub(clock.read)
	// The providers' timers follow the time of day, which also runs while the machine sleeps.
	if max(gap, wall.Round(0).Sub(clock.read)) > stall {
		clock.stalls++
	}
	clock.read, clock.now = wall, clock.now+Time(min(gap, beat))
	return clock.now, clock.stalls
}

func keepReading() {
	for {
		time.Sleep(beat)
		read()
	}
}

// Now reads the clock.
func Now() Time {
	now, _ := read()
	return now
}

// Since is how long the process could run since then.
func Since(then Time) time.Duration { return time.Duration(Now() - then) }

// Watch returns a function that reports whether the process has been suspended since this call.
func Watch() (suspended func() bool) {
	_, before := read()
	return func() bool {
		_, stalls := read()
		return stalls > before
	}
}
