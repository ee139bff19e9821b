package scenario

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/host/qualifier"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

const (
	// listenTries allows for qualifiers that are in use though reserved: each cma endpoint on the host
	// takes one of rdmacm's ports at random, and a service point that ucm leaks keeps its own.
	listenTries = 16
	// recentQualifiers covers several cycles of the largest scenario.
	recentQualifiers = 4 * MaxSessions
	// stall is longer than the shortened timers need to make up for lost messages.
	stall = 500 * time.Millisecond
	// rejectLimit is shorter than any wait for an event. A reject that deadlocks can stop the provider's
	// thread too, and must be reported before the other sessions, which only miss their events.
	rejectLimit = 7 * time.Second
)

// refusals are the ways in which a connect may be told no. Which is right has cases of its own.
var refusals = append(stage.Refusals(), dapl.EventUDError)

func (e *end) listen() {
	for try := 1; ; try++ {
		var err error
		e.reserved = e.p.reserve()
		e.psp, err = e.p.adapter.IA.CreatePSP(e.reserved.Qualifier, e.requests, dapl.PSPConsumer)
		if try == listenTries || !errors.Is(err, dapl.ErrConnQualInUse) {
			e.must(err)
			e.p.keep(e.psp)
			e.own.Qualifier = e.reserved.Qualifier
			return
		}
		e.reserved.Release()
	}
}

// reserve avoids the qualifiers of recent sessions, whose late messages would reach the new one.
func (p *player) reserve() *qualifier.Reservation {
	p.reserving.Lock()
	defer p.reserving.Unlock()
	for {
		reserved, err := qualifier.Reserve()
		if err != nil {
			p.CannotRun(err)
		}
		if !slices.Contains(p.recent, reserved.Qualifier) {
			p.recent = append(p.recent[max(0, len(p.recent)-recentQualifiers):], reserved.Qualifier)
			return reserved
		}
		defer reserved.Release() // Until then the kernel cannot choose it again.
	}
}

func (e *end) stopListening() {
	if e.stopRejecting != nil {
		e.stopRejecting()
	}
	for event := range e.drain(e.requests) {
		e.rejectRepeat(event)
	}
	e.must(e.psp.Close())
	e.reserved.Release()
	for event := range e.drain(e.requests) {
		// It came just before the service point went, which now holds the dispatcher until the adapter closes.
		e.rejectRepeat(event)
		return
	}
	e.must(e.requests.Close())
}

func (e *end) connect() {
	private := fixture.Pattern(uint64(e.id), e.Private)
	established := pick(e.UD, dapl.EventUDEstablished, dapl.EventEstablished)
	if e.serves {
		e.answer(private)
	} else {
		e.must(e.ep.Connect(e.p.server, e.peer.Qualifier, dapl.Forever, private))
	}
	switch {
	case !e.Reject:
		e.established = e.outcome("established event", established).Extension
	case !e.serves:
		e.outcome("rejection", refusals...)
	}
	if e.EarlyFree {
		err := e.ep.FreeCM(e.established.CM)
		if !errors.Is(err, dapl.ErrNotImplemented) || e.p.adapter.Offered().Owes(offer.CMFree) {
			e.must(err)
		}
	}
}

func (e *end) answer(private []byte) {
	request := e.expect(e.requests, "request", pick(e.UD, dapl.EventUDRequest, dapl.EventRequest)).Request.CR
	got := made(request.Query())(e).PrivateData
	fixture.SameBytes(e.p.T, e.what("the request's private data"), private, got[:min(len(got), len(private))])
	if !e.Reject {
		e.must(request.Accept(e.ep, nil))
		return
	}
	e.reject(request)
	if e.p.mayLoseReject {
		e.keepRejecting()
	}
}

// keepRejecting answers a client that has missed its reject, and so asks again.
func (e *end) keepRejecting() {
	ctx, cancel := context.WithCancel(e.p.Context())
	wait := e.p.Go(func() {
		for event, err := e.requests.Wait(ctx); err == nil; event, err = e.requests.Wait(ctx) {
			e.rejectRepeat(event)
		}
	})
	e.stopRejecting = func() {
		cancel()
		wait()
	}
}

func (e *end) rejectRepeat(event dapl.Event) {
	what := e.role() + ": " + pick(e.Reject, "a rejected", "an accepted") + " request comes again"
	e.p.Errorf(what, "session %d: %v", e.id+1, event)
	e.reject(event.Request.CR)
}

