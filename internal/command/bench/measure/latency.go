package measure

import (
	"cmp"
	"context"
)

// watchesMemory reports whether a side learns of the peer's write by the change in its last byte.
func (p *path) watchesMemory() bool { return p.plan.Test == WriteLat && !p.plan.Verify }

// mark is the last byte of the nth write. It is never 0, and never that of the one before.
func mark(n uint64) byte { return byte(n%255) + 1 }

// ping times each iteration from its post to the next one's.
func (p *path) ping(ctx context.Context) (sample Sample, err error) {
	l, answered, legs := &p.lanes[0], p.plan.Test.pingPong(), 1.0
	began := now()
	previous, at := began, began
	for posted := false; posted || !p.over(p.round, sample.Iterations, at-began); sample.Iterations++ {
		if !posted {
			if err := p.postOne(l); err != nil {
				return sample, err
			}
		}
		if sample.Iterations > 0 { // Here it is done while the transfer is under way.
			p.recorder.record(at - previous)
		}
		if err := p.makeRoom(ctx, l); err != nil {
			return sample, err
		}
		if posted = p.reflex && !p.over(p.round, sample.Iterations+1, at-began); posted {
			_, err = p.answer(ctx, l)
		} else if answered {
			_, err = p.arrival(ctx, l)
		}
		if err != nil {
			return sample, err
		}
		previous, at = at, now()
	}
	p.recorder.record(at - previous)
	if answered {
		legs, err = 2, p.tell(p.posted)
	}
	sample.Elapsed, sample.Times = at-began, p.recorder.times(legs)
	if err != nil {
		return sample, err
	}
	return sample, p.drain(ctx)
}

// echo answers each of the client's transfers, until the client ends the round.
func (p *path) echo(ctx context.Context) error {
	for l := &p.lanes[0]; ; {
		answered, err := p.answer(ctx, l)
		if err != nil {
			return err
		}
		if !answered {
			return p.drain(ctx)
		}
		if err := p.makeRoom(ctx, l); err != nil {
			return err
		}
	}
}

// answer waits for the peer's next transfer, and posts this side's. It is false if the peer has ended the round.
func (p *path) answer(ctx context.Context, l *lane) (bool, error) {
	if !p.reflex {
		arrived, err := p.arrival(ctx, l)
		if err != nil || !arrived {
			return false, err
		}
		return true, p.postOne(l)
	}
	return p.answerAtOnce(ctx, l)
}

// answerAtOnce hands the wire the answer beforehand. The wire also waits for room in the send queue, since the last
// transfer's completion comes only just before the peer's next one.
func (p *path) answerAtOnce(ctx context.Context, l *lane) (bool, error) {
	signalled, next := l.signalled, l.received
	for works := p.build(l, 1); !p.control.peerEnded; {
		from, before := receives, 0
		if l.posted-l.completed > p.txDepth {
			from, before = requests, 1
		}
		count, err := p.wire.answer(works, from, p.completions[:2])
		taken, before := p.took(count), min(before, count)
		if err = cmp.Or(err, p.settle(taken[:before]), p.absorb(taken[before:])); err != nil || l.received > next {
			return true, err
		}
		if count == 0 {
			p.idle += answerTries - 1
			if err := p.spin(ctx); err != nil {
				return false, err
			}
		}
	}
	if l.signalled > signalled { // It was never posted.
		p.awaited--
	}
	l.posted, p.posted, l.signalled = l.posted-1, p.posted-1, signalled
	return false, nil
}

// postOne posts one transfer. A receive for the answer goes first only if there is none.
func (p *path) postOne(l *lane) error {
	if p.watchesMemory() {
		p.local.bytes[p.round.size-1] = mark(l.posted)
	} else if p.receives && p.inboxes[0].offered == p.inboxes[0].filled.next {
		if err := p.replenish(); err != nil {
			return err
		}
	}
	return p.wire.post(l.index, p.build(l, 1))
}

// makeRoom makes room for the next iteration, while the peer has the turn.
func (p *path) makeRoom(ctx context.Context, l *lane) error {
	err := p.replenish()
	for err == nil && !p.reflex && l.posted-l.completed == p.txDepth {
		err = p.awaitRequests(ctx)
	}
	return err
}

func (p *path) drain(ctx context.Context) (err error) {
	for err == nil && p.awaited > 0 {
		err = p.awaitRequests(ctx)
	}
	return err
}

func (p *path) awaitRequests(ctx context.Context) error {
	if err := p.reapRequests(ctx, p.plan.Events); err != nil {
		return err
	}
	return p.spin(ctx)
}

// arrival waits for the peer's next transfer. It is false if the peer has ended the round.
func (p *path) arrival(ctx context.Context, l *lane) (bool, error) {
	for next, watching := l.received, p.watchesMemory(); !p.control.peerEnded; {
		if err := p.reapReceives(ctx, 1, p.plan.Events); err != nil {
			return false, err
		}
		if watching && p.target.bytes[p.round.size-1] == mark(next) {
			l.received, p.idle = next+1, 0
			p.pulse.Add(1)
		}
		if l.received > next {
			return true, nil
		}
		if err := p.spin(ctx); err != nil {
			return false, err
		}
	}
	return false, nil
}
