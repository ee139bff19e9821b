package measure

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/dapl"
)

// A cookie holds a lane's index above the low bits of a transfer's number.
const (
	numberBits  = 48
	numberMask  = 1<<numberBits - 1
	controlLane = 1<<(64-numberBits) - 1
)

func cookie(lane int, n uint64) uint64 { return uint64(lane)<<numberBits | n&numberMask }

// spinsPerYield is how many empty polls, about 200 us of them, pass between offers of the core to
// others. A peer on the same core needs those, and more of them would hand it to bystanders in mid-run.
const spinsPerYield = 4096

// reapSize is the most request completions taken at once. Taking all would let the send queue run dry.
const reapSize = 16

// build makes a lane's next count transfers, and counts them as posted. count is at most batchSize.
func (p *path) build(l *lane, count uint64) []dapl.Work {
	works, size := p.works[:0], p.round.size
	for range count {
		n := l.posted
		l.posted++
		works = works[:len(works)+1]
		w := &works[len(works)-1]
		w.Operation, w.Flags, w.Cookie = p.operation, dapl.CompletionSuppress, cookie(l.index, n)
		w.Local, w.Remote = p.local.segment(p.localAt(l, n), size), l.remote.Slice(slot(n, p.targetSlots)*p.stride, size)
		switch p.operation {
		case dapl.OpFetchAdd:
			w.Operand = 1
		case dapl.OpCmpSwap:
			w.Compare, w.Operand = n, n+1
		}
		if p.plan.Verify {
			p.prime(l, n)
		}
		if p.announces {
			works = append(works, dapl.Work{Operation: dapl.OpSend, Flags: w.Flags, Cookie: w.Cookie})
			w = &works[len(works)-1]
		}
		if l.posted-l.signalled >= p.moderation || l.posted == l.end {
			w.Flags, l.signalled = dapl.CompletionDefault, l.posted
			p.awaited++
		}
	}
	p.posted += count
	return works
}

// replenish fills every receive queue.
func (p *path) replenish() error {
	for i := range p.inboxes {
		box := &p.inboxes[i]
		for full := box.filled.next + p.rxDepth*p.sharers; box.offered < full; {
			works := p.offers[:min(full-box.offered, batchSize)]
			for j := range works {
				w := &works[j]
				w.Operation, w.Cookie = dapl.OpReceive, cookie(i, box.offered)
				w.Local = p.target.segment(p.inboxAt(i, box.offered), p.room)
				box.offered++
			}
			if err := p.wire.post(i, works); err != nil {
				return err
			}
		}
	}
	return nil
}

// took returns the completions that the wire has just stored, and notes the progress.
func (p *path) took(count int) []dapl.Completion {
	if count > 0 {
		p.idle = 0
		p.pulse.Add(1)
	}
	return p.completions[:count]
}

// spin is called on each turn of a polling loop.
func (p *path) spin(ctx context.Context) error {
	if p.idle++; p.idle%spinsPerYield == 0 {
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return nil
}

func strayCookie(c *dapl.Completion) error {
	return fmt.Errorf("a completion has the cookie %#x, which no transfer had", c.Cookie)
}

// reapRequests takes the completions of this side's transfers.
func (p *path) reapRequests(ctx context.Context, block bool) error {
	if p.awaited == 0 {
		return nil
	}
	count, err := p.wire.take(ctx, requests, p.completions[:min(p.awaited, reapSize)], block)
	return cmp.Or(err, p.settle(p.took(count)))
}

func (p *path) settle(completions []dapl.Completion) (err error) {
	for i := 0; i < len(completions) && err == nil; i++ {
		p.awaited--
		switch c := &completions[i]; {
		case c.Cookie>>numberBits < uint64(len(p.lanes)):
			err = p.complete(&p.lanes[c.Cookie>>numberBits], c.Cookie)
		case c.Cookie>>numberBits != controlLane ||
			!p.control.completed.mark(p.control.completed.widen(c.Cookie), p.control.posted):
			err = strayCookie(c)
		}
	}
	return err
}

// complete takes the completion of a request. In order, it stands for the unsignalled ones before it.
func (p *path) complete(l *lane, cookie uint64) error {
	count := (cookie + 1 - l.completed) & numberMask
	inTurn := count > 0 && count <= l.signalled-l.completed
	if p.unordered {
		inTurn = l.acknowledged.mark(l.acknowledged.widen(cookie), l.posted)
		count = l.acknowledged.next - l.completed
	}
	if !inTurn {
		return fmt.Errorf("transfer %d completed out of turn", cookie&numberMask)
	}
	if p.plan.Verify {
		if err := p.checkFetched(l, count); err != nil {
			return err
		}
	}
	l.completed += count
	p.completed += count
	return nil
}

// reapReceives takes up to most of the peer's messages.
func (p *path) reapReceives(ctx context.Context, most int, block bool) error {
	count, err := p.wire.take(ctx, receives, p.completions[:most], block)
	return cmp.Or(err, p.absorb(p.took(count)))
}

func (p *path) absorb(completions []dapl.Completion) (err error) {
	for i := 0; i < len(completions) && err == nil; i++ {
		switch c := &completions[i]; {
		case c.Cookie>>numberBits < uint64(len(p.inboxes)):
			err = p.receive(int(c.Cookie>>numberBits), c)
		case c.Cookie>>numberBits == controlLane:
			err = p.heed(c.Cookie & numberMask)
		default:
			err = strayCookie(c)
		}
	}
	return err
}

// receive takes a message from the inbox of that index.
func (p *path) receive(index int, c *dapl.Completion) error {
	box, l, length := &p.inboxes[index], &p.lanes[index], p.round.size+p.header
	if p.sharers > 1 {
		l = &p.lanes[c.EP]
	}
	if p.announces {
		length = 0
	}
	switch n := box.filled.widen(c.Cookie); {
	case !box.filled.mark(n, box.offered):
		return fmt.Errorf("receive %d completed out of turn", c.Cookie&numberMask)
	case int(c.Length) != length:
		return fmt.Errorf("received %d bytes, expected %d", c.Length, length)
	case p.plan.Verify:
		if err := p.checkDelivered(l, p.inboxAt(index, n)); err != nil {
			return err
		}
	}
	l.received++
	p.received++
	return nil
}
