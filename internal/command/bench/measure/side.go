package measure

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// beatPeriod is how often the sides tell each other, during a round, that they are alive.
const beatPeriod = time.Second

// Side is one side of a benchmark. What it makes belongs to its link.
type Side struct {
	link *link.Link
	ia   *dapl.IA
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

// over reports whether a round has done enough.
func (r round) over(done int64, elapsed time.Duration) bool {
	if r.duration > 0 {
		return elapsed >= r.duration && done > 0
	}
	return done >= r.iterations
}

// Prepare sets up a settled plan on a link that listens and has joined its peer.
func Prepare(ctx context.Context, l *link.Link, ia *dapl.IA, plan Plan, peer Limits) (*Side, error) {
	s := &Side{link: l, ia: ia, plan: plan, limits: LimitsOf(l.Attributes), recorder: newRecorder()}
	s.limits.Reads, s.limits.Endpoints = min(s.limits.Reads, peer.Reads), min(s.limits.Endpoints, peer.Endpoints)
	if plan.Test.Kind() == Rate {
		return s, nil
	}
	s.path = newPath(s)
	return s, s.path.open(ctx)
}

// Measure warms up and times one size. It returns both sides' samples, indexed by role.
func (s *Side) Measure(ctx context.Context, size int) (samples [2]Sample, err error) {
	if warmup := s.plan.Warmup; warmup > 0 {
		if _, err := s.play(ctx, round{size: size, iterations: warmup}); err != nil {
			return samples, err
		}
	}
	role := s.link.Role
	if samples[role], err = s.play(ctx, round{size, s.plan.Iterations, s.plan.Duration}); err != nil {
		return samples, err
	}
	samples[role.Other()], err = Swap(ctx, s.link, "sample", samples[role])
	return samples, err
}

// Finish disconnects once neither side has anything in flight, so no transfer can meet the teardown.
func (s *Side) Finish(ctx context.Context) error {
	if s.path == nil {
		return nil
	}
	return s.disconnect(ctx, s.path.connected())
}

// Swap gives a value to the peer, and returns the peer's.
func Swap[V any](ctx context.Context, l *link.Link, name string, own V) (theirs V, err error) {
	data, err := json.Marshal(own)
	if err != nil {
		return theirs, err
	}
	if data, err = l.Swap(ctx, name, data); err != nil {
		return theirs, err
	}
	if err := json.Unmarshal(data, &theirs); err != nil {
		return theirs, fmt.Errorf("the peer's %s is garbled: %w", name, err)
	}
	return theirs, nil
}

func (s *Side) play(ctx context.Context, r round) (Sample, error) {
	s.recorder.reset()
	switch s.plan.Test {
	case Connect:
		return s.inBatches(ctx, r, s.connectBatch)
	case Resolve:
		return s.inBatches(ctx, r, s.resolveBatch)
	case Register:
		return s.attend(ctx, func(ctx context.Context) (Sample, error) { return s.register(ctx, r) })
	}
	s.path.begin(r)
	return s.attend(ctx, s.path.run)
}

// attend runs work between two barriers, and gives it a deadline for each bit of progress without
// costing it a timer. Meanwhile the sides beat, so one that only waits notices a peer that has stopped.
func (s *Side) attend(ctx context.Context, work func(context.Context) (Sample, error)) (Sample, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := s.link.Sync(ctx, "start", 0); err != nil {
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
	tick := time.NewTicker(min(beatPeriod, max(s.link.Timeout/4, time.Millisecond)))
	defer tick.Stop()
	pulse, since := s.pulse.Load(), now()
	for {
		state := []byte{0}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-done:
			state[0] = 1
		case <-tick.C:
			if latest := s.pulse.Load(); latest != pulse {
				pulse, since = latest, now()
			} else if now()-since > s.link.Timeout {
				return fmt.Errorf("%w: nothing has completed for %v", link.ErrTimeout, s.link.Timeout)
			}
		}
		// An exchange that is cancelled fails the group, which would hide why the work failed.
		theirs, err := s.link.Swap(context.WithoutCancel(ctx), "beat", state)
		if err != nil || state[0] == 1 && slices.Equal(theirs, state) {
			return err
		}
	}
}

// disconnect has the client end the connections, and both sides see them end.
func (s *Side) disconnect(ctx context.Context, endpoints []*dapl.EP) error {
	if err := s.link.Sync(ctx, "idle", 0); err != nil {
		return err
	}
	for batch := range slices.Chunk(endpoints, connectWindow) {
		for _, ep := range batch {
			if s.link.Role == ucm.Client {
				if err := ep.Disconnect(dapl.Abrupt); err != nil {
					return err
				}
			}
		}
		for range batch {
			const awaited = "a disconnect"
			if event, err := s.link.Await(ctx, s.link.Events, awaited); err != nil || event.Number != dapl.EventDisconnected {
				return cmp.Or(err, link.Unexpected(event, awaited))
			}
		}
	}
	return s.link.Sync(ctx, "disconnected", 0)
}
