package suite

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/internal/host/qualifier"
	"github.com/daplharness/dtestx/internal/suite/book"
	"github.com/daplharness/dtestx/internal/suite/split"
)

// patience is how long a case waits for something that must happen.
const patience = 10 * time.Second

// Forever stands for no deadline.
const Forever = 365 * 24 * time.Hour

// errOutOfPatience ends a Wait. It is also a context.DeadlineExceeded.
var errOutOfPatience = fmt.Errorf("nothing came in time: %w", context.DeadlineExceeded)

// T is one rank of a running case. Its methods may be called from the case's goroutine, and from
// those of Go and Parallel. Those that stop the case do not return.
//
// A failure's signature is made of the step, the "what" of the check and a short form of the
// actual value. Keep counters, addresses and random values out of steps and whats.
type T struct {
	// Provider is the provider under test.
	Provider harness.Provider

	host     Host
	settings Settings
	book     *book.Book
	stretch  atomic.Pointer[stretch]
	// running counts the goroutines of the case.
	running atomic.Int64
	// relay is set in the near process of a split case, and finished in the far one.
	relay        *split.Relay
	finished     chan bool
	unsplittable atomic.Bool

	mu       sync.Mutex
	step     string
	cleanups []func()
	reported map[string]bool
	random   *rand.Rand
}

// Context ends when the case is stopped, by this rank or another.
func (t *T) Context() context.Context { return t.stretch.Load().ctx }

// Wait returns a context for awaiting something that must happen. Its deadline is generous, so
// that a busy machine fails no case.
func (t *T) Wait() context.Context { return t.after(t.Deadline(patience)) }

// Within returns a context that ends after Scale(limit).
func (t *T) Within(limit time.Duration) context.Context { return t.after(t.Scale(limit)) }

func (t *T) after(limit time.Duration) context.Context {
	ctx, cancel := awake.WithTimeout(t.Context(), limit, errOutOfPatience)
	context.AfterFunc(ctx, cancel)
	return ctx
}

// Scale applies --timeout-scale.
func (t *T) Scale(d time.Duration) time.Duration {
	return time.Duration(float64(d) * t.settings.TimeoutScale)
}

// Deadline is Scale for a limit that a sound provider never reaches. Under a debugger there is none.
func (t *T) Deadline(limit time.Duration) time.Duration {
	if t.settings.Debugged {
		return Forever
	}
	return t.Scale(limit)
}

// Thorough is true under --thorough, when a case may widen its own loops.
func (t *T) Thorough() bool { return t.settings.Thorough }

// Rank is this process's number, from 0.
func (t *T) Rank() int { return t.host.Rank() }

// Size is the number of ranks.
func (t *T) Size() int { return t.host.Size() }

// Group is the group of ranks, for tests written against harness.Group.
func (t *T) Group() harness.Group { return t.host }

// Step names what the case does next. Failures, crashes and hangs are reported under it.
func (t *T) Step(name string) {
	if t.stepHere(name) {
		farStep(t, name)
	}
}

var farStep = AtFarEnd("step", (*T).stepHere)

func (t *T) stepHere(name string) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if changed = name != t.step; changed {
		t.step = name
		t.host.Step(name)
	}
	return changed
}

// Logf adds a line to the rank's log, which is shown if the case fails.
func (t *T) Logf(format string, args ...any) { t.host.Logf(format, args...) }

// Rand is this rank's source of random numbers, seeded by --seed. It is not for concurrent use.
func (t *T) Rand() *rand.Rand { return t.random }

func newRandom(seed uint64, name string, rank int) *rand.Rand {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, name, rank)
	return rand.New(rand.NewPCG(seed, hash.Sum64()))
}

// Qualifier returns a new connection qualifier on which nothing listens or will, on the host of this rank's
// service points, until the case does.
func (t *T) Qualifier() uint64 {
	if far := farQualifier(t, Nothing{}); far != 0 {
		return far
	}
	t.haltIfStopped()
	t.NeedsOneProcess("the other side has no free port")
	reservation, err := qualifier.Reserve() // It lasts as long as the process.
	if err != nil {
		t.CannotRun(err)
	}
	return reservation.Qualifier
}

var farQualifier = AtFarEnd("qualifier", func(*T, Nothing) uint64 {
	if reservation, err := qualifier.Reserve(); err == nil {
		return reservation.Qualifier
	}
	return 0
})

// Barrier returns when every rank has reached it.
func (t *T) Barrier(name string) { t.Exchange(name, nil) }

// Exchange contributes data, and returns what each rank contributed.
func (t *T) Exchange(name string, data []byte) [][]byte {
	all, err := t.host.Exchange(t.Context(), name, data)
	if err != nil {
		t.halt(errors.Join(errStopped, err))
	}
	return all
}

// Die kills this rank with SIGKILL. The others' next Barrier returns once it is dead.
func (t *T) Die() { t.host.Die() }

// Freeze stops every thread of this rank, and returns if another calls Thaw. The others' next
// Barrier returns once it has stopped.
func (t *T) Freeze() { t.host.Freeze() }

// Thaw lets a frozen rank go on. It takes part in barriers again.
func (t *T) Thaw(rank int) { t.host.Thaw(rank) }

// Input is what the command that runs an Unlisted case has for it.
func (t *T) Input() []byte { return t.settings.Input }

// Iteration counts the runs of a Sweep, from 1.
func (t *T) Iteration() int { return t.settings.Iteration }

// EndSweep makes this run of a Sweep the last.
func (t *T) EndSweep() { t.host.Emit(Event{SweepEnd: true}) }

// Figure records a resource measurement, which `dtestx diff` compares between runs. It must be
// the same in every run of an unchanged provider, and less must be better.
func (t *T) Figure(name string, value float64) {
	t.host.Emit(Event{Figure: &Figure{Name: name, Value: value}})
}
