package dapl

// #include "api.h"
// #cgo noescape evd_wait
// #cgo nocallback evd_wait
// #cgo noescape evd_dequeue
// #cgo nocallback evd_dequeue
// static DAT_RETURN evd_wait(handle evd, DAT_TIMEOUT timeout, DAT_COUNT threshold, uint64_t *event, DAT_COUNT *more)
// { return DAT.evd_wait(H(evd), timeout, threshold, (DAT_EVENT *)event, more); }
// static DAT_RETURN evd_dequeue(handle evd, uint64_t *event) { return DAT.evd_dequeue(H(evd), (DAT_EVENT *)event); }
import "C"

import (
	"context"
	"fmt"
	"time"
)

// waitSlice bounds how long Wait takes to notice a cancelled context or a Close. Nothing can wake a
// thread that a provider has blocked on a completion channel.
const waitSlice = 25 * time.Millisecond

// Wait returns the next event. If ctx ends first, the error wraps its cause. Only one goroutine may
// wait on a dispatcher at a time (dat_evd_wait).
func (evd *EVD) Wait(ctx context.Context) (event Event, err error) {
	if evd.standIn {
		return evd.waitRelayed(ctx)
	}
	var raw rawEvent
	var more C.DAT_COUNT
	taking := evd.taking()
	err = evd.waitInSlices(ctx, "dat_evd_wait", func(timeout C.DAT_TIMEOUT) C.DAT_RETURN {
		return C.evd_wait(evd.h, timeout, 1, &raw[0], &more)
	}, func() { event.decode(&raw, evd.adapter) })
	taking.took(&event, err == nil)
	return event, err
}

// WaitRaw is exactly one dat_evd_wait, with the provider's own answer: ErrTimeoutExpired, or
// ErrInterruptedCall after a signal. more is the number of events left in the queue, or -1 if the
// provider did not say. Close does not wait for it to return.
func (evd *EVD) WaitRaw(timeout time.Duration, threshold int) (event Event, more int, err error) {
	if evd.standIn {
		return evd.waitRawRelayed(timeout, threshold)
	}
	var raw rawEvent
	left, taking := C.DAT_COUNT(-1), evd.taking()
	err = evd.call("dat_evd_wait", func() C.DAT_RETURN {
		return C.evd_wait(evd.h, microseconds(timeout), count(threshold), &raw[0], &left)
	})
	if err == nil {
		event.decode(&raw, evd.adapter)
	}
	taking.took(&event, err == nil)
	return event, int(left), err
}

// Dequeue returns the next event without waiting, or ErrQueueEmpty (dat_evd_dequeue).
func (evd *EVD) Dequeue() (event Event, err error) {
	if evd.standIn {
		return relayed[Event](evd, "Dequeue")
	}
	var raw rawEvent
	taking := evd.taking()
	err = evd.call("dat_evd_dequeue", func() C.DAT_RETURN { return C.evd_dequeue(evd.h, &raw[0]) })
	if err == nil {
		event.decode(&raw, evd.adapter)
	}
	taking.took(&event, err == nil)
	return event, err
}

// Poll is Dequeue for a busy loop: an empty queue is no error, and neither that nor a completion
// allocates. It reports whether it stored an event (dat_evd_dequeue).
func (evd *EVD) Poll(event *Event) (bool, error) {
	const function = "dat_evd_dequeue"
	if evd.Closed() {
		return false, closedError(function)
	}
	if event == nil {
		return false, nilError(function, "event")
	}
	if evd.standIn {
		return evd.pollRelayed(event)
	}
	var raw rawEvent
	taking := evd.taking()
	code := C.evd_dequeue(evd.h, &raw[0])
	taken := code == C.DAT_SUCCESS
	if taken {
		event.decode(&raw, evd.adapter)
	}
	taking.took(event, taken)
	if taken || Return(code).Type() == ErrQueueEmpty {
		return taken, nil
	}
	return false, check(function, code)
}

// waitInSlices repeats a timed wait until it succeeds or fails, or ctx ends. It waits at least once.
// After a success it calls done, while Close is still held off.
func (o *object) waitInSlices(ctx context.Context, function string,
	wait func(C.DAT_TIMEOUT) C.DAT_RETURN, done func()) error {
	for {
		// Providers cut timeouts to whole milliseconds, so a shorter one would spin.
		slice := waitSlice
		if deadline, ok := ctx.Deadline(); ok {
			slice = min(slice, max(time.Until(deadline), time.Millisecond))
		}
		ended := ctx.Err() != nil
		if ended {
			slice = 0
		}
		if !o.holdOpen() {
			return closedError(function)
		}
		code := wait(microseconds(slice))
		if code == C.DAT_SUCCESS {
			done()
		}
		o.release()
		switch Return(code).Type() {
		case ErrTimeoutExpired, ErrInterruptedCall, ErrQueueEmpty:
			if ended {
				return fmt.Errorf("%s: %w", function, context.Cause(ctx))
			}
		default:
			return check(function, code)
		}
	}
}

// holdOpen keeps the object and its adapter from closing until release, unless it is too late.
func (o *object) holdOpen() bool {
	if o.adapter != nil {
		o.adapter.waits.RLock()
	}
	o.waits.RLock()
	if o.Closed() {
		o.release()
		return false
	}
	return true
}

func (o *object) release() {
	o.waits.RUnlock()
	if o.adapter != nil {
		o.adapter.waits.RUnlock()
	}
}
