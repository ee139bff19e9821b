package suite

import (
	"context"
	"sync"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite/split"
	"github.com/daplharness/dtestx/internal/suite/threads"
)

// The two processes of a case that has one rank, and is split between two sides. Package split has the mechanism.
const (
	// NearEnd runs the case's text, and has its active endpoints.
	NearEnd = 0
	// FarEnd has its service points and passive endpoints.
	FarEnd = 1
)

// IsSplit reports whether the case's passive ends are in another process.
func (t *T) IsSplit() bool { return t.relay != nil }

// NeedsOneProcess says why what follows makes sense only with both ends in one process. A split run ends here.
func (t *T) NeedsOneProcess(because string) {
	if t.IsSplit() {
		t.unsplittable.Store(true)
		t.Skipf("%s", because)
	}
}

// IsFar reports whether an object lives in the far process of a split case.
func (t *T) IsFar(object dapl.Object) bool { return t.IsSplit() && t.relay.IsFar(object.Handle()) }

// FarAddress is the address of an adapter's twin, if the case is split.
func (t *T) FarAddress(ia *dapl.IA) dapl.Address { return t.relay.FarAddress(ia.Handle()) }

// SyncMemory is for a case that watches memory which a peer writes to, and takes no event meanwhile.
func (t *T) SyncMemory() {
	if t.IsSplit() {
		t.relay.Sync()
	}
}

var errands = map[string]func(*T, []byte) []byte{}

// AtFarEnd defines a function that a split case can have its far process run; call it for a package-level variable.
// The function must not fail or stop the case. If there is no far process, or no longer, the result is zero.
func AtFarEnd[A, R any](name string, run func(*T, A) R) func(*T, A) R {
	errands[name] = func(t *T, body []byte) []byte { return split.Encode(run(t, split.Decode[A](body))) }
	return func(t *T, argument A) (result R) {
		if t.IsSplit() {
			if body, answered := t.relay.Ask(name, split.Encode(argument)); answered {
				return split.Decode[R](body)
			}
		}
		return result
	}
}

// TellFarEnd is AtFarEnd for a function without a result.
func TellFarEnd[A any](name string, run func(*T, A)) func(*T, A) {
	ask := AtFarEnd(name, func(t *T, argument A) Nothing { run(t, argument); return Nothing{} })
	return func(t *T, argument A) { ask(t, argument) }
}

// Nothing is the argument of a function that needs none.
type Nothing struct{}

var (
	farAtRest = AtFarEnd("rest", func(*T, Nothing) bool { return threads.AtRestAfter(200 * time.Microsecond) })
	// farAbandon ends the far process as soon as the near one has failed the group.
	farAbandon = TellFarEnd("abandon", func(t *T, _ Nothing) {
		context.AfterFunc(t.host.Context(), func() { t.finished <- false })
	})
	farFinish = TellFarEnd("finish", func(t *T, completed bool) { t.finished <- completed })
)

// nearHost hides the far process from a case, which was written for one rank.
type nearHost struct{ Host }

func (nearHost) Size() int { return 1 }

func (nearHost) Barrier(context.Context, string) error { return nil }

func (nearHost) Exchange(_ context.Context, _ string, data []byte) ([][]byte, error) {
	return [][]byte{data}, nil
}

// ExecuteSplit is Execute for either process of a split case.
func ExecuteSplit(c Case, host Host, provider harness.Provider, settings Settings) (completed bool, err error) {
	t := newT(c, host, provider, settings)
	defer t.book.Close()
	if host.Rank() == FarEnd {
		return t.serve(), nil
	}
	t.host, t.relay = nearHost{host}, split.Start(host, t.NeedsOneProcess)
	threads.Include(threads.Process{
		AtRest: func() bool { return farAtRest(t, Nothing{}) || t.relay.Gone() },
		Used:   t.relay.FarUsed,
	})
	completed, err = t.execute(c)
	farFinish(t, completed)
	return completed, err
}

// serve answers the near process, and says whether that has run the case to its end.
func (t *T) serve() bool {
	t.finished = make(chan bool, 3)
	go func() {
		split.Serve(t.host, t.Provider.Name, func(name string, body []byte) []byte { return errands[name](t, body) })
		t.finished <- false
	}()
	stopped := sync.OnceFunc(func() {
		t.book.Interrupt()
		t.book.Compare()
	})
	defer context.AfterFunc(t.host.Context(), func() {
		stopped()
		t.host.Regroup()
	})()
	completed := <-t.finished
	if !completed {
		stopped()
	}
	t.book.Compare()
	return completed
}
