package dapl

// #include "transfer.h"
// #cgo noescape dapl_go_answer
// #cgo nocallback dapl_go_answer
import "C"

import (
	"fmt"
	"unsafe"
)

// Answer is a transfer that waits for completions, as each turn of a ping-pong does.
type Answer struct {
	Work
	// After holds one or two DTO dispatchers. Each must give one completion, in that order.
	After []*EVD
	// Bound is above the cookie of every completion that calls for the answer.
	Bound uint64
	// Tries is how many dequeues may find nothing.
	Tries int
}

// PostAnswer polls for the completions and then posts the transfer, with no Go code between the two. It stores
// what it took, which is less if the tries ran out or a completion had a failure or too high a cookie.
func (ep *EP) PostAnswer(answer *Answer, completions []Completion) (taken int, posted bool, err error) {
	const function = "posting an answer"
	var evds [2]C.handle
	if room := min(len(evds), len(completions)); len(answer.After) > room || watcher() != nil {
		return 0, false, fmt.Errorf("%s: it takes at most %d completions, and cannot be part of a case", function, room)
	}
	for i, evd := range answer.After {
		if evd == nil {
			return 0, false, nilError(function, "dispatcher")
		}
		if evds[i] = evd.h; evd.Closed() {
			return 0, false, closedError(function)
		}
	}
	if ep.Closed() {
		return 0, false, closedError(function)
	}
	done := C.dapl_go_answer(ep.h, (*C.struct_work)(unsafe.Pointer(&answer.Work)), &evds[0],
		(*C.struct_completion)(unsafe.Pointer(unsafe.SliceData(completions))), count(len(answer.After)),
		count(answer.Tries), C.uint64_t(answer.Bound))
	switch {
	case done.code == C.DAT_SUCCESS:
		return int(done.taken), bool(done.posted), nil
	case bool(done.posted):
		err = check(postFunction(answer.Operation), done.code)
	case Return(done.code).Type() != ErrQueueEmpty:
		err = check("dat_evd_dequeue", done.code)
	}
	return int(done.taken), false, err
}
