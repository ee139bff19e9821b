package suite

import (
	"slices"
	"sync"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite/book"
)

// eventsStep is the step of the book's failures, so that a bug has one signature wherever it shows.
const eventsStep = "events"

// eventRest is how long a provider must have had nothing to do before an event that it owes counts as missing.
// A real device and the kernel work unseen meanwhile, so they get longer.
const eventRest, eventRestOnHardware = 250 * time.Millisecond, 5 * time.Second

// maxAccount is the most that a rank tells the others of what it sent. Only a run of hours sends more.
const maxAccount = 1 << 20

func (t *T) openBook() {
	rest := eventRestOnHardware
	if t.Provider.Software {
		rest = eventRest
	}
	t.book = book.Open(book.Options{
		Report: t.breach, Connects: sync.OnceFunc(func() { t.host.Emit(Event{Connects: true}) }),
		Alone: t.Size() == 1, Disturbed: t.settings.Disturbed,
		Padded: t.Provider.Kind == harness.CMA, Rest: t.Scale(rest),
	})
}

func (t *T) breach(breach book.Breach) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.step != "" {
		breach.Actual += " (during " + t.step + ")"
	}
	t.host.Report(result.Failure{
		Step: eventsStep, What: breach.What, Expected: breach.Expected, Actual: breach.Actual,
		Signature: result.Sign(eventsStep, breach.What),
	})
}

// Leaves says that the case may leave errors with these event numbers untaken, on purpose.
func (t *T) Leaves(numbers ...dapl.EventNumber) {
	t.book.Allow(numbers...)
	farLeaves(t, numbers)
}

var farLeaves = TellFarEnd("leaves", func(t *T, numbers []dapl.EventNumber) { t.book.Allow(numbers...) })

// ArmsFaults says that the case injects faults that its declaration does not list.
func (t *T) ArmsFaults() {
	t.book.Disturb()
	farDisturb(t, Nothing{})
}

var farDisturb = TellFarEnd("disturb", func(t *T, _ Nothing) { t.book.Disturb() })

// PlaysPeer says that a case of one rank speaks a provider's wire protocol itself.
func (t *T) PlaysPeer() {
	t.NeedsOneProcess("the case itself plays the peer")
	t.book.AllowForeignPeers()
}

// Settle takes an adapter's remaining events, and fails the case if one that is owed does not come.
func (t *T) Settle(ia *dapl.IA) {
	if ia.Closed() {
		return
	}
	t.book.Settle(ia.Handle())
	if t.IsSplit() {
		farSettle(t, t.relay.FarHandle(ia.Handle()))
	}
}

var farSettle = TellFarEnd("settle", func(t *T, ia dapl.Handle) { t.book.Settle(ia) })

// compareEvents is the barrier at the end of a case. It judges the events that are left before any rank cleans up.
func (t *T) compareEvents() {
	own := t.account(Nothing{})
	others := slices.Delete(t.Exchange("end of the case", own), t.Rank(), t.Rank()+1)
	if t.IsSplit() {
		others = [][]byte{farAccount(t, Nothing{})}
		farCompare(t, [][]byte{own})
	}
	t.compare(others)
}

var (
	farAccount = AtFarEnd("account", (*T).account)
	farCompare = TellFarEnd("compare", (*T).compare)
)

// account takes the events that are left, and returns what this process has sent, if another needs to know.
func (t *T) account(Nothing) []byte {
	t.book.Sweep()
	if t.Size() == 1 && !t.IsSplit() {
		return nil
	}
	if own := t.book.Account(); len(own) <= maxAccount {
		return own
	}
	return nil
}

func (t *T) compare(others [][]byte) {
	// A rank that is dead or frozen cannot say what it sent.
	if len(others) > 0 && !slices.ContainsFunc(others, func(account []byte) bool { return len(account) == 0 }) {
		if err := t.book.Hear(others); err != nil {
			t.CannotRun(err)
		}
	}
	t.book.Compare()
}
