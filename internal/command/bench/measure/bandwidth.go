package measure

import (
	"context"
	"math"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/ucm"
)

// begin readies a round. The peer starts it only after this, at a barrier.
func (p *path) begin(r round) {
	p.round, p.moderation, p.control.peerEnded = r, uint64(p.plan.ModerationAt(r.size)), false
	p.peak.reset()
	for i := range p.lanes {
		l := &p.lanes[i]
		if l.end = l.posted + uint64(r.iterations); r.duration > 0 {
			l.end = math.MaxUint64
		}
	}
	switch {
	case p.plan.Verify && p.operation == dapl.OpRDMARead && p.target.bytes != nil:
		p.expose()
	case p.watchesMemory():
		p.target.bytes[r.size-1] = 0
	}
}

// run is the timed loop. It allocates nothing, unless it verifies.
func (p *path) run(ctx context.Context) (Sample, error) {
	switch {
	case p.plan.Test.Kind() == Bandwidth:
		return p.stream(ctx)
	case p.role == ucm.Client:
		return p.ping(ctx)
	case p.plan.Test.pingPong():
		return Sample{}, p.echo(ctx)
	}
	return Sample{}, nil
}

// stream keeps the send queues full, and the receive queues too if the peer sends.
func (p *path) stream(ctx context.Context) (sample Sample, err error) {
	sending, owesEnd, owesCredits := p.initiates, p.initiates && p.delivers, false
	first, total := p.completed, p.completed+uint64(p.round.iterations)*uint64(len(p.lanes))
	timed, ending := p.round.duration > 0, false
	began := now()
	for sending || owesEnd || owesCredits || p.awaited > 0 || p.receives && !p.peerDone() {
		if sending {
			if err := p.fill(); err != nil {
				return sample, err
			}
		}
		// Requests complete whatever the peer's program does, so it is safe to sleep on them.
		before, onRequests := p.completed, p.awaited > 0
		if err := p.reapRequests(ctx, p.plan.Events); err != nil {
			return sample, err
		}
		if p.completed > before {
			at := now()
			p.peak.completed(at, p.completed)
			sample.Elapsed = at - began
		}
		if sending && !ending && (timed && sample.Elapsed >= p.round.duration || p.peer.stopping.Load()) {
			timed, ending, total = false, true, p.endSoon()
		}
		sending = sending && (timed || p.completed < total)
		if !sending && owesEnd && !p.control.full() {
			owesEnd, onRequests, err = false, true, p.tell(p.posted)
		}
		if p.delivers && err == nil {
			owesCredits, err = p.serve(ctx, p.plan.Events && !onRequests)
		}
		if err == nil {
			err = p.spin(ctx)
		}
		if err != nil {
			return sample, err
		}
	}
	sample.Iterations, sample.Peak = int64(p.completed-first), p.peak.perSecond()
	return sample, nil
}

// fill posts all that the queues and the peer's credits have room for.
func (p *path) fill() error {
	for i := range p.lanes {
		l := &p.lanes[i]
		limit := min(l.end, l.completed+p.txDepth)
		if p.delivers {
			limit = min(limit, p.allowance())
		}
		for l.posted < limit {
			p.peak.posted(now(), p.posted)
			if err := p.wire.post(i, p.build(l, min(limit-l.posted, batchSize))); err != nil {
				return err
			}
		}
	}
	return nil
}

// endSoon stops every lane at the same count, since they share their credits, and after one more
// transfer at least, since the last must be signalled. It returns the total.
func (p *path) endSoon() uint64 {
	var end uint64
	for i := range p.lanes {
		end = max(end, min(p.lanes[i].posted+1, p.lanes[i].end))
	}
	for i := range p.lanes {
		p.lanes[i].end = end
	}
	return end * uint64(len(p.lanes))
}

// serve takes the peer's messages, and gives it credit for more. It reports whether it still owes any.
func (p *path) serve(ctx context.Context, block bool) (owes bool, err error) {
	if err := p.reapReceives(ctx, batchSize, block); err != nil || !p.receives {
		return false, err
	}
	if err := p.replenish(); err != nil {
		return false, err
	}
	return p.giveCredits()
}
