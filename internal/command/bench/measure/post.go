package measure

import (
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

// post posts a lane's next count transfers in one call. count is at most batchSize.
func (p *path) post(l *lane, count uint64) error {
	works, size := p.works[:0], p.round.size
	for range count {
		n := l.posted
		l.posted++
		works = works[:len(works)+1]
		w := &works[len(works)-1]
		w.Operation, w.Flags, w.Cookie = p.operation, dapl.CompletionSuppress, cookie(l.index, n)
		w.Local, w.Remote = p.local.Segment(p.localAt(l, n), size), l.remote.Slice(slot(n, p.targetSlots)*p.stride, size)
		switch p.operation {
		case dapl.OpSendUD:
			w.To = l.to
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
	_, err := l.ep.PostBatch(works)
	return err
}

// replenish fills every lane's receive queue.
func (p *path) replenish() error {
	for i := 0; i < len(p.lanes) && p.receives; i++ {
		for l := &p.lanes[i]; l.offered < l.received+p.rxDepth; {
			works := p.works[:min(l.received+p.rxDepth-l.offered, batchSize)]
			for j := range works {
				w := &works[j]
				w.Operation, w.Flags, w.Cookie = dapl.OpReceive, dapl.CompletionDefault, cookie(i, l.offered)
				w.Local = p.target.Segment(p.targetAt(l, l.offered), p.plan.largest()+p.header)
				l.offered++
			}
			if _, err := l.ep.PostBatch(works); err != nil {
				return err
			}
		}
	}
	return nil
}

// take returns up to most completions, all of them successful. With block it sleeps until there is one.
func (p *path) take(ctx context.Context, evd *dapl.EVD, most int, block bool) ([]dapl.Completion, error) {
	count, err := evd.PollBatch(p.completions[:most])
	if count == 0 && err == nil && block {
		var event dapl.Event
		event, err = evd.Wait(ctx)
		p.completions[0], count = dapl.Completion{Number: event.Number, DTOEvent: event.DTO}, 1
	}
	if count == 0 || err != nil {
		return nil, err
	}
	p.idle = 0
	p.pulse.Add(1)
	for i := range count {
		switch c := &p.completions[i]; {
		case c.Number != dapl.EventCompletion && c.Number != dapl.EventIBCompletion:
			return nil, fmt.Errorf("got %v in place of a completion", c.Number)
		case c.Status != dapl.StatusSuccess:
			return nil, fmt.Errorf("a transfer completed with %v", c.Status)
		}
	}
	return p.completions[:count], nil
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

// laneOf returns nil for the control connection.
func (p *path) laneOf(c *dapl.Completion) (*lane, error) {
	switch index := c.Cookie >> numberBits; {
	case index < uint64(len(p.lanes)):
		return &p.lanes[index], nil
	case index == controlLane:
		return nil, nil
	}
	return nil, fmt.Errorf("a completion has the cookie %#x, which no transfer had", c.Cookie)
}

// reapRequests takes the completions of this side's transfers. Each stands for the unsignalled ones before it.
func (p *path) reapRequests(ctx context.Context, block bool) error {
	if p.awaited == 0 {
		return nil
	}
	completions, err := p.take(ctx, p.queues.Requests, min(p.awaited, reapSize), block)
	for i := range completions {
		p.awaited--
		l, err := p.laneOf(&completions[i])
		if err != nil {
			return err
		}
		if l == nil {
			p.control.completed++
			continue
		}
		count := (completions[i].Cookie + 1 - l.completed) & numberMask
		if count == 0 || count > l.signalled-l.completed {
			return fmt.Errorf("transfer %d completed out of turn", completions[i].Cookie&numberMask)
		}
		if p.plan.Verify {
			if err := p.checkFetched(l, count); err != nil {
				return err
			}
		}
		l.completed += count
		p.completed += count
	}
	return err
}

// reapReceives takes up to most of the peer's messages.
func (p *path) reapReceives(ctx context.Context, most int, block bool) error {
	completions, err := p.take(ctx, p.queues.Receives, most, block)
	for i := range completions {
		c := &completions[i]
		l, err := p.laneOf(c)
		switch {
		case err != nil:
		case l == nil:
			err = p.heed(c.Cookie & numberMask)
		default:
			err = p.receive(l, c)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (p *path) receive(l *lane, c *dapl.Completion) error {
	length := p.round.size + p.header
	if p.announces {
		length = 0
	}
	switch {
	case c.Cookie != cookie(l.index, l.received):
		return fmt.Errorf("receive %d completed out of turn", c.Cookie&numberMask)
	case int(c.Length) != length:
		return fmt.Errorf("received %d bytes, expected %d", c.Length, length)
	case p.plan.Verify:
		if err := p.checkDelivered(l); err != nil {
			return err
		}
	}
	l.received++
	p.received++
	return nil
}
