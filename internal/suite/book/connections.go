package book

import (
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/dapl"
)

// attempt is a connect or an accept. That of a connected endpoint lasts until its connection ends.
type attempt struct {
	active bool
	// asked is the size of a connect's private data.
	asked       int
	timed       bool
	established bool
	// aborted is true once this side has disconnected, or freed the endpoint.
	aborted bool
}

// Altered is told that a call wrote to an argument that it may only read.
func (b *Book) Altered(argument string) {
	defer b.lock()()
	b.report(Breach{argument, "as it was given", "changed by the call"})
}

// Connecting is told of a connect, and whether it has a timeout.
func (b *Book) Connecting(ep dapl.Handle, timed bool, data []byte) func(succeeded bool) {
	defer b.lock()()
	e := b.endpoints[ep]
	if e == nil {
		return nothing
	}
	if b.options.Connects != nil {
		b.options.Connects()
	}
	b.causes.Unattended = b.causes.Unattended || timed
	sent := note{Kind: asking, Datagram: e.datagram, Data: string(data)}
	return b.ifFailed(b.begin(e, &attempt{active: true, asked: len(data), timed: timed}, sent))
}

func (b *Book) begin(e *endpoint, a *attempt, sent note) (withdraw func()) {
	e.attempts, e.told, e.warned = append(e.attempts, a), false, false
	if e.datagram {
		b.sentPorts[port{Active: a.active, Place: placeOf(e.adapter.address), QPN: e.qpn}] = true
	}
	unsend := b.send(sent)
	return func() {
		e.attempts = remove(e.attempts, a)
		unsend()
	}
}

// Disconnecting is told of a disconnect.
func (b *Book) Disconnecting(ep dapl.Handle) {
	defer b.lock()()
	if e := b.endpoints[ep]; e != nil && !e.datagram {
		b.ending(e)
	}
}

func (b *Book) ending(e *endpoint) {
	for _, a := range e.attempts {
		a.aborted, b.causes.Parting = true, true
		b.causes.Unattended = b.causes.Unattended || !a.established
	}
}

func (b *Book) checkConnection(d *dispatcher, event *dapl.Event) {
	candidates := d.endpoints[event.Connection.EP]
	if len(candidates) == 0 {
		b.report(Breach{"connection event: ep_handle", "an endpoint of this dispatcher", event.Connection.EP.String()})
		return
	}
	// A freed endpoint may still be told of its end, ahead of a new one that has its handle.
	for len(candidates) > 1 && !candidates[0].mayStillGet(event.Number) {
		candidates = candidates[1:]
	}
	d.endpoints[event.Connection.EP] = candidates
	e := candidates[0]
	if e.datagram {
		b.checkResolution(e, event)
	} else {
		b.checkConnected(e, event)
	}
	e.last = event.Number
}

func (e *endpoint) mayStillGet(number dapl.EventNumber) bool {
	return len(e.attempts) > 0 && (ends(number) || !e.attempts[0].established && !e.freed)
}

func ends(number dapl.EventNumber) bool {
	return number == dapl.EventDisconnected || number == dapl.EventBroken
}

func (b *Book) uncalledFor(e *endpoint, event *dapl.Event) {
	what := event.Number.String() + " without a connect or an accept"
	if e.last != 0 {
		what = event.Number.String() + " after " + e.last.String()
	}
	b.report(Breach{what, "no event", "one for " + e.Handle().String()})
}

func (b *Book) checkConnected(e *endpoint, event *dapl.Event) {
	number := event.Number
	if len(e.attempts) == 0 || e.attempts[0].established && !ends(number) {
		b.uncalledFor(e, event)
		return
	}
	a := e.attempts[0]
	if !a.established && !a.mayEndIn(number) {
		side := map[bool]string{true: "connect", false: "accept"}[a.active]
		e.adapter.gap(Breach{side + ": outcome: got " + number.String(), "one that the call may have", number.String()})
	}
	switch {
	case number == dapl.EventUDReject: // It says nothing of a connected endpoint, whose connect goes on.
		e.told = true
		return
	case a.active && number == dapl.EventEstablished:
		b.answered(a, note{Kind: accepting}, false, event)
	case a.active && number == dapl.EventPeerRejected:
		b.answered(a, note{Kind: rejecting}, false, event)
	case event.Connection.PrivateDataSize != 0:
		b.report(wrongSize(number.String(), 0, event.Connection.PrivateDataSize, a.asked))
	}
	if a.established = number == dapl.EventEstablished; !a.established {
		e.attempts = e.attempts[1:]
	}
}

