package scenario

import (
	"errors"
	"iter"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/host/qualifier"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// steps are the life of a session, one a tick.
var steps = []struct {
	name string
	take func(*end)
}{
	{"create", (*end).create},
	{"connect", (*end).connect},
	{"transfer", (*end).transfer},
	{"verify", (*end).verify},
	{"disconnect", (*end).disconnect},
	{"free", (*end).free},
}

// queueLength leaves room for events that should not come.
const queueLength = 4 * MaxTransfers

// end is one side of a session.
type end struct {
	Session
	p      *player
	id     int
	serves bool
	step   string

	own, peer status

	ep                                 *dapl.EP
	requests, events, posted, received *dapl.EVD
	psp                                *dapl.PSP
	reserved                           *qualifier.Reservation
	memory                             *dapl.LMR
	// established is the event that brought a datagram session its address handle.
	established dapl.ExtensionEvent
	// unsent and unreceived hold the cookies that have yet to complete, in order.
	unsent, unreceived []uint64
	disconnected       bool
	// ended is the event that told of the connection's end, once one has.
	ended *dapl.EventNumber
	// stopRejecting ends the server's watch over a request that it has rejected.
	stopRejecting func()
}

func (e *end) must(err error) {
	if err != nil {
		e.p.Fatalf(e.what(err.Error()), "session %d", e.id+1)
	}
}

func made[V any](value V, err error) func(*end) V {
	return func(e *end) V {
		e.must(err)
		if object, is := any(value).(fixture.Closable); is {
			e.p.keep(object)
		}
		return value
	}
}

// next awaits an event that must come.
func (e *end) next(evd *dapl.EVD, awaited string) dapl.Event {
	event, err := evd.Wait(e.p.Wait())
	if err != nil {
		e.p.Fatalf(e.what("no "+awaited), "session %d: %v", e.id+1, err)
	}
	return event
}

func (e *end) expect(evd *dapl.EVD, awaited string, allowed ...dapl.EventNumber) dapl.Event {
	return e.allow(e.next(evd, awaited), awaited, allowed...)
}

func (e *end) allow(event dapl.Event, awaited string, allowed ...dapl.EventNumber) dapl.Event {
	if !slices.Contains(allowed, event.Number) {
		e.p.Fatalf(e.what(event.Number.String()+" in place of the "+awaited), "session %d: %v", e.id+1, event)
	}
	return event
}

func (e *end) newEVD(streams dapl.EVDFlags) *dapl.EVD {
	return made(e.p.adapter.IA.CreateEVD(queueLength, streams, nil))(e)
}

func (e *end) newEP(events *dapl.EVD, attr dapl.EPAttr) *dapl.EP {
	return made(e.p.adapter.IA.CreateEP(
		dapl.EPConfig{PZ: e.p.adapter.PZ, RecvEVD: e.received, RequestEVD: e.posted, ConnectEVD: events, Attr: &attr}))(e)
}

func (e *end) create() {
	e.events, e.posted, e.received = e.newEVD(dapl.StreamConnection), e.newEVD(dapl.StreamDTO), e.newEVD(dapl.StreamDTO)
	attr := e.p.adapter.EPAttr()
	attr.MaxRecvDTOs, attr.MaxRequestDTOs = 2*MaxTransfers, 2*MaxTransfers
	if e.UD {
		attr.Service, attr.MaxMessageSize = dapl.ServiceUD, MaxDatagram+dapl.GRHSize
	}
	e.ep = e.newEP(e.events, attr)
	e.prepareMemory()
	if e.serves {
		e.requests = e.newEVD(dapl.StreamCR)
		e.listen()
	}
}

// drain yields the events that are there now.
func (e *end) drain(evd *dapl.EVD) iter.Seq[dapl.Event] {
	return func(yield func(dapl.Event) bool) {
		var event dapl.Event
		for made(evd.Poll(&event))(e) && yield(event) {
		}
	}
}

// free first looks for events that nothing called for. They leave the rest of the scenario playable.
func (e *end) free() {
	if e.p.forced && e.own.Broken {
		// An event that the peer's disconnect may cause comes before this refusal.
		stage.Refused(e.p.adapter, stage.UnusedTarget(e.p.adapter))
	}
	for event := range e.drain(e.events) {
		e.judgeLateEvent(event)
	}
	if !e.ep.Closed() { // What becomes of a freed endpoint's completions is the provider's choice.
		for _, evd := range pick(e.UD, []*dapl.EVD{e.posted}, []*dapl.EVD{e.posted, e.received}) {
			for event := range e.drain(evd) {
				e.p.Errorf(e.what("one completion too many"), "session %d: %v", e.id+1, event)
			}
		}
	}
	e.must(e.ep.Close())
	if e.serves {
		e.stopListening()
	}
	e.must(errors.Join(e.memory.Close(), e.received.Close(), e.posted.Close(), e.events.Close()))
}
