package measure

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// roundSize is the most connections or resolutions that exist at once. On scm each takes a descriptor.
const roundSize = 500

// inBatches adds up a round's batches. Setting one up and tearing it down is not timed.
func (s *Side) inBatches(ctx context.Context, r round) (total Sample, err error) {
	most := max(min(roundSize, s.limits.Endpoints-spareEndpoints), 1)
	for began := now(); ; {
		count := most
		if s.over(r, total.Iterations, now()-began) {
			count = 0
		} else if r.duration == 0 {
			count = int(min(int64(most), r.iterations-total.Iterations))
		}
		clients, err := Swap(ctx, s.peer, "batch", count)
		if s.role == ucm.Server {
			count = clients
		}
		if err = cmp.Or(err, within("a batch of", count, 0, most)); err != nil || count == 0 {
			total.Times = s.recorder.times(1)
			return total, err
		}
		sample, err := s.wire.batch(ctx, count)
		if err != nil {
			return total, err
		}
		total.Iterations += sample.Iterations
		total.Elapsed += sample.Elapsed
		total.CPU += sample.CPU
	}
}

// timed attends to work that does count iterations, of which only the client keeps the score.
func (s *Side) timed(ctx context.Context, count int, work func(context.Context) error) (Sample, error) {
	return s.attend(ctx, func(ctx context.Context) (Sample, error) {
		began := now()
		if err := work(ctx); err != nil || s.role == ucm.Server {
			return Sample{}, err
		}
		return Sample{Iterations: int64(count), Elapsed: now() - began}, nil
	})
}

// register times registrations on the client, on memory whose pages are already there.
func (s *Side) register(ctx context.Context, r round) (sample Sample, err error) {
	if s.role == ucm.Server {
		return sample, nil
	}
	memory, err := dapl.Alloc(r.size)
	if err != nil {
		return sample, err
	}
	defer func() { err = cmp.Or(err, memory.Close()) }()
	touch(memory.Bytes())
	for began := now(); !s.over(r, sample.Iterations, now()-began) && ctx.Err() == nil; sample.Iterations++ {
		made, err := s.wire.register(memory, r.size)
		if err != nil {
			return sample, &link.RegisterError{Needed: uint64(r.size), Cause: err}
		}
		s.pulse.Add(1)
		s.recorder.record(made.took)
		sample.Elapsed += made.took
		if s.plan.Verify {
			err = made.covers(memory.Address(), r.size)
		}
		if err := cmp.Or(err, made.free()); err != nil {
			return sample, err
		}
	}
	sample.Times = s.recorder.times(1)
	return sample, context.Cause(ctx)
}

// registration is a range that has been registered, and how long that took.
type registration struct {
	address, size uint64
	took          time.Duration
	free          func() error
}

func (got registration) covers(address uint64, size int) error {
	if got.address > address || got.address+got.size < address+uint64(size) {
		return fmt.Errorf("asked to register %d bytes at %#x, and got %d at %#x", size, address, got.size, got.address)
	}
	return nil
}