func (e *end) reject(request *dapl.CR) {
	if e.p.forced {
		e.must(e.rejectForced(request))
		return
	}
	e.p.Returns("dat_cr_reject", rejectLimit, func() { e.must(request.Reject(nil)) })
}

// outcome awaits the event that ends a connect or an accept.
func (e *end) outcome(awaited string, allowed ...dapl.EventNumber) dapl.Event {
	if !e.serves && (e.p.mayLoseRequest || e.p.mayLoseReject) {
		if event, err := e.events.Wait(e.p.briefly()); err == nil {
			return e.allow(event, awaited, allowed...)
		}
		e.wakeTimers()
	}
	return e.expect(e.events, awaited, allowed...)
}

// briefly returns a context that ends after a stall. It is not scaled: ending too soon does no harm.
func (p *player) briefly() context.Context {
	ctx, cancel := context.WithTimeout(p.Context(), stall)
	context.AfterFunc(ctx, cancel)
	return ctx
}

// wakeTimers makes a connect that nobody listens for. ucm may leave the timer of an unanswered request
// unarmed until its thread next has work. That has cases of its own. Here it would cost a whole
// timeout, and look like any other connect that has no outcome.
func (e *end) wakeTimers() {
	unused := e.p.reserve()
	defer unused.Release()
	events := e.newEVD(dapl.StreamConnection)
	ep := e.newEP(events, e.p.adapter.EPAttr())
	e.must(ep.Connect(e.p.adapter.Address, unused.Qualifier, dapl.Forever, nil))
	e.expect(events, "refusal of a connect without a listener", refusals...)
	e.must(errors.Join(ep.Close(), events.Close()))
}

// ends reports whether this side ends the connection, and whether by freeing its endpoint.
func (e *end) ends() (acts, frees bool) {
	frees = e.End == pick(e.serves, ServerFrees, ClientFrees)
	return frees || e.End == BothDisconnect || e.End == pick(e.serves, ServerDisconnects, ClientDisconnects), frees
}

func (e *end) disconnect() {
	if e.UD || e.Reject || e.disconnected {
		return
	}
	e.disconnected = true
	acts, frees := e.ends()
	if frees {
		e.must(e.freeConnected())
		return
	}
	// A connection that a failed transfer broke may be gone already, or its peer may not know yet.
	broken := e.own.Broken || e.peer.Broken || e.Hasty && e.p.mayBreak
	if acts || broken {
		if err := e.ep.Disconnect(dapl.Abrupt); !broken || !errors.Is(err, dapl.ErrInvalidState) {
			e.must(err)
		}
	}
	peerFrees := e.End == ClientFrees || e.End == ServerFrees
	allowed := []dapl.EventNumber{dapl.EventDisconnected}
	if broken || e.Hasty || peerFrees {
		allowed = append(allowed, dapl.EventBroken)
	}
	const awaited = "disconnect event"
	var event dapl.Event
	if peerFrees && !broken && e.p.mayLoseDisconnect {
		var err error
		if event, err = e.events.Wait(e.p.Within(stall)); err != nil {
			e.p.Errorf(e.role()+": no disconnect event after the peer's dat_ep_free and a lost DREQ", "session %d", e.id+1)
			e.must(e.ep.Close())
			return
		}
	} else {
		event = e.next(e.events, awaited)
	}
	e.ended = new(e.allow(event, awaited, allowed...).Number)
	e.collectSends(true)
	for len(e.unreceived) > 0 {
		e.collectReceive(true)
	}
}

// judgeLateEvent fails for a connection event that comes after all that were due. An end that
// nobody awaited may be told once: that of a freed endpoint, and that of a datagram endpoint whose
// send failed.
func (e *end) judgeLateEvent(event dapl.Event) {
	broken := event.Number == dapl.EventBroken
	switch {
	case e.ended != nil:
		e.p.Errorf(e.what(event.Number.String()+" after "+e.ended.String()), "session %d: %v", e.id+1, event)
	case e.ep.Closed() && (broken || event.Number == dapl.EventDisconnected), e.UD && e.own.Broken && broken:
		e.ended = new(event.Number)
	default:
		e.p.Errorf(e.what("one connection event too many: "+event.Number.String()), "session %d: %v", e.id+1, event)
	}
}
