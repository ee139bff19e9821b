package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/fixture"
	"github.com/daplharness/dtestx/internal/suite"
)

// tickLimit is how long the steps of one tick may take. Each wait in them gives up much sooner.
const tickLimit = 30 * time.Second

// Settings shorten the providers' timers, so that a lost message costs little time.
func Settings() map[string]string {
	return map[string]string{
		"DAPL_UCM_REP_TIME": "50", "DAPL_UCM_RTU_TIME": "50", "DAPL_UCM_DREP_TIME": "50", "DAPL_UCM_TIMER": "10",
		"DAPL_UCM_DREQ_RETRY": "8", "DAPL_ACK_TIMER": "14",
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
	// Enough, from the server, ends the run after this cycle.
	Enough bool `json:"e,omitempty"`
}

// player is one rank.
type player struct {
	*suite.T
	Scenario
	adapter *fixture.Adapter
	server  dapl.Address
	// mayBreak and mayLose say what the faults excuse: an error completion, and a lost or repeated datagram.
	mayBreak, mayLose bool
}

// Play runs one rank of a scenario, and fails the case if an invariant does not hold. With a
// limit, it stops at the end of the cycle in which that much time has passed.
func Play(t *suite.T, s Scenario, limit time.Duration) {
	p := &player{T: t, Scenario: s, adapter: fixture.Open(t)}
	p.mayBreak = strings.Contains(s.Fault(), "error:")
	p.mayLose = strings.Contains(s.Fault(), ":data") || strings.Contains(s.Fault(), ":any")
	if s.HasUD() {
		p.adapter.NeedUD()
	}
	p.server = fixture.Share(t, "address", fixture.Target{Address: p.adapter.Address})[0].Address

	t.Step("play")
	var watch growthWatch
	started := time.Now()
	for cycle, enough := 1, false; cycle <= s.Cycles && !enough; cycle++ {
		enough = p.cycle(limit > 0 && time.Since(started) > limit)
		watch.after(t, cycle)
	}
	watch.judge(t)
	t.Barrier("played")
	p.adapter.Close()
	judgeResidue(t)
}

// cycle plays each session once, and returns whether the server has had enough.
func (p *player) cycle(enough bool) bool {
	ends := map[int]*end{}
	ticks := 0
	for id, session := range p.Sessions {
		ticks = max(ticks, session.Start+len(steps))
		if p.Rank() == 0 || p.Rank() == session.Client {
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
		enough = all[0].Enough
	}
	return enough
}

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
	attribute, extended := map[Op]string{Immediate: dapl.AttrImmedData, FetchAdd: dapl.AttrFetchAndAdd, CmpSwap: dapl.AttrCmpAndSwap}[op]
	return !extended || p.adapter.Provider.Specific.True(attribute)
}

func newEnd(p *player, id int, session Session) *end {
	session.Transfers = slices.DeleteFunc(slices.Clone(session.Transfers), func(t Transfer) bool { return !p.can(t.Op) })
	return &end{p: p, Session: session, id: id, serves: p.Rank() == 0}
}

// what names a check for a signature. It holds nothing that shrinking could change.
func (e *end) what(check string) string {
	return fmt.Sprintf("%s %s, %s: %s", pick(e.UD, "UD", "RC"), pick(e.serves, "server", "client"), e.step, check)
}
