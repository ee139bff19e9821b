package measure

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// ErrCorrupt means that data did not arrive as it was sent.
var ErrCorrupt = errors.New("data corruption")

// scramble spreads a small number over 64 bits, by the golden ratio.
func scramble(n uint64) uint64 { return (n + 1) * 0x9e3779b97f4a7c15 }

// pattern is the content of one transfer. No two in a run share it.
func pattern(from ucm.Role, l *lane, n uint64) link.Pattern {
	return link.Pattern(scramble(cookie(2*l.index+int(from), n)))
}

// readable is what the nth read of a lane finds in the memory of its owner.
func (p *path) readable(owner ucm.Role, l *lane, n uint64) link.Pattern {
	return pattern(owner, l, n%p.targetSlots)
}

// expose fills the memory that the peer will read.
func (p *path) expose() {
	for i := range p.lanes {
		for n := range p.targetSlots {
			p.readable(p.role, &p.lanes[i], n).Fill(p.target.bytes[p.targetAt(&p.lanes[i], n):][:p.round.size])
		}
	}
}

func (p *path) localBytes(l *lane, n uint64) []byte {
	return p.local.bytes[p.localAt(l, n):][:p.round.size]
}

// prime fills the slot of a transfer that is about to be posted: with its data, or with what it must replace.
func (p *path) prime(l *lane, n uint64) {
	switch slot := p.localBytes(l, n); p.operation {
	case dapl.OpRDMARead:
		p.readable(p.role.Other(), l, n).Spoil(slot)
	case dapl.OpFetchAdd, dapl.OpCmpSwap:
		binary.NativeEndian.PutUint64(slot, ^n)
	default:
		pattern(p.role, l, n).Fill(slot)
	}
}

// checkFetched checks what a lane's next count reads or atomics brought back.
func (p *path) checkFetched(l *lane, count uint64) (err error) {
	for n := l.completed; n < l.completed+count; n++ {
		switch slot := p.localBytes(l, n); p.operation {
		case dapl.OpRDMARead:
			err = p.readable(p.role.Other(), l, n).Verify(slot)
		case dapl.OpFetchAdd, dapl.OpCmpSwap:
			err = link.Expect("the fetched word", binary.NativeEndian.Uint64(slot), n)
		}
		if err != nil {
			return corrupt(l, n, err)
		}
	}
	return nil
}

// checkDelivered checks the next write that a lane got, or the send that is at an offset.
func (p *path) checkDelivered(l *lane, at int) error {
	n := l.received
	if p.announces {
		at = p.targetAt(l, n)
	}
	payload := p.target.bytes[at+p.header:][:p.round.size]
	if p.unordered {
		n = p.identify(l, payload)
	}
	if err := pattern(p.role.Other(), l, n).Verify(payload); err != nil {
		return corrupt(l, n, err)
	}
	return nil
}

// identify finds which of the messages that are still to come a payload begins like, and ticks it off. If there
// is none it returns the oldest, which the payload then fails to be.
func (p *path) identify(l *lane, payload []byte) uint64 {
	var word [wordSize]byte
	start, limit := word[:min(len(payload), wordSize)], l.arrived.next+uint64(len(l.arrived.early))
	for n := l.arrived.next; n < limit; n++ {
		if pattern(p.role.Other(), l, n).Fill(start); bytes.HasPrefix(payload, start) && l.arrived.mark(n, limit) {
			return n
		}
	}
	return l.arrived.next
}

// checkWhole finds a short message that was taken for a later one: at the end of a round, none may be missing.
func (p *path) checkWhole() error {
	for i := 0; i < len(p.lanes) && p.plan.Verify && p.unordered; i++ {
		if l := &p.lanes[i]; l.arrived.next != l.received {
			return corrupt(l, l.arrived.next, errors.New("something else arrived in its place"))
		}
	}
	return nil
}

func corrupt(l *lane, n uint64, cause error) error {
	return fmt.Errorf("%w in transfer %d of endpoint %d: %w", ErrCorrupt, n, l.index, cause)
}