// mayEndIn follows dat_ep_connect, dat_cr_accept and dat_ep_disconnect. A transfer may break either side early.
func (a *attempt) mayEndIn(number dapl.EventNumber) bool {
	switch number {
	case dapl.EventEstablished, dapl.EventBroken:
		return true
	case dapl.EventDisconnected:
		return a.aborted || !a.active
	case dapl.EventTimedOut:
		return a.timed
	case dapl.EventPeerRejected, dapl.EventNonPeerRejected, dapl.EventUnreachable:
		return a.active
	}
	return number == dapl.EventAcceptCompletionError && !a.active
}

// answered books the private data that a connect got, to be held against what the ranks sent.
func (b *Book) answered(a *attempt, answer note, doubtful bool, event *dapl.Event) {
	got := event.Connection
	same(b, event.Number.String(), "private_data", got.PrivateDataSize, len(got.PrivateData))
	answer.Data = string(got.PrivateData)
	b.arrivedNotes[arrivedNote{note: answer, echoes: len(answer.Data) == a.asked, doubtful: doubtful}]++
	b.unheard--
}

// checkResolution is for a datagram endpoint, which may have many connects and accepts under way, in any order.
func (b *Book) checkResolution(e *endpoint, event *dapl.Event) {
	x, kind := event.Extension, event.Number.String()
	side := func(active bool) int {
		return slices.IndexFunc(e.attempts, func(a *attempt) bool { return a.active == active })
	}
	at := side(true)
	switch event.Number {
	case dapl.EventUDEstablished:
		if at < 0 || x.Type == dapl.ExtUDPassiveRemoteAH && side(false) >= 0 {
			at = side(false)
		}
	case dapl.EventUDError:
		if side(false) >= 0 {
			at = side(false)
		}
	case dapl.EventBroken:
		if b.causes.Failure && e.last != dapl.EventBroken {
			return // A send failed.
		}
		at = max(at, side(false))
	}
	if at < 0 {
		b.uncalledFor(e, event)
		return
	}
	a := e.attempts[at]
	switch event.Number {
	case dapl.EventUDEstablished:
		a = b.checkRoute(e, a, event)
	case dapl.EventUDReject:
		same(b, kind, "extension type", dapl.ExtUDConnectReject, x.Type)
		// The provider's own refusal has this number too.
		a = e.askerOf(a, event)
		b.answered(a, note{Kind: rejecting, Datagram: true}, true, event)
	case dapl.EventUDError:
		same(b, kind, "extension type", dapl.ExtUDConnectError, x.Type)
	case dapl.EventTimedOut:
		timed := slices.ContainsFunc(e.attempts, func(a *attempt) bool { return a.timed })
		equal(b, kind, "the connect had a timeout", true, timed)
	default:
		b.report(Breach{"datagram connect: outcome: got " + kind, "an event of the UD extension", kind})
	}
	e.attempts = remove(e.attempts, a)
}

// askerOf guesses which of several connects an answer belongs to.
func (e *endpoint) askerOf(oldest *attempt, event *dapl.Event) *attempt {
	for _, a := range e.attempts {
		if a.active && a.asked == event.Connection.PrivateDataSize {
			return a
		}
	}
	return oldest
}

// checkRoute checks a DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED, and returns the attempt that it ends.
func (b *Book) checkRoute(e *endpoint, a *attempt, event *dapl.Event) *attempt {
	x, kind, want := event.Extension, "passive resolution", dapl.ExtUDPassiveRemoteAH
	if a.active {
		kind, want, a = "active resolution", dapl.ExtUDRemoteAH, e.askerOf(a, event)
		b.answered(a, note{Kind: accepting, Datagram: true}, false, event)
	}
	equal(b, kind, "extension type", want, x.Type)
	equal(b, kind, "extension status", dapl.ExtOpSuccess, x.Status)
	if x.RemoteAH.AH == 0 {
		b.report(Breach{kind + ": ah", "an address handle", "NULL"})
	}
	if x.CM == 0 {
		b.report(Breach{"resolution: context", "the record that dat_ib_ud_cm_free takes", fmt.Sprint(x.CM)})
	}
	b.arrivedPorts[port{Active: !a.active, Place: placeOf(x.RemoteAH.Address), QPN: x.RemoteAH.QPN}] = true
	return a
}
