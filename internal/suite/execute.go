package suite

import (
	"context"
	"errors"
	"runtime"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/suite/offer"
)

// Host is the process in which a rank runs.
type Host interface {
	harness.Group
	Step(name string)
	Report(worker.Failure)
	Emit(Event)
	Hang(call string)
	Logf(format string, args ...any)
	Die()
	Freeze()
	Thaw(rank int)
}

// Settings are the runner's choices for one run of a case.
type Settings struct {
	Seed         uint64  `json:"seed"`
	TimeoutScale float64 `json:"timeout_scale"`
	Thorough     bool    `json:"thorough"`
	Iteration    int     `json:"iteration"`
	Input        []byte  `json:"input,omitempty"`
	// Offers are what the provider's kind is known to offer.
	Offers offer.Terms `json:"offers"`
}

// Offers are what the provider's kind is known to offer. A skip may depend on them, never on its own claims.
func (t *T) Offers() offer.Terms { return t.settings.Offers }

// errStopped marks the end of a case that a failure or a skip cut short.
var errStopped = errors.New("the case stopped")

// Execute runs one rank of a case, and says whether it ran to its end, clean-up included. All
// else goes to the host. An error means that no verdict was reached.
func Execute(c Case, host Host, provider harness.Provider, settings Settings) (completed bool, err error) {
	t := &T{
		Provider: provider, host: host, settings: settings,
		reported: map[string]bool{}, random: newRandom(settings.Seed, c.Name, host.Rank()),
	}
	t.ctx, t.stop = context.WithCancelCause(host.Context())
	defer t.stop(nil)
	finished := false
	done := t.spawn(func() {
		c.Run(t)
		t.Barrier("end of the case")
		t.cleanUp()
		finished = true
	})
	select {
	case <-done:
		if finished {
			return true, nil
		}
	case <-t.ctx.Done(): // The case may be stuck in the provider, so do not wait for it.
	}
	cause := context.Cause(t.ctx)
	if cause == nil {
		return false, errors.New("the case's goroutine ended before the case did")
	}
	if _, byPeer := errors.AsType[*harness.RankError](cause); byPeer || errors.Is(cause, errStopped) {
		host.Fail(cause)
		return false, nil
	}
	return false, cause
}

func (t *T) cleanUp() {
	t.Step("clean up")
	for {
		t.mu.Lock()
		last := len(t.cleanups) - 1
		if last < 0 {
			t.mu.Unlock()
			return
		}
		clean := t.cleanups[last]
		t.cleanups = t.cleanups[:last]
		t.mu.Unlock()
		clean()
	}
}

// Go starts work on a goroutine of its own, and returns the function that waits for it.
func (t *T) Go(work func()) (wait func()) {
	done := t.spawn(work)
	return func() {
		<-done
		t.haltIfStopped()
	}
}

// Parallel runs work(0) to work(n-1) at once, and waits for them.
func (t *T) Parallel(n int, work func(i int)) {
	waits := make([]func(), n)
	for i := range waits {
		waits[i] = t.Go(func() { work(i) })
	}
	for _, wait := range waits {
		wait()
	}
}

func (t *T) spawn(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}

func (t *T) halt(cause error) {
	t.stop(cause)
	runtime.Goexit()
}

func (t *T) haltIfStopped() {
	// The group's context comes first: ours follows it only a moment later.
	if group := t.host.Context(); group.Err() != nil {
		t.halt(context.Cause(group))
	}
	if t.ctx.Err() != nil {
		runtime.Goexit()
	}
}
