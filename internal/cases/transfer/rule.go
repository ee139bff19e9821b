package transfer

import (
	"cmp"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// rule is a case that is yet to be given an area.
type rule struct {
	name, text string
	// only is what a kind must be for the rule to apply.
	only trait
	// basis replaces the kind's own.
	basis suite.Basis
	ranks int
	run   func(Subject)
}

func linked(run func(Link)) func(Subject) { return func(s Subject) { run(s.Link()) } }

// Register adds a case to the area for each shared rule that applies to its kinds, which must have
// the same traits. The case checks them one after the other.
func Register(area string, kinds ...Kind) {
	suite.Generate(area, func() []suite.Case { return declare(area, kinds) })
}

func declare(area string, kinds []Kind) (cases []suite.Case) {
	for _, r := range slices.Concat(dataRules, completionRules, flagRules, stateRules, accessRules) {
		if !kinds[0].is(r.only) {
			continue
		}
		cases = append(cases, suite.Case{
			Name: area + "/" + r.name, Rule: r.text, Basis: cmp.Or(r.basis, kinds[0].Basis()), Ranks: r.ranks,
			Run: func(t *suite.T) {
				for _, kind := range kinds {
					if len(kinds) > 1 {
						t.Step(kind.Call)
					}
					r.run(kind.Subject(t))
				}
			},
		})
	}
	return cases
}

// Subject is a kind of transfer on an open adapter.
type Subject struct {
	Kind    Kind
	T       *suite.T
	Adapter *fixture.Adapter
}

// Subject opens an adapter as Open does.
func (k Kind) Subject(t *suite.T) Subject { return Subject{Kind: k, T: t, Adapter: k.Open(t)} }

// Link is a connection within this process. Near posts the requests.
type Link struct {
	Subject
	Near, Far         *fixture.Endpoint
	NearZone, FarZone *dapl.PZ
}

// Link opens an adapter and connects two of its endpoints.
func (k Kind) Link(t *suite.T, near ...fixture.Option) Link { return k.Subject(t).Link(near...) }

// OnSubject makes the body of a case that starts from an open adapter.
func (k Kind) OnSubject(run func(Subject)) func(*suite.T) {
	return func(t *suite.T) { run(k.Subject(t)) }
}

// OnLink makes the body of a case that starts from a connection.
func (k Kind) OnLink(run func(Link)) func(*suite.T) { return func(t *suite.T) { run(k.Link(t)) } }

// Link connects two new endpoints. The options are for Near.
func (s Subject) Link(near ...fixture.Option) Link { return s.Unlinked(near, nil).Connect() }

// Unlinked creates the endpoints of a link. Each has a zone of its own, so that a key of one end is
// of no use at the other.
func (s Subject) Unlinked(near, far []fixture.Option) Link {
	l := Link{Subject: s, NearZone: s.Adapter.PZ, FarZone: s.Adapter.Zone()}
	l.Near = s.Adapter.Endpoint(near...)
	l.Far = s.Adapter.Endpoint(append(slices.Clip(far), fixture.WithZone(l.FarZone))...)
	return l
}

// Connect connects the endpoints, with Near as the active side.
func (l Link) Connect() Link {
	fixture.Connect(l.Near, l.Far)
	return l
}

// Reverse is the same connection, with the requests posted at the other end.
func (l Link) Reverse() Link {
	l.Near, l.Far, l.NearZone, l.FarZone = l.Far, l.Near, l.FarZone, l.NearZone
	return l
}

// As is the same connection, for another kind of transfer.
func (l Link) As(kind Kind) Link {
	l.Kind = kind
	return l
}

// Settled is the function of that name, for the link's ends.
func (l Link) Settled() { Settled(l.Near, l.Far) }

// Settled fails the case if an event is queued at either end, once a message each way has shown
// that none is still to come.
func Settled(near, far *fixture.Endpoint) {
	stage.Works(near, far)
	NoEvents(near, far)
}

// NoEvents fails the case if an event is queued for any of the endpoints.
func NoEvents(endpoints ...*fixture.Endpoint) {
	for _, e := range endpoints {
		e.Request.Empty("a surplus request completion")
		e.Recv.Empty("a surplus receive completion")
		e.Conn.Empty("a connection event")
		e.Adapter.Async.Empty("an asynchronous event")
	}
}

// Side names this rank's part in a connection between two ranks.
func Side(t *suite.T) string {
	if t.Rank() == fixture.Server {
		return "passive side"
	}
	return "active side"
}
