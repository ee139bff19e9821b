package ud

import (
	"fmt"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	rig.RegisterUD(
		suite.Case{Name: "ud/between-processes", Ranks: 2, Run: betweenProcesses,
			Rule: "Datagrams pass between processes in both directions."},
		suite.Case{Name: "ud/many-receivers", Run: rig.OnPair(manyReceivers),
			Rule: "A datagram arrives at the endpoint that its address handle names, and at no other of the adapter."},
		suite.Case{Name: "ud/many-nodes", Ranks: 4, Run: manyNodes,
			Rule: "One endpoint reaches each of several peers, and hears from each."},
		suite.Case{Name: "ud/one-peer-leaves", Basis: suite.Robustness, Ranks: 3, Run: onePeerLeaves,
			Rule: "When one peer of a datagram endpoint leaves, the endpoint keeps its receives and still reaches the other."},
		suite.Case{Name: "ud/shared-lid", Ranks: 3, RanksPerNode: 2, Run: sharedLID,
			Rule: "Freeing the way to one of two peers behind one LID leaves the way to the other, " +
				"and the first can be resolved anew."},
		suite.Case{Name: "ud/peer-restarts", Basis: suite.Robustness, Ranks: 2, Run: peerRestarts,
			Rule: "A peer that closes its adapter and comes back on the same LID is a new peer, whichever side asks."},
		suite.Case{Name: "ud/usable-after-cm-free", Run: rig.OnPair(usableAfterCMFree),
			Only: suite.Only{Kinds: []harness.Kind{harness.UCM}, Because: "only ucm has dat_ib_ud_cm_free"},
			Rule: "An address handle still works after dat_ib_ud_cm_free, and the peer can be resolved again."},
	)
}

// trade has every rank send a note and get one.
func trade(route *fixture.Route, mine, theirs int) {
	in := listenFor(route.From, noteSize)
	route.From.Adapter.T.Barrier("ready for notes")
	tell(route, mine)
	in.gets(note(theirs))
}

func betweenProcesses(t *suite.T) {
	trade(fixture.ResolveAcross(fixture.Open(t).Datagram()), t.Rank(), 1-t.Rank())
}

func manyReceivers(p rig.Pair) {
	var routes []*fixture.Route
	var inboxes []inbox
	for range 5 {
		e := p.Adapter.Datagram()
		route, _ := p.Listener.Resolve(p.Active, e)
		routes, inboxes = append(routes, route), append(inboxes, listenFor(e, noteSize))
	}
	order := []int{3, 0, 4, 2, 1}
	for done, i := range order {
		tell(routes[i], i)
		inboxes[i].gets(note(i))
		for _, waiting := range order[done+1:] {
			inboxes[waiting].owner.Recv.Empty("a datagram for another endpoint")
		}
	}
}

// star joins the endpoint of the last rank, the hub, to those of the others. Every rank makes the
// same calls.
type star struct {
	t        *suite.T
	e        *fixture.Endpoint
	listener *fixture.Listener
	hub      int
	// routes lead to the ranks that this one has met.
	routes map[int]*fixture.Route
	notes  int
}

func newStar(t *suite.T) *star {
	s := &star{t: t, hub: t.Size() - 1, routes: map[int]*fixture.Route{}}
	s.open()
	return s
}

func (s *star) open() {
	a := fixture.Open(s.t)
	s.e, s.listener = a.Datagram(), a.Listen()
}

func (s *star) meet(active, passive int) {
	targets := fixture.Share(s.t, "listening", s.listener.Target)
	switch s.t.Rank() {
	case active:
		s.e.Dial(targets[passive], nil)
		s.routes[passive] = s.e.Resolved()
	case passive:
		s.routes[active] = s.listener.Answer(s.e)
	}
	s.t.Barrier("met")
}

// talk passes a note from the spoke to the hub, and one back.
func (s *star) talk(spoke int) {
	s.notes += 2
	var in inbox
	if s.t.Rank() == spoke || s.t.Rank() == s.hub {
		in = listenFor(s.e, noteSize)
	}
	s.t.Barrier("ready for notes")
	switch s.t.Rank() {
	case spoke:
		tell(s.routes[s.hub], s.notes)
		in.gets(note(s.notes + 1))
	case s.hub:
		in.gets(note(s.notes))
		tell(s.routes[spoke], s.notes+1)
	}
	s.t.Barrier("talked")
}

func manyNodes(t *suite.T) {
	s := newStar(t)
	s.meet(s.hub, 0)
	s.meet(1, s.hub)
	s.meet(s.hub, 2)
	for _, spoke := range []int{1, 0, 2} {
		s.talk(spoke)
	}
}

func onePeerLeaves(t *suite.T) {
	const leaver, stayer = 0, 1
	s := newStar(t)
	s.meet(leaver, s.hub)
	s.meet(s.hub, leaver)
	s.meet(stayer, s.hub)
	s.talk(leaver)
	in := listenFor(s.e, noteSize)
	t.Barrier("posted")
	if t.Rank() == leaver {
		s.e.Adapter.Close()
	}
	t.Barrier("left")
	t.Step("after one has left")
	// This goes through the hub's connection manager after whatever the leaver sent it.
	s.meet(s.hub, stayer)
	switch t.Rank() {
	case stayer:
		tell(s.routes[s.hub], 1)
		in.gets(note(2))
	case s.hub:
		in.gets(note(1))
		tell(s.routes[leaver], 3)
		tell(s.routes[stayer], 2)
		s.e.Conn.Empty("a connection event")
	}
}

func sharedLID(t *suite.T) {
	const freed, kept = 0, 1
	s := newStar(t)
	lids := fixture.Share(t, "LID", s.e.Adapter.Device().LID)
	if lids[freed] != lids[kept] || lids[kept] == lids[s.hub] {
		t.CannotRun(fmt.Errorf("the ranks have the LIDs %v; only the first two should be equal", lids))
	}
	s.meet(s.hub, freed)
	s.meet(s.hub, kept)
	s.talk(freed)
	s.talk(kept)
	t.Step("after one is freed")
	if t.Rank() == s.hub {
		s.routes[freed].Free()
	}
	s.talk(kept)
	s.meet(s.hub, freed)
	s.talk(freed)
	s.talk(kept)
}

func peerRestarts(t *suite.T) {
	const peer = 0
	s := newStar(t)
	for life, active := range []int{peer, peer, s.hub, s.hub} {
		t.Step(fmt.Sprintf("life %d", life+1))
		if life > 0 && t.Rank() == peer {
			s.e.Adapter.Close()
			s.open()
		}
		s.meet(active, peer+s.hub-active)
		s.talk(peer)
	}
}

func usableAfterCMFree(p rig.Pair) {
	for range 3 {
		forth, back := p.Resolve()
		p.T.Must(p.Active.FreeCM(forth.Event.Extension.CM))
		p.Reach(forth, back)
	}
}
