package book

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
)

// extensionTypes holds the operations that complete as DAT_IB_DTO_EVENT.
var extensionTypes = map[dapl.Operation]dapl.ExtensionType{
	dapl.OpRDMAWriteImmed: dapl.ExtRDMAWriteImmed, dapl.OpRecvImmed: dapl.ExtRDMAWriteImmedData,
	dapl.OpFetchAdd: dapl.ExtFetchAndAdd, dapl.OpCmpSwap: dapl.ExtCmpAndSwap,
	dapl.OpSendUD: dapl.ExtUDSend, dapl.OpRecvUD: dapl.ExtUDRecv,
}

// arrivesAs holds the operations that complete a receive of the peer's.
var arrivesAs = map[dapl.Operation]dapl.Operation{
	dapl.OpSend: dapl.OpReceive, dapl.OpRDMAWriteImmed: dapl.OpRecvImmed, dapl.OpSendUD: dapl.OpRecvUD,
}

func hex(value uint64) string { return fmt.Sprintf("%#x", value) }

// Posting is told of a post to an endpoint or a shared queue, with the length of its segments.
func (b *Book) Posting(queue dapl.Handle, work dapl.Work, length uint64) func(succeeded bool) {
	defer b.lock()()
	p := &post{operation: work.Operation, cookie: work.Cookie, length: length, remoteLength: uint64(work.Remote.Length)}
	e := b.endpoints[queue]
	switch {
	case e == nil && b.pools[queue] != nil:
		return b.add(b.pools[queue], p, func() {})
	case e == nil:
		return nothing
	case work.Operation == dapl.OpReceive:
		return b.add(e.receives, p, func() {})
	}
	p.suppressed = work.Flags&dapl.CompletionSuppress != 0
	arrival, arrives := arrivesAs[work.Operation]
	if !arrives {
		return b.add(e.requests, p, func() {})
	}
	sent := message{Operation: arrival, Length: length, Immediate: work.Immediate}
	if arrival == dapl.OpRecvUD {
		sent.Length += dapl.GRHSize
	}
	b.sentMessages[sent]++
	return b.add(e.requests, p, func() { b.sentMessages[sent]-- })
}

// Binding is told of the bind of a window.
func (b *Book) Binding(ep, rmr dapl.Handle, cookie uint64, flags dapl.CompletionFlags) func(succeeded bool) {
	defer b.lock()()
	e := b.endpoints[ep]
	if e == nil {
		return nothing
	}
	p := &post{operation: dapl.OpBindMW, cookie: cookie, window: rmr, suppressed: flags&dapl.CompletionSuppress != 0}
	return b.add(e.requests, p, func() {})
}

// Signalling is told of a software event.
func (b *Book) Signalling(evd dapl.Handle, value uintptr) func(succeeded bool) {
	defer b.lock()()
	d := b.dispatchers[evd]
	if d == nil {
		return nothing
	}
	return b.add(&d.software, &post{cookie: uint64(value)}, func() {})
}

func (b *Book) checkSoftware(d *dispatcher, event *dapl.Event) {
	if p := d.software.find(uint64(event.Software), true); p != nil {
		b.complete(d, &d.software, p, "software event", true)
	} else {
		b.report(Breach{"software event: pointer", "one that is outstanding", hex(uint64(event.Software))})
	}
}

func (b *Book) checkBind(d *dispatcher, event *dapl.Event) {
	bind := event.RMRBind
	for _, streams := range d.streams {
		for _, s := range streams {
			if p := s.find(bind.Cookie, bind.Status == dapl.StatusSuccess); p != nil && p.window == bind.RMR {
				b.checkStatus("bind", p, bind.Status)
				b.complete(d, s, p, "bind", bind.Status == dapl.StatusSuccess)
				return
			}
		}
	}
	b.report(Breach{"bind: rmr_handle or user_cookie", "those of an outstanding bind", fmt.Sprintf("%+v", bind)})
}

func (b *Book) checkCompletion(d *dispatcher, event *dapl.Event) {
	s, p := b.postOf(d, event)
	if p == nil {
		return
	}
	dto, kind := event.DTO, "request"
	operation, succeeded := p.operation, dto.Status == dapl.StatusSuccess
	if operation == dapl.OpReceive {
		kind = "receive"
		if s.datagram {
			operation = dapl.OpRecvUD
		} else if succeeded && event.Number == dapl.EventIBCompletion {
			operation = dapl.OpRecvImmed
		}
	}
	b.checkStatus(kind, p, dto.Status)
	b.complete(d, s, p, kind, succeeded)
	if succeeded {
		b.checkSuccess(kind, p, operation, event)
	} else {
		b.checkFailure("failed "+kind, operation, event)
	}
}

