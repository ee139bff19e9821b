package scenario

import (
	"encoding/binary"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// Both sides lay out their memory alike: transfer i has a region of its own, followed by a guard.
// A datagram's receive buffer is the exception, since datagrams may come in any order.
const (
	guardSize    = 8
	datagramSlot = dapl.GRHSize + MaxDatagram
	// operand has bits in both halves of the word.
	operand = 0x8123_4567_89ab_cdef
)

func (e *end) offset(i int) (offset int) {
	for _, t := range e.Transfers[:i] {
		offset += (pick(e.UD, datagramSlot, t.Bytes) + guardSize + wordSize - 1) &^ (wordSize - 1)
	}
	return offset
}

func (e *end) region(i int) []byte { return e.memory.Bytes()[e.offset(i):][:e.Transfers[i].Bytes] }

func (e *end) payload(i int) []byte { return fixture.Pattern(e.cookie(i), e.Transfers[i].Bytes) }

// cookie is also the seed of the transfer's data. Its low bits are the transfer's index.
func (e *end) cookie(i int) uint64 { return 0xc00c<<48 | uint64(e.id)<<32 | uint64(i) }

func indexOf(cookie uint64) int { return int(uint32(cookie)) }

func (e *end) initiates(t Transfer) bool { return t.FromServer == e.serves }

// sources reports whether this side holds the data before the transfer.
func (e *end) sources(t Transfer) bool { return e.initiates(t) != (t.Op == Read || t.Op.atomic()) }

func (e *end) segments(i int) []dapl.Segment {
	t, segments := e.Transfers[i], []dapl.Segment{}
	for n := range t.Segments {
		from, to := n*t.Bytes/t.Segments, (n+1)*t.Bytes/t.Segments
		segments = append(segments, e.memory.Segment(e.offset(i)+from, to-from))
	}
	return segments
}

func (e *end) prepareMemory() {
	size := e.offset(len(e.Transfers)) + guardSize
	e.memory = made(e.p.adapter.IA.AllocLMR(e.p.adapter.PZ, size, e.p.adapter.AllPrivileges()))(e)
	e.own.Memory = e.memory.Remote(0, size)
	copy(e.memory.Bytes(), slices.Repeat([]byte{fixture.Blank}, size))
	for i, t := range e.Transfers {
		if e.sources(t) {
			copy(e.region(i), e.payload(i))
		}
		if e.initiates(t) || !t.Op.consumesReceive() {
			continue
		}
		var into []dapl.Segment
		if e.UD {
			into = []dapl.Segment{e.memory.Segment(e.offset(i), datagramSlot)}
		} else if t.Op == Send {
			into = e.segments(i)
		}
		e.must(e.ep.PostRecv(e.cookie(i), dapl.CompletionDefault, into...))
		e.unreceived = append(e.unreceived, e.cookie(i))
	}
}

func (e *end) transfer() {
	for i, t := range e.Transfers {
		if !e.initiates(t) {
			continue
		}
		err := e.post(i)
		if err != nil && (e.Hasty || e.p.mayBreak) {
			break // The connection may have ended already.
		}
		e.must(err)
		e.unsent = append(e.unsent, e.cookie(i))
	}
	if e.Hasty && !e.UD {
		e.disconnect()
	} else {
		e.collectSends(false)
	}
}

func (e *end) post(i int) error {
	const flags = dapl.CompletionDefault
	t, cookie, local := e.Transfers[i], e.cookie(i), e.segments(i)
	remote := e.peer.Memory.Slice(e.offset(i), t.Bytes)
	switch {
	case e.UD:
		return e.ep.PostSendUD(cookie, flags, e.established.RemoteAH, local...)
	case t.Op == Send:
		return e.ep.PostSend(cookie, flags, local...)
	case t.Op == Write:
		return e.ep.PostRDMAWrite(cookie, flags, remote, local...)
	case t.Op == Read:
		return e.ep.PostRDMARead(cookie, flags, remote, local...)
	case t.Op == Immediate:
		return e.ep.PostRDMAWriteImmed(cookie, flags, remote, ^uint32(i), local...)
	case t.Op == FetchAdd:
		return e.ep.PostFetchAndAdd(cookie, flags, remote, operand, local[0])
	}
	return e.ep.PostCmpAndSwap(cookie, flags, remote, binary.NativeEndian.Uint64(e.payload(i)), operand, local[0])
}

// complete awaits the completion of the first of pending, and takes that off.
func (e *end) complete(evd *dapl.EVD, pending *[]uint64, awaited string, mayFail bool) (dapl.Event, bool) {
	event := e.expect(evd, awaited, dapl.EventCompletion, dapl.EventIBCompletion)
	if event.DTO.Cookie != (*pending)[0] {
		problem := pick(slices.Contains(*pending, event.DTO.Cookie), "out of order", "for a cookie that is not outstanding")
		e.p.Fatalf(e.what("a "+awaited+" "+problem), "session %d: %v, where %#x was due", e.id+1, event, (*pending)[0])
	}
	*pending = (*pending)[1:]
	succeeded := event.DTO.Status == dapl.StatusSuccess
	if !succeeded && !mayFail {
		e.p.Fatalf(e.what("a "+awaited+" with "+event.DTO.Status.String()), "session %d: %v", e.id+1, event)
	}
	return event, succeeded
}

func (e *end) collectSends(ending bool) {
	for len(e.unsent) > 0 {
		event, succeeded := e.complete(e.posted, &e.unsent, "request completion", ending || e.p.mayBreak)
		i := indexOf(event.DTO.Cookie)
		switch {
		case !succeeded:
			e.own.Broken = true
		case e.own.Broken && !e.UD:
			e.p.Fatalf(e.what("a transfer succeeded after one that failed"), "session %d: %v", e.id+1, event)
		default:
			e.own.Done++
			e.holds(i, e.payload(i))
		}
	}
}

func (e *end) collectReceive(ending bool) {
	event, succeeded := e.complete(e.received, &e.unreceived, "receive completion", ending)
	if i := indexOf(event.DTO.Cookie); succeeded {
		fixture.Same(e.p.T, e.what("the length of a receive"), e.Transfers[i].Bytes, int(event.DTO.Length))
		e.holds(i, e.payload(i))
		if e.Transfers[i].Op == Immediate {
			fixture.Same(e.p.T, e.what("the immediate data"), ^uint32(i), event.Extension.Immediate)
		}
	}
}

// holds checks a transfer's region, and the guard behind it.
func (e *end) holds(i int, want []byte) {
	want = append(want, slices.Repeat([]byte{fixture.Blank}, guardSize)...)
	got := e.memory.Bytes()[e.offset(i):][:len(want)]
	fixture.SameBytes(e.p.T, e.what("the data of a "+string(e.Transfers[i].Op)), want, got)
}

// verify checks what the peer's successful transfers did on this side.
func (e *end) verify() {
	if e.UD {
		e.verifyDatagrams()
		return
	}
	done := pick(e.disconnected, 0, e.peer.Done)
	for i, t := range e.Transfers {
		if e.initiates(t) || done == 0 {
			continue
		}
		done--
		switch want := e.payload(i); {
		case t.Op.consumesReceive():
			e.collectReceive(false)
		case t.Op == FetchAdd:
			e.holds(i, binary.NativeEndian.AppendUint64(nil, binary.NativeEndian.Uint64(want)+operand))
		case t.Op == CmpSwap:
			e.holds(i, binary.NativeEndian.AppendUint64(nil, operand))
		default:
			e.holds(i, want)
		}
	}
}

// verifyDatagrams demands that each datagram which came is one that was sent. Only on the software
// fabric, with no fault on data, must each come exactly once.
func (e *end) verifyDatagrams() {
	var sent [][]byte
	for i, t := range e.Transfers {
		if !e.initiates(t) {
			sent = append(sent, e.payload(i))
		}
	}
	exact := e.p.Provider.Software && !e.p.mayLose
	for len(e.unreceived) > 0 {
		var event dapl.Event
		if exact {
			event = e.next(e.received, "datagram")
		} else if !made(e.received.Poll(&event))(e) || event.DTO.Status != dapl.StatusSuccess && e.own.Broken {
			return
		}
		if event.DTO.Cookie != e.unreceived[0] || event.DTO.Status != dapl.StatusSuccess || event.DTO.Length > datagramSlot {
			e.p.Fatalf(e.what("a wrong receive completion"), "session %d: %v", e.id+1, event)
		}
		e.unreceived = e.unreceived[1:]
		got := e.memory.Bytes()[e.offset(indexOf(event.DTO.Cookie)):][dapl.GRHSize:max(event.DTO.Length, dapl.GRHSize)]
		at := slices.IndexFunc(sent, func(payload []byte) bool { return slices.Equal(payload, got) })
		if at < 0 {
			e.p.Fatalf(e.what("a datagram that was not sent"), "session %d: % x", e.id+1, got)
		}
		if exact {
			sent = slices.Delete(sent, at, at+1)
		}
	}
}
