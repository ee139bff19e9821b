package scenario

import (
	"errors"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/fixture"
	"github.com/daplharness/dtestx/internal/qualifier"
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
}

func (e *end) must(err error) {
	if err != nil {
		e.p.Fatalf(e.what(err.Error()), "session %d", e.id+1)
	}
}

func made[V any](value V, err error) func(*end) V {
	return func(e *end) V {
		e.must(err)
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
	event := e.next(evd, awaited)
	if !slices.Contains(allowed, event.Number) {
		e.p.Fatalf(e.what(event.Number.String()+" in place of the "+awaited), "session %d: %v", e.id+1, event)
	}
	return event
}

func (e *end) create() {
	ia, pz := e.p.adapter.IA, e.p.adapter.PZ
	e.events = made(ia.CreateEVD(queueLength, dapl.StreamConnection, nil))(e)
	e.posted = made(ia.CreateEVD(queueLength, dapl.StreamDTO, nil))(e)
	e.received = made(ia.CreateEVD(queueLength, dapl.StreamDTO, nil))(e)
	attr := e.p.adapter.EPAttr()
	attr.MaxRecvDTOs, attr.MaxRequestDTOs = 2*MaxTransfers, 2*MaxTransfers
	if e.UD {
		attr.Service, attr.MaxMessageSize = dapl.ServiceUD, MaxDatagram+dapl.GRHSize
	}
	e.ep = made(ia.CreateEP(dapl.EPConfig{PZ: pz, RecvEVD: e.received, RequestEVD: e.posted, ConnectEVD: e.events, Attr: &attr}))(e)
	e.prepareMemory()
	if e.serves {
		e.reserved = made(qualifier.Reserve())(e)
		e.requests = made(ia.CreateEVD(queueLength, dapl.StreamCR, nil))(e)
		e.psp = made(ia.CreatePSP(e.reserved.Qualifier, e.requests, dapl.PSPConsumer))(e)
		e.own.Qualifier = e.reserved.Qualifier
	}
}

func (e *end) connect() {
	private := fixture.Pattern(uint64(e.id), e.Private)
	if e.serves {
		request := e.expect(e.requests, "request", pick(e.UD, dapl.EventUDRequest, dapl.EventRequest)).Request.CR
		got := made(request.Query())(e).PrivateData
		fixture.SameBytes(e.p.T, e.what("the request's private data"), private, got[:min(len(got), len(private))])
		if e.Reject {
			e.must(request.Reject(nil))
			return
		}
		e.must(request.Accept(e.ep, nil))
	} else {
		e.must(e.ep.Connect(e.p.server, e.peer.Qualifier, dapl.Forever, private))
		if e.Reject {
			// Which refusal it is has cases of its own.
			e.expect(e.events, "rejection", dapl.EventPeerRejected, dapl.EventNonPeerRejected, dapl.EventUDReject, dapl.EventUDError)
			return
		}
	}
	e.established = e.expect(e.events, "established event", pick(e.UD, dapl.EventUDEstablished, dapl.EventEstablished)).Extension
	if e.UD && e.EarlyFree {
		if err := e.ep.FreeCM(e.established.CM); !errors.Is(err, dapl.ErrNotImplemented) {
			e.must(err)
		}
	}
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
		e.must(e.ep.Close())
		e.unsent, e.unreceived = nil, nil // A freed endpoint owes no completions.
		return
	}
	// A connection that a failed transfer broke may be gone already, or its peer may not know yet.
	broken := e.own.Broken || e.peer.Broken || e.Hasty && e.p.mayBreak
	if acts || broken {
		if err := e.ep.Disconnect(dapl.Abrupt); !broken || !errors.Is(err, dapl.ErrInvalidState) {
			e.must(err)
		}
	}
	allowed := []dapl.EventNumber{dapl.EventDisconnected}
	if broken || e.Hasty || e.End == ClientFrees || e.End == ServerFrees {
		allowed = append(allowed, dapl.EventBroken)
	}
	e.expect(e.events, "disconnect event", allowed...)
	e.collectSends(true)
	for len(e.unreceived) > 0 {
		e.collectReceive(true)
	}
}

func (e *end) free() {
	for name, evd := range map[string]*dapl.EVD{"request": e.requests, "connection event": e.events, "completion": e.posted} {
		var event dapl.Event
		if evd != nil && (evd != e.posted || !e.ep.Closed()) && made(evd.Poll(&event))(e) {
			e.p.Fatalf(e.what("one "+name+" too many: "+event.Number.String()), "session %d: %v", e.id+1, event)
		}
	}
	e.must(e.ep.Close())
	if e.serves {
		e.must(e.psp.Close())
		e.must(e.requests.Close())
		e.reserved.Release()
	}
	e.must(errors.Join(e.memory.Close(), e.received.Close(), e.posted.Close(), e.events.Close()))
}
