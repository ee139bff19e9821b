// Package explore keeps what `dtestx explore` has found: each case plays a shrunk scenario. The
// known findings of these cases are also the ones that exploring does not report as new.
package explore

import (
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

// register completes a case from the scenario that it plays.
func register(c suite.Case, s scenario.Scenario) {
	c.JudgesResidue = true
	s.Clients, s.Cycles = 1, max(s.Cycles, 1)
	for i := range s.Sessions {
		s.Sessions[i].Client = 1
	}
	if err := s.Validate(); err != nil {
		panic(c.Name + ": " + err.Error())
	}
	c.Basis, c.Ranks, c.Fault = suite.Robustness, 1+s.Clients, s.Fault()
	if s.HasUD() {
		c.Needs |= suite.UD
	}
	if c.Fault != "" {
		c.Env = scenario.Settings()
	}
	c.Run = func(t *suite.T) { scenario.PlayForced(t, s) }
	suite.Register(c)
}

var ucmMessages = suite.Only{Kinds: []harness.Kind{harness.UCM},
	Because: "only ucm sends its connection messages over the fabric"}

func init() {
	register(suite.Case{Name: "explore/connections-leave-nothing",
		Rule: "Nothing of a connection piles up, or outlives the adapter."},
		scenario.Scenario{Cycles: scenario.MinWatchedCycles, Sessions: []scenario.Session{{}}})
	register(suite.Case{Name: "explore/early-cm-free-leaves-nothing",
		Rule: "Nothing of a resolution whose CM objects are freed at once piles up, or outlives the adapter."},
		scenario.Scenario{Cycles: scenario.MinWatchedCycles, Sessions: []scenario.Session{{UD: true, EarlyFree: true}}})
	register(suite.Case{Name: "explore/server-frees-leaves-nothing",
		Rule: "Nothing piles up when a server frees its endpoints while they are connected."},
		scenario.Scenario{Cycles: scenario.MinWatchedCycles, Sessions: []scenario.Session{{End: scenario.ServerFrees}}})
	oneSend := []scenario.Transfer{{Op: scenario.Send, Bytes: 8, Segments: 1}}
	register(suite.Case{Name: "explore/broken-connection-ends-once",
		Rule: "An endpoint whose connection a failed transfer has broken gets no second event when its peer disconnects."},
		scenario.Scenario{Cycles: 4, Faults: []string{"error:data:all"},
			Sessions: []scenario.Session{{Transfers: oneSend, End: scenario.ServerDisconnects}}})
	register(suite.Case{Name: "explore/repeated-request", Only: ucmMessages,
		Rule: "A request that is delivered twice reaches the server once."},
		scenario.Scenario{Faults: []string{"duplicate:req:1"}, Sessions: []scenario.Session{{}}})
	register(suite.Case{Name: "explore/lost-reject", Only: ucmMessages,
		Rule: "A request whose reject is lost reaches the server once, and its client is told."},
		scenario.Scenario{Faults: []string{"drop:rej:1"}, Sessions: []scenario.Session{{Reject: true}}})
	register(suite.Case{Name: "explore/rejects-amid-repeated-requests", Only: ucmMessages, Thorough: true,
		Rule: "Rejecting works while the clients are repeating their requests."},
		scenario.Scenario{Faults: []string{scenario.RejectsLost}, Sessions: []scenario.Session{{Reject: true}}})
	register(suite.Case{Name: "explore/free-with-lost-dreq", Only: ucmMessages,
		Rule: "The peer of an endpoint that is freed while connected is told, even if a message is lost."},
		scenario.Scenario{Faults: []string{"drop:dreq:1"}, Sessions: []scenario.Session{{End: scenario.ClientFrees}}})
}
