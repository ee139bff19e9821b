package book

import (
	"maps"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite/threads"
)

// causes are what a rank did that may lead to events which no call asks for by itself.
type causes struct {
	// Parting is a disconnect, or the free of an endpoint with a connection.
	Parting bool
	// Failure is a transfer that failed, or an overflow.
	Failure bool
	// Unattended is a connect or an accept that may never have an outcome: it was given up, or has a timeout.
	Unattended bool
}

// leftovers are the events that the book took because the case had not.
type leftovers struct {
	causes causes
	left   map[leftover]string
	// allowed holds the numbers that the case leaves on purpose.
	allowed []dapl.EventNumber
	// stopped is true once the case was cut short.
	stopped bool
}

type leftover struct {
	what string
	// byParting and byFailure say which causes explain it.
	byParting, byFailure bool
}

// Allow says that the case leaves events with these numbers on purpose. Their fields are still checked.
func (b *Book) Allow(numbers ...dapl.EventNumber) {
	defer b.lock()()
	b.allowed = append(b.allowed, numbers...)
}

// Disturb says that the case injects faults of its own.
func (b *Book) Disturb() {
	defer b.lock()()
	b.options.Disturbed = true
}

// AllowForeignPeers says that some peers are no ranks, so that nobody can say what they sent.
func (b *Book) AllowForeignPeers() {
	defer b.lock()()
	b.options.Alone, b.options.Disturbed = false, true
}

// Interrupt says that the case was cut short. From then on the book takes no events itself, and misses none:
// they would only repeat, in ways that depend on timing, the failure that stopped the case.
func (b *Book) Interrupt() {
	defer b.lock()()
	b.stopped = true
}

// Sweep takes the events that are queued now, on every adapter.
func (b *Book) Sweep() {
	for _, d := range b.dispatchersOf(nil) {
		b.sweep(d)
	}
}

// dispatchersOf returns those of an adapter, or of all if it is nil.
func (b *Book) dispatchersOf(a *adapter) []*dispatcher {
	defer b.lock()()
	all := slices.Collect(maps.Values(b.dispatchers))
	return slices.DeleteFunc(all, func(d *dispatcher) bool { return a != nil && d.adapter != a })
}

// maxSweep is more than any dispatcher holds. It ends the sweep of one that never runs dry.
const maxSweep = 1 << 20

func (b *Book) sweep(d *dispatcher) {
	b.mu.Lock()
	unsafe := b.stopped || d.stale || d.takers > 0
	b.mu.Unlock()
	var event dapl.Event
	for n := 0; !unsafe && n < maxSweep; n++ {
		if taken, _ := d.Poll(&event); !taken { // A dispatcher that refuses has its events found missing.
			return
		}
		b.leave(d, &event)
	}
}

// leave notes an event that the case did not take, unless it is the plain result of a call.
func (b *Book) leave(d *dispatcher, event *dapl.Event) {
	defer b.lock()()
	l := leftover{what: event.Number.String()}
	switch event.Number {
	case dapl.EventCompletion, dapl.EventIBCompletion:
		if event.DTO.Status == dapl.StatusSuccess {
			return
		}
		flushed := event.DTO.Status == dapl.StatusFlushed
		l = leftover{"a completion with " + event.DTO.Status.String(), flushed, flushed}
	case dapl.EventDisconnected, dapl.EventBroken:
		l.byParting, l.byFailure = true, true
	case dapl.EventAsyncEPBroken:
		l.byFailure = true
		if d.adapter.sharing[event.Async.Handle] {
			l.what += " of an endpoint on a shared queue"
		}
	case dapl.EventRMRBind, dapl.EventSoftware, dapl.EventRequest, dapl.EventUDRequest, dapl.EventEstablished,
		dapl.EventUDEstablished, dapl.EventPeerRejected, dapl.EventNonPeerRejected, dapl.EventAcceptCompletionError,
		dapl.EventUnreachable, dapl.EventTimedOut, dapl.EventUDReject, dapl.EventUDError:
		return
	}
	excused := b.options.Disturbed && event.Number != dapl.EventAsyncEVDOverflow || !defined(event.Number)
	if !excused && !slices.Contains(b.allowed, event.Number) {
		b.left[l] = event.String()
	}
}

