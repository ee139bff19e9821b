package rig

import (
	"cmp"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// Pair is two datagram endpoints of one adapter, each in a zone of its own, and a listener.
type Pair struct {
	T               *suite.T
	Adapter         *fixture.Adapter
	Active, Passive *fixture.Endpoint
	Listener        *fixture.Listener
	// Forth and Back are the resolution that a case starts with, if any.
	Forth, Back *fixture.Route
}

// NewPair opens an adapter for a pair.
func NewPair(t *suite.T, options ...fixture.Option) Pair {
	a := fixture.Open(t)
	return Pair{T: t, Adapter: a, Active: a.Datagram(options...),
		Passive: a.Datagram(append(options, fixture.WithZone(a.Zone()))...), Listener: a.Listen()}
}

// OnPair runs a case on a new pair.
func OnPair(run func(Pair)) func(*suite.T) { return func(t *suite.T) { run(NewPair(t)) } }

// Resolved runs a case on a new pair whose endpoints have been introduced.
func Resolved(run func(Pair)) func(*suite.T) {
	return OnPair(func(p Pair) {
		p.Forth, p.Back = p.Resolve()
		run(p)
	})
}

// Resolve introduces the endpoints.
func (p Pair) Resolve() (forth, back *fixture.Route) { return p.Listener.Resolve(p.Active, p.Passive) }

// Reach fails the case unless the endpoints reach each other on those routes.
func (p Pair) Reach(forth, back *fixture.Route) {
	forth.Reaches(p.Passive)
	back.Reaches(p.Active)
}

// Ask starts a resolution, and returns its request.
func (p Pair) Ask(privateData []byte) *dapl.CR {
	p.Active.Dial(p.Listener.Target, privateData)
	return p.Listener.DatagramRequest()
}

// RegisterUD adds cases that need datagram endpoints. Their basis is the header, unless they have one.
func RegisterUD(cases ...suite.Case) {
	for _, c := range cases {
		c.Needs, c.Basis = c.Needs|suite.UD, cmp.Or(c.Basis, suite.Header("dat_ib_extensions.h"))
		suite.Register(c)
	}
}
