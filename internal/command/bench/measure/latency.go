package measure

import (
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
	for ; !p.round.over(sample.Iterations, at-began); sample.Iterations++ {
		if err := p.postOne(l); err != nil {
			return sample, err
		}
		if sample.Iterations > 0 { // Here it is done while the transfer is under way.
			p.recorder.record(at - previous)
		}
		if err := p.makeRoom(ctx, l); err != nil {
			return sample, err
		}
		if answered {
			if _, err := p.arrival(ctx, l); err != nil {
				return sample, err
			}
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
		arrived, err := p.arrival(ctx, l)
		if err != nil {
			return err
		}
		if !arrived {
			return p.drain(ctx)
		}
		if err := p.postOne(l); err != nil {
			return err
		}
		if err := p.makeRoom(ctx, l); err != nil {
			return err
		}
	}
}

// postOne posts one transfer. A receive for the answer goes first only if there is none.
func (p *path) postOne(l *lane) error {
	if p.watchesMemory() {
		p.local.Bytes()[p.round.size-1] = mark(l.posted)
	} else if l.offered == l.received {
		if err := p.replenish(); err != nil {
			return err
		}
	}
	return p.post(l, 1)
}

// makeRoom makes room for the next iteration, while the peer has the turn.
func (p *path) makeRoom(ctx context.Context, l *lane) error {
	err := p.replenish()
	for err == nil && l.posted-l.completed == p.txDepth {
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
		if watching && p.target.Bytes()[p.round.size-1] == mark(next) {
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
