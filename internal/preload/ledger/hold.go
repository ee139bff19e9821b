package ledger

/*
#include "c/record.h"

static int await_hold(struct control *c, int slot, uint32_t serial) { return c->await_hold(slot, serial); }
*/
import "C"

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Unlocked is the point just after a thread has released the last mutex that it held. A thread that is held there
// keeps no other from making a DAT call.
const Unlocked = "unlocked"

// Point is a call that a provider's own code makes, at which a thread can be held.
type Point struct {
	// Function is one of Points. "poll" counts only calls that may block, and "pthread_cond_wait" timed waits too.
	Function string
	// Nth counts matching calls from 1, from the moment when the hold is armed. Zero is the first too.
	Nth int
	// After holds the thread as the call returns, and not before it is made.
	After bool
	// During, if set, counts only calls in this DAT function, such as "dat_ep_free", or InProviderThread.
	During string
	// Thread, if set, counts only the calls of the thread with this id.
	Thread int
}

// Points lists what a Point can name: the verbs and rdmacm calls, the targets of faults, and calls of the C library.
func Points() []string { return slices.Clone(pointNames) }

// Hold stops the first thread that reaches a point, until it is released.
type Hold struct {
	armed *Armed
	held  chan int
}

// ArmHold starts counting calls towards a point.
func ArmHold(p Point) (*Hold, error) {
	target, activity := slices.Index(pointNames, p.Function), slices.Index(activityNames, cmp.Or(p.During, InApplication))
	switch {
	case target < 0:
		return nil, fmt.Errorf("the ledger cannot hold a thread at %q; it can at %s",
			p.Function, strings.Join(pointNames, ", "))
	case activity < 0 || p.During == InApplication:
		return nil, fmt.Errorf("cannot hold a thread during %q: that is no DAT call, nor %q", p.During, InProviderThread)
	case p.Nth < 0:
		return nil, fmt.Errorf("cannot hold a thread at call %d of %s: calls count from 1", p.Nth, p.Function)
	}
	raw := C.struct_fault{target: C.uint16_t(target), action: C.ACTION_HOLD_BEFORE, nth: C.int64_t(max(p.Nth, 1)),
		activity: C.uint16_t(activity), thread: C.int32_t(p.Thread)}
	if p.After {
		raw.action = C.ACTION_HOLD_AFTER
	}
	armed, err := arm(&raw)
	if err != nil {
		return nil, err
	}
	h := &Hold{armed: armed, held: make(chan int, 1)}
	go func() {
		if thread := C.await_hold(armed.control, armed.slot, raw.serial); thread != 0 {
			h.held <- int(thread)
		}
	}()
	return h, nil
}

// Held delivers the id of the thread, once, when it is held.
func (h *Hold) Held() <-chan int { return h.held }

// Release lets the thread go on, or ends the wait for one. It is idempotent, but not safe for concurrent use.
func (h *Hold) Release() { h.armed.Disarm() }
