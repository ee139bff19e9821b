package measure

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// beatPeriod is how often the sides tell each other, during a round, that they are alive.
const beatPeriod = time.Second

// Side is one side of a benchmark, on one transport.
type Side struct {
	peer *Peer
	role ucm.Role
	wire wire
	plan Plan
	// limits are the lesser of the two adapters'.
	limits   Limits
	recorder *recorder
	// pulse grows while a round makes progress.
	pulse atomic.Uint64
	// path is nil for the rate tests.
	path *path
}

// round is one stretch of iterations, with either a number or a duration.
type round struct {
	size       int
	iterations int64
	duration   time.Duration
}

// over reports whether a round has done enough, or must do with what it has.
func (s *Side) over(r round, done int64, elapsed time.Duration) bool {
	enough := done >= r.iterations
	if r.duration > 0 {
		enough = elapsed >= r.duration
	}
	return done > 0 && (enough || s.peer.stopping.Load())
}

// Prepare sets up a plan that has been settled for those limits.
func Prepare(ctx context.Context, peer *Peer, transport Transport, plan Plan, limits Limits) (_ *Side, err error) {
	s := &Side{peer: peer, role: peer.role(), plan: plan, limits: limits, recorder: newRecorder()}
	s.limits.Reads = cmp.Or(plan.Reads, limits.Reads)
	if s.wire, err = transport.open(s); err != nil || plan.Test.Kind() == Rate {
		return s, err
	}
	s.path = newPath(s)
	return s, s.path.open(ctx)
}

// Measure warms up and times one size. It returns both sides' samples, indexed by role. An interruption ends
// the timed round early, with samples of the part that ran; one during the warm-up is ErrInterrupted.
func (s *Side) Measure(ctx context.Context, size int) (samples [2]Sample, err error) {
	if warmup := s.plan.Warmup; warmup > 0 {
		if _, err := s.play(ctx, round{size: size, iterations: warmup}); err != nil {
			return samples, err
		}
		if err := s.peer.Proceed(ctx); err != nil {
			return samples, err
		}
	}
	if samples[s.role], err = s.play(ctx, round{size, s.plan.Iterations, s.plan.Duration}); err != nil {
		return samples, err
	}
	samples[s.role.Other()], err = Swap(ctx, s.peer, "sample", samples[s.role])
	return samples, err
}

// Finish disconnects once neither side has anything in flight, so no transfer can meet the teardown.
func (s *Side) Finish(ctx context.Context) error { return s.wire.close(ctx) }

func (s *Side) play(ctx context.Context, r round) (Sample, error) {
	s.recorder.reset()
	switch s.plan.Test {
	case Connect, Resolve:
		return s.inBatches(ctx, r)
	case Register:
		return s.attend(ctx, func(ctx context.Context) (Sample, error) { return s.register(ctx, r) })
	}
	s.path.begin(r)
	sample, err := s.attend(ctx, s.path.run)
	if err != nil {
		return sample, err
	}
	return sample, s.path.checkWhole()
}

// patiently gives work outside a round the deadline of one wait.
func (s *Side) patiently(ctx context.Context, awaited string) (context.Context, context.CancelFunc) {
	s.peer.Progress()
	late := fmt.Errorf("%w after %v waiting for %s", link.ErrTimeout, s.peer.Timeout, awaited)
	return awake.WithTimeout(ctx, s.peer.Timeout, late)
}

// attend runs work between two barriers, and gives it a deadline for each bit of progress without
// costing it a timer. Meanwhile the sides beat, so one that only waits notices a peer that has stopped.
func (s *Side) attend(ctx context.Context, work func(context.Context) (Sample, error)) (Sample, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := s.peer.Sync(ctx, "start"); err != nil {
		return Sample{}, err
	}
	done, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		err := s.beat(ctx, done)
		cancel(err)
		ended <- err
	}()
	before := processCPU()
	sample, err := work(ctx)
	if err != nil {
		return sample, err // The caller fails the group with this cause, which ends the beat.
	}
	sample.CPU = processCPU() - before
	close(done)
	err = <-ended
	if sample.Iterations == 0 { // A target's work goes on in its device until the initiator is done.
		sample.CPU = processCPU() - before
	}
	return sample, err
}

// beat returns when both sides are done.
func (s *Side) beat(ctx context.Context, done <-chan struct{}) error {
	timeout := s.peer.Timeout
	tick := time.NewTicker(min(beatPeriod, max(timeout/4, time.Millisecond)))
	defer tick.Stop()
	pulse, since := s.pulse.Load(), awake.Now()
	for {
		var own state
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-done:
			own = finished
		case <-tick.C:
			if latest := s.pulse.Load(); latest != pulse {
				pulse, since = latest, awake.Now()
			} else if awake.Since(since) > timeout {
				return fmt.Errorf("%w: nothing has completed for %v", link.ErrTimeout, timeout)
			}
		}
		// An exchange that is cancelled fails the group, which would hide why the work failed.
		both, err := s.peer.compare(context.WithoutCancel(ctx), "beat", own)
		if err != nil || both&finished != 0 {
			return err
		}
	}
}
