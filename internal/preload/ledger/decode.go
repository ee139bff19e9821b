package ledger

// #include "c/record.h"
import "C"

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/debuginfo"
)

// image is a copy of a record. Nothing in it is trusted: every length and index is checked.
type image struct {
	c *C.struct_record
	// brief leaves out files and lines, which take a while to read.
	brief bool
}

func newImage() image { return image{c: new(C.struct_record)} }

func (m image) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(m.c)), C.sizeof_struct_record)
}

func used[T any](list []T, n C.uint32_t) []T { return list[:min(uint64(n), uint64(len(list)))] }

// text decodes a C string, and makes it safe to print.
func text(chars []C.char) string {
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&chars[0])), len(chars))
	raw, _, _ = bytes.Cut(raw, []byte{0})
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, string(raw))
}

func nameList(names *C.struct_names) (list []string) {
	for i := range used(names.list[:], names.used) {
		list = append(list, text(names.list[i][:]))
	}
	return list
}

func countsOf(totals *C.struct_totals) map[harness.Resource]harness.Count {
	counts := map[harness.Resource]harness.Count{}
	for i, resource := range harness.Resources() {
		if c := totals.counts[i]; c.made != 0 {
			counts[resource] = harness.Count{
				Made: int64(c.made), Freed: int64(c.freed), Peak: int64(c.peak), Live: int64(c.live),
			}
		}
	}
	return counts
}

func (m image) decode() Record {
	c := m.c
	record := Record{
		Host: text(c.host[:]), PID: int(c.pid), Program: text(c.program[:]), Ending: Cut,
		Incomplete: c.incomplete != 0 || c.misuses.dropped != 0,
		Providers:  nameList(&c.providers), Devices: nameList(&c.devices),
		IAsOpened: int64(c.ias_opened), IAsOpen: int64(c.ias_open),
		Shortage: syscall.Errno(c.shortage),
		Counts:   countsOf(&c.totals), DeferredAHs: int64(c.totals.deferred_ahs),
		Misuses: m.incidents(&c.misuses), Troubles: m.incidents(&c.troubles),
		Owners: map[harness.Resource]int64{
			harness.PD: int64(c.owners[C.KIND_PD]), harness.MR: int64(c.owners[C.KIND_MR]),
			harness.CQ: int64(c.owners[C.KIND_CQ]), harness.SRQ: int64(c.owners[C.KIND_SRQ]),
			harness.QP: int64(c.owners[C.KIND_QP]),
		},
	}
	switch {
	case c.crash_signal != 0:
		record.Ending = Crashed
		record.Crash = &Crash{
			Signal: unix.SignalName(syscall.Signal(c.crash_signal)), Address: uint64(c.crash_address), Stack: m.stack(&c.crash),
		}
	case c.exited != 0:
		record.Ending = Exited
	}
	m.addAlarms(&record)
	for i := range used(c.modules[:], c.modules_used) {
		if path := text(c.modules[i].path[:]); c.modules[i].role == C.ROLE_PROVIDER {
			record.Libraries = append(record.Libraries, path)
		} else if strings.HasPrefix(filepath.Base(path), "libdat2.so") {
			record.DATLibrary = path
		}
	}
	for i, site := range used(c.sites[:], c.sites_used) {
		if site.size > 0 && !slices.Contains(record.Blocks, int64(site.size)) {
			record.Blocks = append(record.Blocks, int64(site.size))
		}
		if i > 0 && site.live > 0 {
			record.Held = append(record.Held, Holding{
				Resource: nameAt(harness.Resources(), int(site.kind)), Count: int64(site.live), Bytes: int64(site.live_bytes),
				Made: *m.site(C.uint16_t(i)), Calls: int64(c.allocating_calls[int(site.activity)%len(c.allocating_calls)]),
			})
		}
	}
	for _, f := range used(c.faults[:], c.faults_used) {
		if f.action != C.ACTION_FAIL {
			continue
		}
		count := faultCountOf(f)
		count.At = m.site(f.at)
		record.Faults = append(record.Faults, count)
	}
	return record
}

// site returns nil for site 0, which stands for none.
func (m image) site(index C.uint16_t) *Site {
	if index == 0 {
		return nil
	}
	site := m.c.sites[int(index)%len(m.c.sites)]
	return &Site{During: nameAt(activityNames, int(site.activity)), Frame: m.frame(site.frame)}
}

func (m image) frame(c C.struct_frame) Frame {
	frame := Frame{Offset: uint64(c.offset)}
	if c.module == 0 || c.module >= C.MAX_MODULES {
		return frame
	}
	module := &m.c.modules[c.module]
	frame.Library, frame.Provider = text(module.path[:]), module.role == C.ROLE_PROVIDER
	buildID := C.GoBytes(unsafe.Pointer(&module.build_id), C.int(min(module.build_id_size, C.BUILD_ID_SIZE)))
	library := debuginfo.Of(frame.Library, hex.EncodeToString(buildID))
	if m.brief {
		frame.Function = library.Function(frame.Offset)
		return frame
	}
	frame.Place = library.At(frame.Offset)
	// Only in a header is a function of its own sure to be a wrapper, in a build with frame pointers.
	if c.outer != 0 && frame.From == nil && strings.HasSuffix(frame.File, ".h") {
		frame.From = new(library.At(uint64(c.outer)))
	}
	return frame
}

func (m image) stack(c *C.struct_stack) Stack {
	stack := Stack{Thread: int(c.thread), During: nameAt(activityNames, int(c.activity))}
	for _, frame := range used(c.frames[:], c.depth) {
		stack.Frames = append(stack.Frames, m.frame(frame))
	}
	return stack
}

func (m image) incidents(c *C.struct_incidents) (list []Incident) {
	for _, raw := range used(c.list[:], c.used) {
		incident := Incident{
			Type: nameAt(incidentTypes, int(raw.what)), Count: int64(raw.count), Call: nameAt(targetNames, int(raw.call)),
			Made: m.site(raw.made), Freed: m.site(raw.freed), Handle: uint64(raw.handle),
			Detail: int64(raw.detail), Size: uint64(raw.size), Memlock: int64(raw.memlock),
		}
		if at := m.site(raw.at); at != nil {
			incident.At = *at
		}
		switch incident.Type {
		case FailedCall, InjectedFailure:
			incident.Code = errnoName(syscall.Errno(raw.code))
		case ErrorCompletion:
			incident.Code = nameAt(completionNames, int(raw.code))
		case AsyncEvent:
			incident.Code = nameAt(asyncEventNames, int(raw.code))
		case CMEvent:
			incident.Code = nameAt(cmEventNames, int(raw.code))
		default:
			incident.Resource = nameAt(harness.Resources(), int(raw.kind))
		}
		list = append(list, incident)
	}
	return list
}

func errnoName(errno syscall.Errno) string {
	if name := unix.ErrnoName(errno); name != "" {
		return name
	}
	return fmt.Sprintf("errno %d", int(errno))
}