// Compare holds what arrived against what was sent, and judges the events that were left over. With several
// ranks, it does all that only after Hear.
func (b *Book) Compare() {
	defer b.lock()()
	for _, a := range b.adapters {
		b.reportGaps(a)
	}
	accounts := append(slices.Clone(b.others), b.account())
	complete := b.options.Alone || b.others != nil
	if complete {
		b.compareMessages(accounts)
		b.compareNotes(accounts)
		b.comparePorts(accounts)
	}
	for l, event := range b.left {
		explains := func(a account) bool { return l.byParting && a.Causes.Parting || l.byFailure && a.Causes.Failure }
		if !slices.ContainsFunc(accounts, explains) && (complete || !l.byParting && !l.byFailure) {
			b.report(Breach{"left over: " + l.what, "no event", event})
		}
	}
	clear(b.left)
	for i := range b.others {
		b.others[i].Causes.Parting = true // They go on to clean up.
	}
}

// Settle takes an adapter's events until none that is owed is missing. Call it before its endpoints are freed,
// which may lose events. It waits only for what the provider's own account of an endpoint's state promises.
func (b *Book) Settle(ia dapl.Handle) {
	b.mu.Lock()
	a := b.adapters[ia]
	b.mu.Unlock()
	if a == nil {
		return
	}
	var missing []Breach
	threads.Await(b.options.Rest, b.options.Rest, func() bool {
		states := b.statesOn(a)
		for _, d := range b.dispatchersOf(a) {
			b.sweep(d)
		}
		missing = b.missing(a, states)
		return len(missing) == 0
	})
	defer b.lock()()
	for _, breach := range missing {
		a.gap(breach)
	}
	b.reportGaps(a)
}

// statesOn asks for the state of each endpoint that has something outstanding.
func (b *Book) statesOn(a *adapter) map[*endpoint]dapl.EPState {
	states := map[*endpoint]dapl.EPState{}
	b.mu.Lock()
	for _, e := range b.endpoints {
		if e.adapter == a && len(e.attempts)+len(e.receives.posts)+len(e.requests.posts) > 0 {
			states[e] = dapl.StateUnconnected
		}
	}
	b.mu.Unlock()
	for e := range states {
		if status, err := e.Status(); err == nil {
			states[e] = status.State
		}
	}
	return states
}

func (b *Book) missing(a *adapter, states map[*endpoint]dapl.EPState) (missing []Breach) {
	defer b.lock()()
	if a.overflowed || b.stopped {
		return nil
	}
	lacks := func(what, which string) { missing = append(missing, Breach{"missing: " + what, which, "no event"}) }
	lacksAny := func(what string, s *stream, d *dispatcher) {
		if at := slices.IndexFunc(s.posts, s.owes); at >= 0 && d != nil && !d.stale && d.takers == 0 {
			lacks(what, "one with "+hex(s.posts[at].cookie))
		}
	}
	for e, state := range states {
		if state == dapl.StateDisconnected && !e.datagram {
			lacksAny("the completion of a receive", e.receives, e.receives.into)
		}
		if state == dapl.StateDisconnected || e.datagram && !b.options.Disturbed {
			lacksAny("the completion of a request", e.requests, e.requests.into)
		}
		if what := b.owedTo(e, state); what != "" {
			lacks(what, "one for "+e.Handle().String()+", which is in "+state.String())
		}
	}
	for _, d := range b.dispatchers {
		if d.adapter == a {
			lacksAny("a software event", &d.software, d)
		}
	}
	return missing
}

// owedTo names the connection event that an endpoint is sure to get, if there is one.
func (b *Book) owedTo(e *endpoint, state dapl.EPState) string {
	if len(e.attempts) == 0 || e.events == nil || e.events.stale || e.events.takers > 0 {
		return ""
	}
	// What needs a peer is owed only if nothing can come between them.
	sure := b.options.Alone && !b.options.Disturbed
	a, over := e.attempts[0], !e.datagram && state == dapl.StateDisconnected
	answered := sure && !b.causes.Unattended && (!a.active || b.unheard > 0)
	switch {
	case e.told, e.warned && slices.ContainsFunc(b.others, func(o account) bool { return o.Causes.Failure }):
	case a.established && (over || sure && state == dapl.StateDisconnectPending):
		return "the end of a connection"
	case !a.established && (over || answered || !e.datagram && state == dapl.StateConnected):
		return "the outcome of a connect or an accept"
	}
	return ""
}
