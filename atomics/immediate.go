package atomics

import (
	"cmp"
	"context"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// Each role's immediate data. Between them, two links set and clear each of the 32 bits.
var (
	immediates      = [2]uint32{ucm.Server: 0xF1E2_D3C4, ucm.Client: ^uint32(0xF1E2_D3C4)}
	immediatesWithC = [2]uint32{ucm.Server: 0x1111, ucm.Client: 0x7777}
)

func payload(writer ucm.Role) link.Pattern { return link.Pattern(writer) + 1 }

func (s *side) writeImmediate(ctx context.Context) error {
	values := immediates
	if s.WithC() {
		// The C tool prints what it got as a string. The rest of the buffer is NULs.
		values = immediatesWithC
		copy(s.source()[:s.size-1], s.Role.String()+" data")
	} else {
		payload(s.Role).Fill(s.source())
	}
	source := s.data.Segment(s.size+guardSize, s.size)
	if err := s.ep.PostRDMAWriteImmed(cookieWrite, dapl.CompletionDefault, s.remote, values[s.Role], source); err != nil {
		return err
	}
	_, err := s.completeWrite(ctx, s.queues.Requests, cookieWrite, dapl.ExtRDMAWriteImmed, "the write's completion")
	if err != nil {
		return err
	}
	event, err := s.completeWrite(ctx, s.queues.Receives, cookieImmediate, dapl.ExtRDMAWriteImmedData, "the peer's write")
	if err != nil {
		return err
	}
	s.Detailf("received immediate data %#x", event.Extension.Immediate)
	return cmp.Or(link.Expect("the immediate data", event.Extension.Immediate, values[s.Role.Other()]), s.checkTarget())
}

func (s *side) completeWrite(ctx context.Context, evd *dapl.EVD, cookie uint64,
	kind dapl.ExtensionType, awaited string) (dapl.Event, error) {
	event, err := s.completeExtended(ctx, evd, cookie, kind, awaited)
	return event, cmp.Or(err, link.Expect("the length of "+awaited, int(event.DTO.Length), s.size))
}

// completeExtended is complete for an operation of the InfiniBand extensions.
func (s *side) completeExtended(ctx context.Context, evd *dapl.EVD, cookie uint64,
	kind dapl.ExtensionType, awaited string) (dapl.Event, error) {
	event, err := s.complete(ctx, evd, cookie, awaited)
	return event, cmp.Or(err,
		link.Expect("the event of "+awaited, event.Number, dapl.EventIBCompletion),
		link.Expect("the type of "+awaited, event.Extension.Type, kind))
}
