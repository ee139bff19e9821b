package scenario

import (
	"errors"

	"github.com/daplharness/dtestx/dapl"
)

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
