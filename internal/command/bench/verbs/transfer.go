package verbs

// #include "transfer.h"
// #cgo noescape verbs_go_send
// #cgo nocallback verbs_go_send
// #cgo noescape verbs_go_receive
// #cgo nocallback verbs_go_receive
// #cgo noescape verbs_go_poll
// #cgo nocallback verbs_go_poll
// #cgo noescape verbs_go_wait
// #cgo nocallback verbs_go_wait
// #cgo noescape verbs_go_answer
// #cgo nocallback verbs_go_answer
import "C"

import (
	"context"
	"fmt"
	"unsafe"
)

// MaxList is the most requests that one call to the driver may post.
const MaxList = C.VERBS_BATCH

// sliceMilliseconds bounds how long a wait takes to notice that its context has ended.
const sliceMilliseconds = 25

// Opcode is what a request does.
type Opcode uint8

// The opcodes.
const (
	Send     Opcode = C.IBV_WR_SEND
	Write    Opcode = C.IBV_WR_RDMA_WRITE
	Read     Opcode = C.IBV_WR_RDMA_READ
	FetchAdd Opcode = C.IBV_WR_ATOMIC_FETCH_AND_ADD
	CmpSwap  Opcode = C.IBV_WR_ATOMIC_CMP_AND_SWP
)

// Work is a request or a receive, with one segment. A request's may be empty.
type Work struct {
	ID, Address      uint64
	Length, Key      uint32
	RemoteAddress    uint64
	RemoteKey        uint32
	Opcode           Opcode
	Signalled        bool
	CompareAdd, Swap uint64
}

// Completion is a successful one. Length and QP are those of a receive.
type Completion struct {
	ID         uint64
	status     uint32
	Length, QP uint32
}

var (
	_ [C.sizeof_struct_work]byte       = [unsafe.Sizeof(Work{})]byte{}
	_ [C.sizeof_struct_completion]byte = [unsafe.Sizeof(Completion{})]byte{}
)

func worksIn(works []Work) *C.struct_work {
	return (*C.struct_work)(unsafe.Pointer(unsafe.SliceData(works)))
}

func roomIn(completions []Completion) *C.struct_completion {
	return (*C.struct_completion)(unsafe.Pointer(unsafe.SliceData(completions)))
}

// Post posts requests in order, in one call from Go to C.
func (q *QP) Post(works []Work) error {
	return status("ibv_post_send", C.verbs_go_send(q.sender, worksIn(works), C.int(len(works))))
}

// Receive posts receives in order, to the SRQ if there is one.
func (q *QP) Receive(works []Work) error {
	return status("ibv_post_recv",
		C.verbs_go_receive(q.inbound, q.srq, worksIn(works), C.int(len(works)), C.int(q.config.ReceiveList)))
}

// CQ is a completion queue, with a channel of its own: no other queue's event can be taken for its.
type CQ struct{ cq *C.struct_ibv_cq }

// CreateCQ makes a queue. Only one that is waitable has a channel.
func (d *Device) CreateCQ(depth int, waitable bool) (*CQ, error) {
	var channel *C.struct_ibv_comp_channel
	if waitable {
		var errno error
		if channel, errno = C.go_ibv_create_comp_channel(d.context); channel == nil {
			return nil, failed("ibv_create_comp_channel", errno)
		}
		d.own(func() error { return status("ibv_destroy_comp_channel", C.go_ibv_destroy_comp_channel(channel)) })
	}
	cq, errno := C.go_ibv_create_cq(d.context, C.int(depth), nil, channel, 0)
	if cq == nil {
		return nil, failed("ibv_create_cq", errno)
	}
	d.own(func() error { return status("ibv_destroy_cq", C.go_ibv_destroy_cq(cq)) })
	return &CQ{cq}, nil
}

// Poll returns the part of room that it could fill at once. A failed completion is an error.
func (c *CQ) Poll(room []Completion) ([]Completion, error) {
	return taken("ibv_poll_cq", room, C.verbs_go_poll(c.cq, roomIn(room), C.int(len(room))))
}

// Wait is Poll that sleeps until there is a completion.
func (c *CQ) Wait(ctx context.Context, room []Completion) ([]Completion, error) {
	for ctx.Err() == nil {
		if count := C.verbs_go_wait(c.cq, roomIn(room), C.int(len(room)), sliceMilliseconds); count != 0 {
			return taken("waiting for a completion", room, count)
		}
	}
	return nil, context.Cause(ctx)
}

// Answer polls for a completion of each of one or two queues. If their IDs are below bound, it posts the first of
// works before it returns them, so that no Go code runs between the two. It gives up after tries empty polls.
func (q *QP) Answer(works []Work, after []*CQ, room []Completion, tries int, bound uint64) ([]Completion, error) {
	var first *C.struct_ibv_cq
	if len(after) > 1 {
		first = after[0].cq
	}
	return taken("ibv_poll_cq or ibv_post_send", room, C.verbs_go_answer(q.sender, worksIn(works), first,
		after[len(after)-1].cq, roomIn(room), C.int(tries), C.uint64_t(bound)))
}

func taken(function string, room []Completion, count C.int) ([]Completion, error) {
	if count < 0 {
		return nil, status(function, count)
	}
	for i := range room[:count] {
		if code := room[i].status; code != C.IBV_WC_SUCCESS {
			return nil, fmt.Errorf("a transfer completed with status %d, %s", code, C.GoString(C.go_ibv_wc_status_str(code)))
		}
	}
	return room[:count], nil
}
