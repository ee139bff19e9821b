// Package ud holds the cases of datagram endpoints: resolving addresses, and sending to them.
package ud

import (
	"cmp"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var basis = suite.Header("dat_ib_extensions.h")

// register adds cases that need datagram endpoints. Their basis is the header, unless they have one.
func register(cases ...suite.Case) {
	for _, c := range cases {
		c.Needs |= suite.UD
		c.Basis = cmp.Or(c.Basis, basis)
		suite.Register(c)
	}
}

// pair is two datagram endpoints of one adapter, each in a zone of its own, and a listener.
type pair struct {
	t               *suite.T
	adapter         *fixture.Adapter
	active, passive *fixture.Endpoint
	listener        *fixture.Listener
}

func newPair(t *suite.T, options ...fixture.Option) pair {
	a := fixture.Open(t)
	return pair{
		t: t, adapter: a, active: a.Datagram(options...),
		passive: a.Datagram(append(options, fixture.WithZone(a.Zone()))...), listener: a.Listen(),
	}
}

func (p pair) resolve() (forth, back *fixture.Route) { return p.listener.Resolve(p.active, p.passive) }

// works fails the case unless the endpoints can be introduced, and then reach each other.
func (p pair) works() {
	forth, back := p.resolve()
	forth.Reaches(p.passive)
	back.Reaches(p.active)
}

// ask starts a resolution, and returns its request.
func (p pair) ask(privateData []byte) *dapl.CR {
	p.active.Dial(p.listener.Target, privateData)
	return p.listener.DatagramRequest()
}

// inbox is a posted receive.
type inbox struct {
	*fixture.Buffer
	owner  *fixture.Endpoint
	cookie uint64
}

// listenFor posts a receive with room for a datagram of that size.
func listenFor(e *fixture.Endpoint, size int) inbox {
	t := e.Adapter.T
	in := inbox{e.Buffer(dapl.GRHSize + size), e, t.Rand().Uint64()}
	t.Must(e.PostRecv(in.cookie, 0, in.All()))
	return in
}

// gets awaits the datagram. What the first GRHSize bytes hold is up to the device.
func (in inbox) gets(payload []byte) dapl.Event {
	event := in.owner.Received(in.cookie)
	fixture.Same(in.owner.Adapter.T, "the receive's length", dapl.GRHSize+len(payload), int(event.DTO.Length))
	clear(in.Data[:dapl.GRHSize])
	in.HoldsOnly("the datagram", 0, append(make([]byte, dapl.GRHSize), payload...))
	return event
}

const noteSize = 48

// note is the payload that tell sends for that number.
func note(number int) []byte { return fixture.Pattern(uint64(number), noteSize) }

func tell(route *fixture.Route, number int) {
	route.Send(uint64(number), route.From.Buffer(noteSize).Fill(uint64(number)).All())
}
