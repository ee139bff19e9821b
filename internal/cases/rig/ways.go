package rig

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// Way is one way in which a datagram endpoint comes to have dealt with a peer. It returns the routes that it
// leaves the pair's Active endpoint with, which need not be the side that asks.
type Way struct {
	Name string
	Meet func(Pair) []*fixture.Route
}

// Ways holds them all.
var Ways = []Way{
	{"active", func(p Pair) []*fixture.Route { return []*fixture.Route{p.asks()} }},
	{"passive", func(p Pair) []*fixture.Route { return []*fixture.Route{p.answers()} }},
	{"repeated", func(p Pair) []*fixture.Route { return []*fixture.Route{p.asks(), p.answers(), p.asks()} }},
	{"rejected", func(p Pair) []*fixture.Route {
		p.Rejected(nil, nil)
		return nil
	}},
	{"rejected, then accepted", func(p Pair) []*fixture.Route {
		p.Rejected(nil, nil)
		return []*fixture.Route{p.asks()}
	}},
}

func (p Pair) asks() *fixture.Route {
	forth, _ := p.Resolve()
	return forth
}

func (p Pair) answers() *fixture.Route {
	_, back := p.Listener.Resolve(p.Passive, p.Active)
	return back
}

// Rejected has a request rejected, with that private data each way, and returns the event.
func (p Pair) Rejected(request, answer []byte) dapl.Event {
	p.T.Must(p.Ask(request).Reject(answer))
	return p.Active.Expect(dapl.EventUDReject)
}

// Renewed is the pair with two new endpoints. The options are for Active.
func (p Pair) Renewed(options ...fixture.Option) Pair {
	p.Active, p.Passive = p.Adapter.Datagram(options...), p.Adapter.Datagram()
	return p
}
