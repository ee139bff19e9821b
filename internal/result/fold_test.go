package result

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFoldKeepsTheWorstRound(t *testing.T) {
	folded := Fold([]Case{
		{Provider: "p", Case: "a", Verdict: Pass, Seconds: 1, Figures: Figures{"peak": 5}},
		{Provider: "q", Case: "a", Verdict: Pass},
		{Provider: "p", Case: "a", Verdict: Crash, Reason: "SIGSEGV", Seconds: 2},
		{Provider: "p", Case: "a", Verdict: Pass, Seconds: 4, Figures: Figures{"peak": 3}},
	})
	assert.Equal(t, []Case{
		{
			Provider: "p", Case: "a", Verdict: Crash, Reason: "SIGSEGV", Seconds: 7,
			Figures: Figures{"peak": 5}, Rounds: Tally{Pass: 2, Crash: 1},
		},
		{Provider: "q", Case: "a", Verdict: Pass},
	}, folded)
	assert.True(t, folded[0].Flaky())
	assert.Equal(t, folded, Fold(folded))
}
