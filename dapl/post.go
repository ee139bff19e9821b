package dapl

// #include "transfer.h"
// #cgo noescape dapl_go_post
// #cgo nocallback dapl_go_post
import "C"

import (
	"slices"
	"unsafe"
)

// PostSend sends the segments as one message (dat_ep_post_send). Like every post, it allocates
// nothing, and its completion carries cookie.
func (ep *EP) PostSend(cookie uint64, flags CompletionFlags, iov ...Segment) error {
	return ep.post("dat_ep_post_send", &Work{Operation: OpSend, Cookie: cookie, Flags: flags}, len(iov), iov)
}

// PostRecv offers the segments for one incoming message (dat_ep_post_recv). On a datagram endpoint
// the first GRHSize bytes take the routing header.
func (ep *EP) PostRecv(cookie uint64, flags CompletionFlags, iov ...Segment) error {
	return ep.post("dat_ep_post_recv", &Work{Operation: OpReceive, Cookie: cookie, Flags: flags}, len(iov), iov)
}

// PostRDMAWrite copies the segments to the peer's memory (dat_ep_post_rdma_write).
func (ep *EP) PostRDMAWrite(cookie uint64, flags CompletionFlags, remote RemoteSegment, iov ...Segment) error {
	work := Work{Operation: OpRDMAWrite, Cookie: cookie, Flags: flags, Remote: remote}
	return ep.post("dat_ep_post_rdma_write", &work, len(iov), iov)
}

// PostRDMARead fills the segments from the peer's memory (dat_ep_post_rdma_read).
func (ep *EP) PostRDMARead(cookie uint64, flags CompletionFlags, remote RemoteSegment, iov ...Segment) error {
	work := Work{Operation: OpRDMARead, Cookie: cookie, Flags: flags, Remote: remote}
	return ep.post("dat_ep_post_rdma_read", &work, len(iov), iov)
}

// PostRDMAWriteImmed is PostRDMAWrite that also completes one of the peer's receives, with immediate
// (dat_ib_post_rdma_write_immed).
func (ep *EP) PostRDMAWriteImmed(cookie uint64, flags CompletionFlags, remote RemoteSegment,
	immediate uint32, iov ...Segment) error {
	work := Work{Operation: OpRDMAWriteImmed, Cookie: cookie, Flags: flags, Remote: remote, Immediate: immediate}
	return ep.post("dat_ib_post_rdma_write_immed", &work, len(iov), iov)
}

// PostFetchAndAdd adds to the peer's aligned 64-bit word, and stores its old value in result
// (dat_ib_post_fetch_and_add).
func (ep *EP) PostFetchAndAdd(cookie uint64, flags CompletionFlags, remote RemoteSegment,
	add uint64, result Segment) error {
	work := Work{Operation: OpFetchAdd, Cookie: cookie, Flags: flags, Remote: remote, Operand: add}
	return ep.post("dat_ib_post_fetch_and_add", &work, 1, []Segment{result})
}

// PostCmpAndSwap sets the peer's aligned 64-bit word to swap if it equals compare, and stores its old
// value in result (dat_ib_post_cmp_and_swap).
func (ep *EP) PostCmpAndSwap(cookie uint64, flags CompletionFlags, remote RemoteSegment,
	compare, swap uint64, result Segment) error {
	work := Work{Operation: OpCmpSwap, Cookie: cookie, Flags: flags, Remote: remote, Compare: compare, Operand: swap}
	return ep.post("dat_ib_post_cmp_and_swap", &work, 1, []Segment{result})
}

// PostSendUD sends the segments as one datagram (dat_ib_post_send_ud).
func (ep *EP) PostSendUD(cookie uint64, flags CompletionFlags, to AddressHandle, iov ...Segment) error {
	return ep.post("dat_ib_post_send_ud", &Work{Operation: OpSendUD, Cookie: cookie, Flags: flags, To: to}, len(iov), iov)
}

func (ep *EP) post(function string, work *Work, segments int, iov []Segment) error {
	if ep.standIn {
		return ep.relay("Misuse.Post", *work, segments, slices.Clone(iov))
	}
	if ep.Closed() {
		return closedError(function)
	}
	end, raw := posting(ep.Handle(), work, iov), (*C.struct_work)(unsafe.Pointer(work))
	return end.check(function, C.dapl_go_post(ep.h, raw, count(segments), triplets(iov)))
}
