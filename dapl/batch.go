package dapl

// #include "transfer.h"
// #cgo noescape dapl_go_post_batch
// #cgo nocallback dapl_go_post_batch
// #cgo noescape dapl_go_poll_batch
// #cgo nocallback dapl_go_poll_batch
import "C"

import "unsafe"

// Work is one transfer of a batch.
type Work struct {
	// Operation is OpSend, OpReceive, OpRDMAWrite, OpRDMARead, OpRDMAWriteImmed, OpFetchAdd,
	// OpCmpSwap or OpSendUD.
	Operation Operation
	Flags     CompletionFlags
	Cookie    uint64
	// Local is the only segment. One of length zero is left out.
	Local  Segment
	Remote RemoteSegment
	// Operand is the value to add, or to swap in if the word equals Compare.
	Operand   uint64
	Compare   uint64
	Immediate uint32
	// To is a datagram's destination.
	To AddressHandle
}

// Completion is the part of an Event that a data path needs.
type Completion struct {
	Number EventNumber
	// Immediate is that of an EventIBCompletion for a write with immediate data.
	Immediate uint32
	// DTOEvent is zero unless Number is EventCompletion or EventIBCompletion.
	DTOEvent
}

var (
	_ [C.sizeof_struct_work]byte       = [unsafe.Sizeof(Work{})]byte{}
	_ [C.sizeof_struct_completion]byte = [unsafe.Sizeof(Completion{})]byte{}
)

// postFunction names the C function that posts an operation.
func postFunction(operation Operation) string {
	if function, ok := postFunctions[operation]; ok {
		return function
	}
	return "posting " + operation.String()
}

var postFunctions = map[Operation]string{
	OpSend:           "dat_ep_post_send",
	OpReceive:        "dat_ep_post_recv",
	OpRDMAWrite:      "dat_ep_post_rdma_write",
	OpRDMARead:       "dat_ep_post_rdma_read",
	OpRDMAWriteImmed: "dat_ib_post_rdma_write_immed",
	OpFetchAdd:       "dat_ib_post_fetch_and_add",
	OpCmpSwap:        "dat_ib_post_cmp_and_swap",
	OpSendUD:         "dat_ib_post_send_ud",
}

// PostBatch posts the transfers in order, in one call from Go to C. It stops at the first that fails,
// and returns how many were posted.
func (ep *EP) PostBatch(batch []Work) (int, error) {
	if ep.Closed() {
		return 0, closedError("posting a batch")
	}
	if watcher() != nil {
		return ep.postEach(batch)
	}
	progress := C.dapl_go_post_batch(ep.h, (*C.struct_work)(unsafe.Pointer(unsafe.SliceData(batch))), count(len(batch)))
	if progress.code != C.DAT_SUCCESS {
		return int(progress.done), check(postFunction(batch[progress.done].Operation), progress.code)
	}
	return int(progress.done), nil
}

// PollBatch dequeues until completions is full or the queue is empty, in one call from Go to C, and
// returns how many it stored. It is for DTO dispatchers: of other events it keeps only the number.
func (evd *EVD) PollBatch(completions []Completion) (int, error) {
	const function = "dat_evd_dequeue"
	if evd.Closed() {
		return 0, closedError(function)
	}
	if watcher() != nil {
		return evd.pollEach(completions)
	}
	room := (*C.struct_completion)(unsafe.Pointer(unsafe.SliceData(completions)))
	progress := C.dapl_go_poll_batch(evd.h, room, count(len(completions)))
	if Return(progress.code).Type() == ErrQueueEmpty {
		return int(progress.done), nil
	}
	return int(progress.done), check(function, progress.code)
}
