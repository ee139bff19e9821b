// Package book keeps the account of one process's events. The bindings tell it of each call that asks for an
// event, and of each event that is taken. It checks the fields that DAT defines, and that every event was called
// for. [Book.Settle] finds those that are missing, and [Book.Compare] holds what arrived against what the ranks sent.
//
// It knows what may happen, and not what a case means to happen: which status or which refusal is the right one
// is for the case to say.
package book

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/base/callhook"
)

// Breach is one thing that is wrong with the events. What is the same in every run; the rest need not be.
type Breach struct{ What, Expected, Actual string }

// Options say what the process may expect.
type Options struct {
	// Report receives each kind of breach once. It must return, and make no DAT call.
	Report func(Breach)
	// Connects, if set, is called for each connect.
	Connects func()
	// Alone is true if all peers are in this process.
	Alone bool
	// Disturbed is true if faults or short timers may lose messages, repeat them, or end connections.
	Disturbed bool
	// Padded is true if the transport pads private data.
	Padded bool
	// Rest is how long the process must have had nothing to do before an event counts as missing.
	Rest time.Duration
}

// Book is the account. Its lock is never held during a DAT call, so the provider's races stay as they are.
type Book struct {
	options Options
	stop    func()
	frees   atomic.Uint64

	mu sync.Mutex
	// clock orders the beginnings and ends of posts.
	clock       uint64
	adapters    map[dapl.Handle]*adapter
	dispatchers map[dapl.Handle]*dispatcher
	endpoints   map[dapl.Handle]*endpoint
	pools       map[dapl.Handle]*stream
	requests    map[dapl.Handle]*request
	mail
	leftovers
	reported map[string]bool
}

// Open starts to watch the process's DAT calls.
func Open(options Options) *Book {
	b := &Book{
		options: options, adapters: map[dapl.Handle]*adapter{}, dispatchers: map[dapl.Handle]*dispatcher{},
		endpoints: map[dapl.Handle]*endpoint{}, pools: map[dapl.Handle]*stream{}, requests: map[dapl.Handle]*request{},
		mail: newMail(), leftovers: leftovers{left: map[leftover]string{}}, reported: map[string]bool{},
	}
	b.stop = callhook.Observer.Set(b)
	return b
}

// Close stops watching.
func (b *Book) Close() { b.stop() }

// Progress grows whenever an object is freed.
func (b *Book) Progress() uint64 { return b.frees.Load() }

func (b *Book) lock() (unlock func()) {
	b.mu.Lock()
	return b.mu.Unlock
}

// ifFailed returns the end of a call that was booked before it was made, as its event may be taken before it returns.
func (b *Book) ifFailed(withdraw func()) func(bool) {
	return func(succeeded bool) {
		if !succeeded {
			defer b.lock()()
			withdraw()
		}
	}
}

func nothing(bool) {}

func (b *Book) report(breach Breach) {
	if !b.reported[breach.What] {
		b.reported[breach.What] = true
		b.options.Report(breach)
	}
}

// same checks a field whose value differs between runs.
func same[V comparable](b *Book, kind, field string, want, got V) {
	if want != got && !b.reported[kind+": "+field] {
		b.report(Breach{kind + ": " + field, fmt.Sprint(want), fmt.Sprint(got)})
	}
}

// equal checks a field whose wrong value is the same in every run.
func equal[V comparable](b *Book, kind, field string, want, got V) {
	if want != got {
		b.report(Breach{fmt.Sprintf("%s: %s: got %v", kind, field, got), fmt.Sprint(want), fmt.Sprint(got)})
	}
}

// Taking is told of a wait or a dequeue, and then of its event.
func (b *Book) Taking(evd dapl.Handle) func(event dapl.Event, taken bool) {
	defer b.lock()()
	d := b.dispatchers[evd]
	if d == nil {
		return func(dapl.Event, bool) {}
	}
	d.takers++
	d.contended = d.contended || d.takers > 1
	return func(event dapl.Event, taken bool) {
		defer b.lock()()
		d.takers--
		if taken {
			b.check(d, &event)
		}
	}
}

func (b *Book) check(d *dispatcher, event *dapl.Event) {
	same(b, "any event", "evd_handle", d.Handle(), event.EVD)
	switch event.Number {
	case dapl.EventCompletion, dapl.EventIBCompletion:
		b.checkCompletion(d, event)
	case dapl.EventRMRBind:
		b.checkBind(d, event)
	case dapl.EventSoftware:
		b.checkSoftware(d, event)
	case dapl.EventRequest, dapl.EventUDRequest:
		b.checkRequest(d, event)
	case dapl.EventEstablished, dapl.EventPeerRejected, dapl.EventNonPeerRejected, dapl.EventAcceptCompletionError,
		dapl.EventDisconnected, dapl.EventBroken, dapl.EventTimedOut, dapl.EventUnreachable,
		dapl.EventUDEstablished, dapl.EventUDReject, dapl.EventUDError:
		b.checkConnection(d, event)
	default:
		b.checkAsync(d, event)
	}
}
