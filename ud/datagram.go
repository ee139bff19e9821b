package ud

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// sendWindow is the most datagrams that are posted and not yet complete.
const sendWindow = 64

// The buffer is cut into slots of Bytes: one for each datagram that is due, one for strays, and one
// for each send of a window.
func (o Options) straySlot() int     { return o.Endpoints }
func (o Options) sendSlot(n int) int { return o.Endpoints + 1 + n%sendWindow }
func (o Options) slots() int         { return o.Endpoints + 1 + min(o.Endpoints, sendWindow) }

func (s *side) segment(slot, length int) dapl.Segment { return s.buffers.Segment(slot*s.Bytes, length) }
func (s *side) slot(slot int) []byte                  { return s.buffers.Bytes()[slot*s.Bytes:][:s.Bytes] }

// label begins each datagram between two links. A pattern of its own fills the rest.
type label struct{ Sender, Number, From, To uint32 }

const labelSize = 16

func (o Options) label(sender ucm.Role, n uint32) label {
	path := o.path(sender, n)
	return label{uint32(sender), n, path.from, path.to}
}

func (l label) pattern() link.Pattern { return link.Pattern(l.Sender)<<32 | link.Pattern(l.Number) }

func (l label) String() string {
	return fmt.Sprintf("datagram %d from the %v's endpoint %d to endpoint %d", l.Number, ucm.Role(l.Sender), l.From, l.To)
}

func (s *side) payloadSize() int {
	if s.WithC() {
		return link.DescriptorSize
	}
	return s.Bytes - dapl.GRHSize
}

func (s *side) transfer(ctx context.Context) error {
	s.Step("send datagrams")
	for first := 0; first < s.Endpoints; first += sendWindow {
		if err := s.send(ctx, first, min(first+sendWindow, s.Endpoints)); err != nil {
			return err
		}
	}
	s.Step("receive datagrams")
	filled, seen := make([]bool, s.Endpoints), make([]bool, s.Endpoints)
	for range s.Endpoints {
		if err := s.receive(ctx, filled, seen); err != nil {
			return err
		}
	}
	if err := s.Sync(ctx, "datagrams received", 0); err != nil {
		return err
	}
	if err := link.Quiet(s.queues.Receives, s.queues.Requests); err != nil {
		return err
	}
	s.Resultf("Sent %d and received %[1]d datagrams of %d bytes", s.Endpoints, s.payloadSize())
	if s.WithC() {
		return nil // The C tool may have gone, and its connections with it.
	}
	if err := link.Quiet(s.Events); err != nil {
		return err
	}
	return s.Sync(ctx, "queues checked", 0)
}

// send posts a window of datagrams, and waits for their completions.
func (s *side) send(ctx context.Context, first, end int) error {
	posted := map[uint64]dapl.Handle{}
	for n := first; n < end; n++ {
		label := s.label(s.Role, uint32(n))
		ep := s.endpoints[label.From]
		to, found := s.table.Lookup(ep, label.To)
		if !found {
			return fmt.Errorf("no address handle for %v", label)
		}
		if err := s.compose(s.slot(s.sendSlot(n))[:s.payloadSize()], label); err != nil {
			return err
		}
		datagram := s.segment(s.sendSlot(n), s.payloadSize())
		if err := ep.PostSendUD(uint64(n), dapl.CompletionDefault, to, datagram); err != nil {
			return err
		}
		posted[uint64(n)] = ep.Handle()
	}
	for len(posted) > 0 {
		event, err := s.AwaitCompletion(ctx, s.queues.Requests, "a datagram to be sent")
		if err != nil {
			return err
		}
		if ep, found := posted[event.DTO.Cookie]; !found || ep != event.DTO.EP {
			return errors.New("a send completion has a cookie that its endpoint has not posted")
		}
		delete(posted, event.DTO.Cookie)
	}
	return nil
}

func (s *side) compose(payload []byte, label label) error {
	if s.WithC() {
		link.PutDescriptor(payload, s.buffers.Remote(s.straySlot()*s.Bytes, s.Bytes))
		return nil
	}
	label.pattern().Fill(payload[labelSize:])
	_, err := binary.Encode(payload, binary.BigEndian, label)
	return err
}

// receive checks the next datagram. filled marks the slots that have one, and seen the numbers.
func (s *side) receive(ctx context.Context, filled, seen []bool) error {
	event, err := s.AwaitCompletion(ctx, s.queues.Receives, "a datagram")
	if err != nil {
		return err
	}
	slot := event.DTO.Cookie
	switch {
	case slot == uint64(s.straySlot()):
		return errors.New("an endpoint received more datagrams than were sent to it")
	case slot > uint64(s.straySlot()) || filled[slot]:
		return errors.New("a receive completion has a cookie that is not posted")
	}
	filled[slot] = true
	reached := s.path(s.Role.Other(), uint32(slot)).to
	if event.DTO.EP != s.endpoints[reached].Handle() {
		return errors.New("a receive completion names another endpoint than the one it was posted on")
	}
	if err := link.Expect("the length of a datagram", int(event.DTO.Length), dapl.GRHSize+s.payloadSize()); err != nil {
		return err
	}
	payload := s.slot(int(slot))[dapl.GRHSize:event.DTO.Length]
	if !s.WithC() {
		return s.verify(payload, s.Role.Other(), reached, seen)
	}
	if buffer := link.Descriptor(payload); buffer.Address == 0 || buffer.Length < MinBytes {
		return fmt.Errorf("a datagram describes no buffer: % x", payload)
	}
	return nil
}

// verify checks every byte of a payload that came to the endpoint reached.
func (o Options) verify(payload []byte, sender ucm.Role, reached uint32, seen []bool) error {
	var got label
	if _, err := binary.Decode(payload, binary.BigEndian, &got); err != nil {
		return err
	}
	switch {
	case got.Number >= uint32(o.Endpoints) || got != o.label(sender, got.Number):
		return fmt.Errorf("endpoint %d received a datagram that the peer did not send: it begins % x",
			reached, payload[:labelSize])
	case got.To != reached:
		return fmt.Errorf("%v reached endpoint %d", got, reached)
	case seen[got.Number]:
		return fmt.Errorf("%v came twice", got)
	}
	seen[got.Number] = true
	if err := got.pattern().Verify(payload[labelSize:]); err != nil {
		return fmt.Errorf("%v is corrupt: %w", got, err)
	}
	return nil
}
