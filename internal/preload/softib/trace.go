package softib

// #include "c/control.h"
import "C"

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unsafe"

	"github.com/daplharness/dtestx/internal/preload/fault"
)

// MaxTrace is how many datagrams a trace keeps: the first ones.
const MaxTrace = C.SIB_MAX_TRACE_RECORDS

// Loss says why a datagram went nowhere, when no fault dropped it.
type Loss string

// The causes of loss.
const (
	// NoRoute means that no process has the destination LID and QP.
	NoRoute Loss = "no route"
	// Outage means a port that is down, or a partition.
	Outage Loss = "outage"
	// NoReceive means that the receiver had no receive posted. The receiver records it, so the
	// datagram appears twice: as sent, and as lost.
	NoReceive Loss = "no receive posted"
)

var losses = map[C.uint8_t]Loss{
	C.SIB_LOST_NO_ROUTE: NoRoute, C.SIB_LOST_OUTAGE: Outage, C.SIB_LOST_NO_RECEIVE: NoReceive,
}

// Datagram is one ucm connection message, as it was posted.
type Datagram struct {
	// Time counts from the first datagram.
	Time time.Duration
	// From and To are ranks. To is -1 if nobody has the destination address.
	From, To           int
	SourceLID, DestLID uint16
	SourceQPN, DestQPN uint32
	// Data is the message, without a GRH.
	Data []byte
	// Fault is the fault that acted on it, or nil.
	Fault *fault.Wire
	// Lost is empty unless the fabric lost it for another cause.
	Lost Loss
}

// Trace returns the connection messages so far, in order. It is empty without Options.Trace.
func (f *Fabric) Trace() (trace []Datagram, err error) {
	err = f.with(func(c *control) error {
		records, err := readRecords(filepath.Join(f.dir, C.SIB_TRACE_FILE))
		for _, record := range records {
			datagram := Datagram{
				Time: time.Duration(record.time - records[0].time), From: int(record.from), To: int(record.to),
				SourceLID: uint16(record.source_lid), DestLID: uint16(record.dest_lid),
				SourceQPN: uint32(record.source_qpn), DestQPN: uint32(record.dest_qpn),
				Data: C.GoBytes(unsafe.Pointer(&record.data), C.int(min(record.length, C.SIB_MAX_CM_BYTES))),
				Lost: losses[record.loss],
			}
			if wire, ok := c.fault(int(record.fault)); ok {
				datagram.Fault = &wire
			}
			trace = append(trace, datagram)
		}
		return err
	})
	return trace, err
}

func readRecords(path string) ([]C.struct_sib_trace_record, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	const size = C.sizeof_struct_sib_trace_record
	records := make([]C.struct_sib_trace_record, len(data)/size)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(records))), len(records)*size), data)
	slices.SortStableFunc(records, func(a, b C.struct_sib_trace_record) int { return cmp.Compare(a.time, b.time) })
	return records, nil
}