// postOf finds what a completion belongs to. Its operation is no help, since the stock providers do not set it.
func (b *Book) postOf(d *dispatcher, event *dapl.Event) (found *stream, p *post) {
	dto := event.DTO
	streams := d.streams[dto.EP]
	if pool := b.pools[dto.EP]; pool != nil && len(streams) == 0 {
		b.report(Breach{"receive: ep_handle is the shared queue's", "the endpoint's", dto.EP.String()})
		streams = []*stream{pool}
	}
	if len(streams) == 0 {
		b.report(Breach{"completion: ep_handle", "an endpoint of this dispatcher", dto.EP.String()})
		return nil, nil
	}
	for _, s := range streams {
		if s.pool != nil {
			s = s.pool
		}
		other := s.find(dto.Cookie, dto.Status == dapl.StatusSuccess)
		if other == nil {
			continue
		}
		if p != nil { // Two queues have that cookie outstanding, so the guess may be wrong.
			found.unordered, s.unordered = true, true
		}
		if p == nil || other.fit(event) > p.fit(event) {
			found, p = s, other
		}
	}
	if p == nil {
		b.report(Breach{"completion: user_cookie", "that of an outstanding transfer", event.String()})
	}
	return found, p
}

// fit ranks the posts that a completion may belong to. Any length fits a receive, so an exact request wins.
func (p *post) fit(event *dapl.Event) (rank int) {
	_, extended := extensionTypes[p.operation]
	switch {
	case event.DTO.Status != dapl.StatusSuccess:
		if extended == (event.Number == dapl.EventIBCompletion) && !p.suppressed {
			rank = 2
		}
	case p.operation == dapl.OpReceive:
		rank = 2
	case p.suppressed || extended != (event.Number == dapl.EventIBCompletion):
	case extended && p.operation == event.DTO.Operation, !extended && p.length == uint64(event.DTO.Length):
		rank = 4
	}
	if !p.optional {
		rank++
	}
	return rank
}

func (b *Book) checkStatus(kind string, p *post, status dapl.Status) {
	switch {
	case status == dapl.StatusSuccess && p.suppressed:
		b.report(Breach{kind + ": a suppressed success", "no event", "cookie " + hex(p.cookie)})
	case status == dapl.StatusSuccess:
	case !defined(status):
		b.report(Breach{kind + ": status", "one that DAT defines", status.String()})
	case status != dapl.StatusFlushed:
		b.causes.Failure = true
	}
}

func (b *Book) checkSuccess(kind string, p *post, operation dapl.Operation, event *dapl.Event) {
	dto, length := event.DTO, uint64(event.DTO.Length)
	if extension, extended := extensionTypes[operation]; !extended {
		equal(b, kind, "event", dapl.EventCompletion, event.Number)
		same(b, "ordinary completion", "operation", operation, dto.Operation)
	} else if equal(b, kind, "event", dapl.EventIBCompletion, event.Number); event.Number == dapl.EventIBCompletion {
		equal(b, kind, "operation", operation, dto.Operation)
		equal(b, kind, "extension type", extension, event.Extension.Type)
		equal(b, kind, "extension status", dapl.ExtOpSuccess, event.Extension.Status)
	}
	switch operation {
	case dapl.OpRecvImmed:
		b.arrivedMessages[message{operation, length, event.Extension.Immediate}]++
	case dapl.OpReceive, dapl.OpRecvUD:
		same(b, kind, "transfered_length exceeds the buffer", min(length, p.length), length)
		b.arrivedMessages[message{Operation: operation, Length: length}]++
	case dapl.OpFetchAdd, dapl.OpCmpSwap:
		equal(b, "atomic operation", "transfered_length", 8, length)
	case dapl.OpRDMARead:
		if length != p.remoteLength { // Which of two lengths counts has a case of its own.
			same(b, kind, "transfered_length", p.length, length)
		}
	default:
		same(b, kind, "transfered_length", p.length, length)
	}
}

// checkFailure leaves out the length, which dat.h does not define after an error, and what describes a result.
func (b *Book) checkFailure(kind string, operation dapl.Operation, event *dapl.Event) {
	_, extended := extensionTypes[operation]
	switch {
	case !extended:
		equal(b, kind, "event", dapl.EventCompletion, event.Number)
	case operation != dapl.OpRecvUD: // It is posted with the ordinary call, so either number will do.
		equal(b, kind, "event", dapl.EventIBCompletion, event.Number)
	}
	if event.Number == dapl.EventCompletion {
		if operation == dapl.OpRecvUD {
			operation = dapl.OpReceive
		}
		same(b, "ordinary completion", "operation", operation, event.DTO.Operation)
		return
	}
	same(b, "failed extension", "operation", operation, event.DTO.Operation)
	if status := event.Extension.Status; status != dapl.ExtOpErr && uint32(status) == uint32(event.DTO.Status) {
		b.report(Breach{"failed extension: extension status is the completion's", dapl.ExtOpErr.String(), status.String()})
	} else {
		equal(b, "failed extension", "extension status", dapl.ExtOpErr, status)
	}
}
