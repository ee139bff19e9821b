package split

import (
	"errors"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
)

// turn is how long a wait for the events of both processes stays in one.
const turn = time.Millisecond

// longWait is longer than the slices of an EVD.Wait, each of which is routed anew.
const longWait = 100 * time.Millisecond

// sources says in which processes a dispatcher or a notification object can have events.
func (q *request) sources() [2]bool {
	defer q.lock()()
	return q.on.sources()
}

func (t *twins) sources() [2]bool {
	sources := t.gives
	for _, user := range t.users {
		if _, is := user.standIn.(*dapl.EVD); is {
			theirs := user.sources()
			sources = [2]bool{sources[near] || theirs[near], sources[far] || theirs[far]}
		} else {
			sources[user.voice()] = true
		}
	}
	return sources
}

// voice is the side whose events count.
func (t *twins) voice() side {
	if t.home == far {
		return far
	}
	return near
}

// hasSleepers reports whether a thread waits on that side for the object, or for its notification object.
func (t *twins) hasSleepers(s side) bool {
	return t.sleepers[s] > 0 || slices.ContainsFunc(t.uses, func(used *twins) bool { return used.hasSleepers(s) })
}

// signal posts a software event where a thread waits for it, or else where the dispatcher's other events are.
func (q *request) signal() error {
	s := q.speaker()
	q.mu.Lock()
	if q.on.hasSleepers(far) {
		s = far
	}
	q.on.gives[s] = true
	q.mu.Unlock()
	return q.at(s)
}

// take is a wait or a dequeue.
func (q *request) take() error {
	if q.sources() != [2]bool{true, true} {
		return q.takeAt(q.speaker())
	}
	if q.method == "Dequeue" {
		if err := q.takeAt(near); !errors.Is(err, dapl.ErrQueueEmpty) {
			return err
		}
		return q.takeAt(far)
	}
	if len(q.arguments) == 1 || q.arguments[1] != 1 {
		q.giveUp("it has the events of both ends wake one waiter")
	}
	timeout := q.arguments[0].(time.Duration)
	for began := time.Now(); ; {
		expired := timeout >= 0 && time.Since(began) >= timeout
		for s, limit := range []time.Duration{near: 0, far: turn} {
			q.arguments = []any{limit, 1}
			if err := q.takeAt(side(s)); !errors.Is(err, dapl.ErrTimeoutExpired) || expired && side(s) == far {
				return err
			}
		}
	}
}

// takeAt takes the next event in one process that is not an unused twin's, such as the flush of its receives.
func (q *request) takeAt(s side) error {
	if q.sleeps() {
		q.countSleeper(s, 1)
		defer q.countSleeper(s, -1)
	}
	for {
		q.made = nil
		err := q.at(s)
		if s == near && !errors.Is(err, dapl.ErrTimeoutExpired) {
			q.Sync() // A transfer of this end may have reached the other's memory.
		}
		if event, is := q.results[0].(*dapl.Event); err != nil || !is || q.counts(s, event) {
			return err
		}
	}
}

func (q *request) sleeps() bool {
	if q.method != "WaitRaw" {
		return false
	}
	timeout := q.arguments[0].(time.Duration)
	return timeout < 0 || timeout > longWait
}

func (q *request) countSleeper(s side, change int) {
	defer q.lock()()
	q.on.sleepers[s] += change
}

func (r *Relay) counts(s side, event *dapl.Event) bool {
	defer r.lock()()
	t := r.named[max(event.DTO.EP, event.Connection.EP)]
	if t == nil {
		return true
	}
	_, is := t.standIn.(*dapl.EP)
	return !is || t.voice() == s
}
