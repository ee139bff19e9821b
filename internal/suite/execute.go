package suite

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite/split"
)

// Host is the process in which a rank runs.
type Host interface {
	harness.Group
	Step(name string)
	Report(result.Failure)
	Emit(Event)
	Hang(call string)
	Logf(format string, args ...any)
	Die()
	Freeze()
	Thaw(rank int)
	Regroup()
	split.Carrier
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
	// Debugged is true under a debugger, which turns deadlines off.
	Debugged bool `json:"debugged,omitempty"`
	// Disturbed is true if faults or short timers may lose messages, repeat them, or end connections.
	Disturbed bool `json:"disturbed,omitempty"`
}

// Offers are what the provider's kind is known to offer. A skip may depend on them, never on its own claims.
func (t *T) Offers() offer.Terms { return t.settings.Offers }

// errStopped marks the end of a case that a failure or a skip cut short.
var errStopped = errors.New("the case stopped")

// Execute runs one rank of a case, and says whether it ran to its end, clean-up included. All
// else goes to the host. An error means that no verdict was reached.
func Execute(c Case, host Host, provider harness.Provider, settings Settings) (completed bool, err error) {
	t := newT(c, host, provider, settings)
	defer t.book.Close()
	return t.execute(c)
}

func newT(c Case, host Host, provider harness.Provider, settings Settings) *T {
	t := &T{
		Provider: provider, host: host, settings: settings,
		reported: map[string]bool{}, random: newRandom(settings.Seed, c.Name, host.Rank()),
	}
	t.openBook()
	return t
}

func (t *T) execute(c Case) (completed bool, err error) {
	cause := t.play(t.host.Context(), func() {
		c.Run(t)
		t.compareEvents()
		t.Step(cleanUpStep)
		for clean := t.nextCleanup(); clean != nil; clean = t.nextCleanup() {
			clean()
		}
		if t.IsSplit() {
			t.compareEvents() // The clean-up may have connected, which the other end has yet to hear.
		}
		t.book.Compare()
	})
	if _, byPeer := errors.AsType[*harness.RankError](cause); !byPeer && !errors.Is(cause, errStopped) {
		return cause == nil, cause
	}
	t.host.Fail(cause)
	if !t.unsplittable.Load() {
		t.cleanUpAfterStop()
	}
	return false, nil
}

// stretch is a part of a case that a failure stops as a whole: the case itself, or one clean-up after a stop.
type stretch struct {
	ctx, parent context.Context
	stop        context.CancelCauseFunc
}

// play runs a stretch, and returns what stopped it, if anything did.
func (t *T) play(parent context.Context, work func()) error {
	s := &stretch{parent: parent}
	s.ctx, s.stop = context.WithCancelCause(parent)
	defer s.stop(nil)
	t.stretch.Store(s)
	finished := false
	done := t.spawn(func() {
		work()
		finished = true
	})
	select {
	case <-done:
		if finished {
			return nil
		}
	case <-s.ctx.Done(): // The work may be stuck in the provider, so do not wait for it.
	}
	return cmp.Or(context.Cause(s.ctx), errors.New("the case's goroutine ended before the case did"))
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
	t.running.Add(1)
	go func() {
		defer close(done)
		defer t.running.Add(-1)
		work()
	}()
	return done
}

func (t *T) halt(cause error) {
	t.stretch.Load().stop(cause)
	runtime.Goexit()
}

func (t *T) haltIfStopped() {
	// The group's context comes first: ours follows it only a moment later.
	s := t.stretch.Load()
	if s.parent.Err() != nil {
		t.halt(context.Cause(s.parent))
	}
	if s.ctx.Err() != nil {
		runtime.Goexit()
	}
}
