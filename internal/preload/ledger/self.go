package ledger

/*
#cgo CFLAGS: -D_GNU_SOURCE
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include "c/record.h"

static struct control *find_control(void) { return dlsym(RTLD_DEFAULT, LEDGER_CONTROL_SYMBOL); }
static void take_snapshot(struct control *c, struct totals *t, struct attributes *a) { c->snapshot(t, a); }
static void copy_record(struct control *c, struct record *r) { c->copy(r); }
static void finish(struct control *c) { c->finish(); }
*/
import "C"

import (
	"errors"
	"sync"

	"github.com/daplharness/dtestx/harness"
)

// ErrNotLoaded is the answer of a process that runs without the ledger.
var ErrNotLoaded = errors.New("the ledger is not loaded in this process")

var control = sync.OnceValues(func() (*C.struct_control, error) {
	c := C.find_control()
	if c == nil {
		return nil, ErrNotLoaded
	}
	if c.version != C.LEDGER_VERSION || c.size != C.sizeof_struct_record {
		return nil, errors.New("the ledger in LD_PRELOAD belongs to another version of dtestx")
	}
	return c, nil
})

// Snapshot returns what this process holds now. It is a harness.Snapshotter.
func Snapshot() (harness.Snapshot, error) {
	c, err := control()
	if err != nil {
		return harness.Snapshot{}, err
	}
	var totals C.struct_totals
	var attributes C.struct_attributes
	C.take_snapshot(c, &totals, &attributes)
	return harness.Snapshot{
		Counts: countsOf(&totals), DeferredAHs: int64(totals.deferred_ahs), Misuses: int64(totals.misuses),
		Device: deviceOf(&attributes), Requested: requestedOf(&attributes),
	}, nil
}

// LatestDatagramQP returns the number of the queue pair that the latest datagram endpoint got. It is zero if
// there was none, or without the ledger.
func LatestDatagramQP() uint32 { return uint32(latestAttributes().datagram_qpn) }

// Segment is an ibv_sge.
type Segment struct {
	Address     uint64
	Length, Key uint32
}

// LatestReceive returns the first two segments of the latest receive that had so many, on a connected queue pair.
func LatestReceive() (list [2]Segment) {
	for i, sge := range latestAttributes().receive {
		list[i] = Segment{uint64(sge.addr), uint32(sge.length), uint32(sge.lkey)}
	}
	return list
}

// CMRequests is what a provider's connection manager last asked for, beyond harness.Requested.
type CMRequests struct {
	// SendCQ and RecvCQ are the lengths of the completion queues of the latest UD queue pair.
	SendCQ, RecvCQ int
	// AddressTimeout and RouteTimeout, in milliseconds, and TOS went to librdmacm, as did the rest.
	AddressTimeout, RouteTimeout, TOS, Backlog int
	// ConnectFlowControl and AcceptFlowControl say that this side has end-to-end flow control.
	ConnectFlowControl, AcceptFlowControl bool
	// PathBits holds the source path bits of the latest connection and address handle.
	PathBits [2]int
	// RejectStart is the first bytes of a reject's private data.
	RejectStart [4]byte
}

// RequestedByCM returns them. They are zero without the ledger.
func RequestedByCM() CMRequests {
	a := latestAttributes()
	requests := CMRequests{
		SendCQ: int(a.ud_send_cqe), RecvCQ: int(a.ud_recv_cqe), TOS: int(a.tos), Backlog: int(a.backlog),
		AddressTimeout: int(a.address_timeout), RouteTimeout: int(a.route_timeout),
		PathBits:           [2]int{int(a.rc.attr.ah_attr.src_path_bits), int(a.ah.src_path_bits)},
		ConnectFlowControl: a.flow_control[0] != 0, AcceptFlowControl: a.flow_control[1] != 0,
	}
	for i, b := range a.reject_start {
		requests.RejectStart[i] = byte(b)
	}
	return requests
}

func latestAttributes() (attributes C.struct_attributes) {
	var totals C.struct_totals
	if c, err := control(); err == nil {
		C.take_snapshot(c, &totals, &attributes)
	}
	return attributes
}

// Current returns this process's record as it stands. It costs more than Snapshot, and has the sites.
func Current() (Record, error) {
	c, err := control()
	if err != nil {
		return Record{}, err
	}
	m := newImage()
	m.brief = true
	C.copy_record(c, m.c)
	return m.decode(), nil
}

// Finish declares that this process is ending of its own accord, so that an IA that it left open
// is a finding. C programs say so by calling exit. Without the ledger it does nothing.
func Finish() {
	if c, err := control(); err == nil {
		C.finish(c)
	}
}
