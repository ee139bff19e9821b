package scenario

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func has(s Scenario, op Op) bool {
	return slices.ContainsFunc(s.Sessions, func(session Session) bool {
		return slices.ContainsFunc(session.Transfers, func(t Transfer) bool { return t.Op == op })
	})
}

func TestShrinkKeepsOnlyTheCause(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, _ := drawScenario(t, 12)
		if !has(s, Read) {
			t.Skip("nothing to find")
		}
		s.Cycles = rapid.IntRange(1, MaxCycles).Draw(t, "cycles")
		before, _ := json.Marshal(s)
		shrunk := Shrink(s, func(candidate Scenario) bool {
			require.NoError(t, candidate.Validate())
			return has(candidate, Read)
		})
		assert.Regexp(t, `^tick 0: client 1 connects, (client|server) read 8 B, client disconnects$`, shrunk.String())
		assert.Equal(t, 1, shrunk.Clients)
		after, _ := json.Marshal(s)
		assert.JSONEq(t, string(before), string(after), "the original is left as it was")
	})
}

func TestShrinkEndsWhateverFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, _ := drawScenario(t, 6)
		tried, salt := 0, rapid.IntRange(2, 5).Draw(t, "salt")
		Shrink(s, func(candidate Scenario) bool {
			tried++
			require.Less(t, tried, 100_000)
			require.NoError(t, candidate.Validate())
			return len(candidate.String())%salt == 0
		})
	})
}

func TestShrinkMovesAFaultToTheSessionThatIsLeft(t *testing.T) {
	s := Scenario{Clients: 2, Cycles: 1, Faults: []string{"delay:req:1", "drop:rtu:3"},
		Sessions: []Session{{Client: 1}, {Client: 1}, {Client: 2, Start: 4}}}
	shrunk := Shrink(s, func(c Scenario) bool {
		return strings.Contains(c.Fault(), "drop:rtu:1") || strings.Contains(c.Fault(), "drop:rtu:3") && len(c.Sessions) == 3
	})
	want := Scenario{Clients: 1, Cycles: 1, Faults: []string{"drop:rtu:1"}, Sessions: []Session{{Client: 1}}}
	assert.Equal(t, want, shrunk)
}

func TestShrinkKeepsTheCyclesThatGrowthNeeds(t *testing.T) {
	s := Scenario{Clients: 1, Cycles: 4096, Sessions: []Session{{Client: 1}}}
	assert.Equal(t, MinWatchedCycles, Shrink(s, func(c Scenario) bool { return c.Cycles >= MinWatchedCycles }).Cycles)
}
