package explore

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

func TestATallyKeepsOneShortestScenarioForEachSignature(t *testing.T) {
	var tally Tally
	outcome := result.Case{
		Figures:  result.Figures{cyclesFigure: 2},
		Failures: []result.Failure{{Rank: 0, Signature: "a"}, {Rank: 1, Signature: "a"}, {Rank: 1, Signature: "b"}},
	}
	fresh := 0
	for _, sessions := range slices.Repeat([]int{5, 2, 3}, 1000) {
		fresh += len(tally.add(scenario.Scenario{Cycles: 64, Sessions: make([]scenario.Session, sessions)}, outcome))
	}
	assert.Equal(t, 2, fresh)
	assert.Equal(t, 3000, tally.Scenarios)
	assert.Equal(t, 20000, tally.Sessions)
	require.Len(t, tally.Groups, 2)
	for _, group := range tally.Groups {
		assert.Equal(t, 3000, group.Count)
		assert.Len(t, group.Scenario.Sessions, 2)
		assert.Equal(t, 2, group.Scenario.Cycles, "as many as were played")
	}
}

func TestASoakGivesEachLengthTheSameTime(t *testing.T) {
	spent := map[int]int{}
	for round := range 15 {
		spent[cyclesIn(round)] += cyclesIn(round)
	}
	assert.Equal(t, map[int]int{16: 128, 32: 128, 64: 128, 128: 128}, spent)
}

func TestAStoredSignatureNeedNotHaveTheValue(t *testing.T) {
	outcome := result.Case{Failures: []result.Failure{{Signature: "play: blocks pile up: got up to 4 a session"}}}
	assert.True(t, shows(outcome, "play: blocks pile up"))
	assert.False(t, shows(outcome, "play: blocks"))
}
