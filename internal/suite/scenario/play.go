package scenario

import (
	"slices"
	"sync"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// tickLimit is how long the steps of one tick may take. Each wait in them gives up much sooner.
const tickLimit = 30 * time.Second

// Settings shorten the providers' timers, so that a lost message costs little time.
func Settings() map[string]string {
	return map[string]string{
		"DAPL_UCM_REP_TIME": "50", "DAPL_UCM_RTU_TIME": "50", "DAPL_UCM_DREP_TIME": "50", "DAPL_UCM_TIMER": "10",
		"DAPL_UCM_DREQ_RETRY": "4", "DAPL_ACK_TIMER": "14",
	}
}

// status is what one side of a session tells the other after each tick.
type status struct {
	Qualifier uint64             `json:"q,omitempty"`
	Memory    dapl.RemoteSegment `json:"m,omitzero"`
	// Done counts its transfers that succeeded, and Broken is true if one did not.
	Done   int  `json:"d,omitempty"`
	Broken bool `json:"b,omitempty"`
}

// news is what a rank tells the others after each tick.
type news struct {
	Sessions map[int]status `json:"s"`
	// Enough, from any rank, ends the run after this cycle.
	Enough bool `json:"e,omitempty"`
}

// player is one rank.
type player struct {
	*suite.T
	Scenario
	adapter *fixture.Adapter
	server  dapl.Address
	hazards
	// forced has ucm and scm lose the races that their known findings are about.
	forced bool

	reserving sync.Mutex
	recent    []uint64

	keeping sync.Mutex
	// kept holds the objects of this cycle.
	kept []fixture.Closable
}

// keep notes an object, so that it is freed if the scenario stops before its session does that.
func (p *player) keep(object fixture.Closable) {
	p.keeping.Lock()
	defer p.keeping.Unlock()
	p.kept = append(p.kept, object)
}

func (p *player) handOver() {
	p.keeping.Lock()
	defer p.keeping.Unlock()
	for _, object := range p.kept {
		p.adapter.Own(object)
	}
}

// Play runs one rank of a scenario, and fails the case if an invariant does not hold. It returns
// the number of cycles played. They are fewer than asked once a process has grown by much, or if
// last, which may be nil, says before a cycle that it is to be the last.
func Play(t *suite.T, s Scenario, last func() bool) int { return play(t, s, last, false) }

// PlayForced is Play for a scenario of one session, with the same failures in every run.
func PlayForced(t *suite.T, s Scenario) { play(t, s, nil, t.Provider.Kind != harness.CMA) }

func play(t *suite.T, s Scenario, last func() bool, forced bool) int {
	p := &player{T: t, Scenario: s, adapter: fixture.Open(t), hazards: hazardsOf(s), forced: forced}
	t.Cleanup(p.handOver)
	if s.HasUD() {
		p.adapter.NeedUD()
	}
	p.server = fixture.Share(t, "address", fixture.Target{Address: p.adapter.Address})[0].Address

	t.Step("play")
	var watch growthWatch
	for cycle, enough := 1, false; cycle <= s.Cycles && !enough; cycle++ {
		enough = p.cycle(last != nil && last() || watch.overgrown(t))
		watch.after(t, cycle)
	}
	sessions := len(slices.DeleteFunc(slices.Clone(s.Sessions), func(s Session) bool { return !p.takesPart(s) }))
	watch.judge(t, sessions)
	t.Barrier("played")
	p.adapter.Close()
	judgeResidue(t, sessions*watch.cycles)
	return watch.cycles
}

// cycle plays each session once, and returns whether any rank has had enough.
func (p *player) cycle(enough bool) bool {
	ends := map[int]*end{}
	ticks := 0
	for id, session := range p.Sessions {
		ticks = max(ticks, session.Start+len(steps))
		if p.takesPart(session) {
			ends[id] = newEnd(p, id, session)
		}
	}
	for tick := range ticks {
		var live []*end
		for _, e := range ends {
			if tick >= e.Start && tick < e.Start+len(steps) {
				live = append(live, e)
			}
		}
		p.tick(tick, live)
		own := news{Sessions: map[int]status{}, Enough: enough}
		for _, e := range live {
			own.Sessions[e.id] = e.own
		}
		all := fixture.Share(p.T, "tick", own)
		for _, e := range live {
			e.peer = all[pick(e.serves, e.Client, 0)].Sessions[e.id]
		}
		enough = slices.ContainsFunc(all, func(n news) bool { return n.Enough })
	}
	p.kept = nil
	return enough
}

func (p *player) takesPart(s Session) bool { return p.Rank() == 0 || p.Rank() == s.Client }

func (p *player) tick(tick int, live []*end) {
	p.Parallel(len(live), func(i int) {
		e := live[i]
		step := steps[tick-e.Start]
		e.step = step.name
		p.Returns(e.what("the step"), tickLimit, func() { step.take(e) })
	})
}

// can reports whether the provider has an operation. One that it lacks is left out.
func (p *player) can(op Op) bool {
	feature, extended := map[Op]offer.Feature{
		Immediate: offer.Immediate, FetchAdd: offer.FetchAndAdd, CmpSwap: offer.CmpAndSwap,
	}[op]
	return !extended || p.adapter.Offers(feature)
}

func newEnd(p *player, id int, session Session) *end {
	session.Transfers = slices.DeleteFunc(slices.Clone(session.Transfers), func(t Transfer) bool { return !p.can(t.Op) })
	return &end{p: p, Session: session, id: id, serves: p.Rank() == 0}
}

func (e *end) role() string { return pick(e.UD, "UD ", "RC ") + pick(e.serves, "server", "client") }

// what names a check for a signature. It holds nothing that shrinking could change.
func (e *end) what(check string) string { return e.role() + ", " + e.step + ": " + check }

// hazards is what a scenario's faults may do, and so what the player must be ready for.
type hazards struct {
	// mayBreak is an error completion, and mayLose a datagram that is lost, late or repeated.
	mayBreak, mayLose bool
	// These are ucm's messages.
	mayLoseRequest, mayLoseReject, mayLoseDisconnect bool
}

// hazardsOf takes a valid scenario.
func hazardsOf(s Scenario) hazards {
	plan, _ := fault.Parse(s.Fault())
	var h hazards
	for _, wire := range plan.Wire {
		outage := wire.Action == fault.PortDown || wire.Action == fault.Partition
		hits := func(message, class fault.Message) bool {
			return outage || slices.Contains([]fault.Message{message, class, fault.Any}, wire.Message)
		}
		loses := outage || wire.Action == fault.Drop || wire.Action == fault.ErrorCompletion
		h.mayBreak = h.mayBreak || hits(fault.Data, fault.Data) && (outage || wire.Action == fault.ErrorCompletion)
		h.mayLose = h.mayLose || hits(fault.Data, fault.Data)
		h.mayLoseRequest = h.mayLoseRequest || loses && hits(fault.REQ, fault.CM)
		h.mayLoseReject = h.mayLoseReject || loses && hits(fault.REJ, fault.CM)
		h.mayLoseDisconnect = h.mayLoseDisconnect || loses && hits(fault.DREQ, fault.CM)
	}
	return h
}
