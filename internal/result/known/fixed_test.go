package known

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
)

func TestAFindingIsNotFixedBecauseAnotherStoppedItsCase(t *testing.T) {
	const finding = "\n[[finding]]\ntitle = 't'\nreason = 'r'\nproviders = 'ucm'\ncase = 'a/b'\n"
	counting := ucm
	counting.Traits = harness.Counters
	for terms, want := range map[string][]Withdrawal{
		"build = 'counters'": nil, "rate = 0.1": nil,
		"": {{ID: "first", Untested: []string{}}}, // It has always come after the first.
	} {
		set := loaded(t, Off, saved(t, "version = 2"+finding+"id = 'first'\nsignature = 'wrong'"+
			finding+"id = 'second'\nsignature = 'crash'\n"+terms))
		run := result.Start[result.Case]("check", "")
		run.Environment.Providers = []result.ProviderInfo{{Provider: counting}}
		run.Results = []result.Case{judged(set, counting, "a/b", result.Failure{Kind: result.Crash, Signature: "crash"})}
		assert.Equal(t, want, set.Fixed(run, []string{"a/b"}), terms)
	}
}
