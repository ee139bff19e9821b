package known

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
)

const sample2 = "testdata/version2.toml"

func signed(signature string) result.Failure { return result.Failure{Signature: signature} }

func version2(text string) string { return strings.Replace(text, "version = 1", "version = 2", 1) }

func TestOnlyVersion1MatchesASignatureThatGainedAValue(t *testing.T) {
	text := definition + "case = 'a/b'\nsignature = ['send * bytes: length', 'context', 'free: state: got 3']"
	older, newer := loaded(t, saved(t, text)), loaded(t, saved(t, version2(text)))
	for signature, want := range map[string][2]result.Verdict{
		"send 8 bytes: length":                 {result.Known, result.Known},
		"send 8 bytes: length: got 4":          {result.Known, result.Fail},
		"context: got dat_ep_free: DAT_ABORT":  {result.Known, result.Fail},
		"free: state: got 3":                   {result.Known, result.Known},
		"free: state: got 33":                  {result.Fail, result.Fail},
		"context: crash: SIGSEGV in ucm_log":   {result.Fail, result.Fail},
		"context: another check: got anything": {result.Fail, result.Fail},
	} {
		assert.Equal(t, want, [2]result.Verdict{
			judged(older, ucm, "a/b", signed(signature)).Verdict, judged(newer, ucm, "a/b", signed(signature)).Verdict,
		}, signature)
	}
}

func TestEverywhere(t *testing.T) {
	set := loaded(t, sample2)
	channels := func(n float64) result.Failure {
		return result.Failure{Signature: "ledger: channel never destroyed", Amount: n}
	}
	const stale = "completion type: got 7"
	type failures = []result.Failure
	for why, test := range map[string]struct {
		name     string
		failures failures
		verdict  result.Verdict
		excused  int
	}{
		"any case":           {"a/b", failures{channels(2)}, result.Pass, 1},
		"any step, or none":  {"a/b", failures{signed("x: y: " + stale), signed(stale)}, result.Pass, 2},
		"above the ceiling":  {"a/b", failures{channels(3)}, result.Fail, 0},
		"another value":      {"a/b", failures{signed("x: " + stale + "7")}, result.Fail, 0},
		"another check":      {"a/b", failures{signed("x: first " + stale)}, result.Fail, 0},
		"beside a new one":   {"a/b", failures{channels(1), signed("x: y")}, result.Fail, 1},
		"a crash":            {"a/b", failures{{Kind: result.Crash, Signature: stale}}, result.Crash, 0},
		"a hang":             {"a/b", failures{{Kind: result.Hang, Signature: stale}}, result.Hang, 0},
		"it ended the case":  {"a/b", failures{{Fatal: true, Signature: stale}}, result.Fail, 0},
		"of the run":         {"a/b", failures{{Rank: result.NoRank, Signature: stale}}, result.Fail, 0},
		"its own case":       {"ia/reopen", failures{channels(1), signed(stale)}, result.Known, 1},
		"its own ceiling":    {"ia/reopen", failures{channels(2)}, result.Fail, 0},
		"its own case fixed": {"ia/reopen", failures{signed(stale)}, result.Fixed, 1},
	} {
		c := judged(set, ucm, test.name, test.failures...)
		assert.Equal(t, test.verdict, c.Verdict, why)
		assert.Len(t, c.Excused, test.excused, why)
		assert.Len(t, c.Failures, len(test.failures)-test.excused, why)
		assert.Equal(t, c.Verdict == result.Pass, c.Reason == "", why)
	}
	assert.Equal(t, result.Fail, judged(set, cma, "a/b", signed(stale)).Verdict)
	assert.Contains(t, judged(set, ucm, "a/b", channels(3)).Reason, "above the ceiling of 2")
	assert.Equal(t, "open-leak", judged(set, ucm, "a/b", channels(1)).Excused[0].Finding)

	skipped := result.Case{Case: "ia/reopen", Verdict: result.Skip, Reason: "no atomics"}
	skipped.Failures = failures{signed(stale)}
	skipped.Conclude()
	set.Judge(ucm, &skipped)
	assert.Equal(t, result.Skip, skipped.Verdict, "an excuse does not turn a skip into a pass")
	assert.Equal(t, "no atomics", skipped.Reason)
}

func TestARetiredIdMatchesNothingAndStaysUsable(t *testing.T) {
	for text, want := range map[string][2]result.Verdict{
		"version = 1":             {result.Fail, result.Fail},
		head + oneMatch:           {result.Fail, result.Known},
		definition + oneMatch:     {result.Known, result.Fail},
		head + "withdrawn = true": {result.Fail, result.Fail},
	} {
		set := loaded(t, sample2, saved(t, strings.Replace(text, "ah-leak", "not-a-bug", 1)))
		assert.Equal(t, want, [2]result.Verdict{
			judged(set, ucm, "ud/other", leak(0)).Verdict, judged(set, scm, "ud/other", leak(0)).Verdict,
		}, text)
	}
}

func TestBadKeysOfVersion2AreRefused(t *testing.T) {
	defined, anywhere := version2(definition), "everywhere = true\nsignature = "
	for text, want := range map[string]string{
		definition + oneMatch + "class = 'robustness'":          "needs version = 2",
		definition + oneMatch + "match = [{ rate = 0.1 }]":      "needs version = 2",
		defined + oneMatch + "class = 'opinion'":                `the class "opinion"`,
		defined + oneMatch + "rate = 1":                         "not a share",
		defined + oneMatch + "rate = nan":                       "not a share",
		defined + oneMatch + "rate = 0.1\nintermittent = false": "only an intermittent",
		defined + oneMatch + "everywhere = true":                "has no case",
		defined + oneMatch + "retired = true":                   "has no matches",
		version2(head) + "retired = true\nreason = 'r'":         "the providers that it had",
		defined + anywhere + "'send: status: *'":                "too wide",
		defined + anywhere + "'*: status'":                      "too wide",
		defined + anywhere + "'a: b'\nrate = 0.1":               "has no rate",
	} {
		_, err := Load(Off, saved(t, text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestClassesAndRatesAreShown(t *testing.T) {
	set := loaded(t, sample2)
	assert.Contains(t, judged(set, ucm, "ep/free", signed("free: state: got 4")).Reason, "free-race [robustness]: ")
	var page strings.Builder
	require.NoError(t, set.WriteMarkdown(&page))
	for _, line := range []string{
		"There are 3: 1 specification, 1 crash-or-leak, 1 robustness.",
		"**Each open leaks a channel** (libdaploucm; crash-or-leak)",
		"| any, in passing | ucm, scm | `*: completion type: got 7` |",
		"| `ep/free` | ucm | `free: state: got 3`, intermittent at a rate of 0.02 |",
		"| not-a-bug | The manual allows it. |",
	} {
		assert.Contains(t, page.String(), "\n"+line+"\n")
	}
}

func TestOffKeepsAnExcuseOutsideTheCasesOfItsFinding(t *testing.T) {
	set := &Set{off: loaded(t, sample2).findings}
	channel := result.Failure{Signature: "ledger: channel never destroyed", Amount: 1}
	assert.Equal(t, result.Pass, judged(set, ucm, "a/b", channel).Verdict)
	assert.Equal(t, result.Fail, judged(set, ucm, "ia/reopen", channel).Verdict)
	require.NoError(t, set.addFile("site", []byte(strings.Replace(head, "ah-leak", "open-leak", 1)+"withdrawn = true")))
	assert.Equal(t, result.Fail, judged(set, ucm, "a/b", channel).Verdict)
}

func TestAMatchForHardwareDoesNotHoldOnTheSoftwareFabric(t *testing.T) {
	set, err := Load()
	require.NoError(t, err)
	const signature = "ledger: heap block made in dat_ep_create and freed in dat_ep_free, then used in dat_evd_dequeue"
	for software, want := range map[bool]result.Verdict{false: result.Pass, true: result.Fail} {
		c := result.Case{Case: "a/case", Verdict: result.Fail,
			Failures: []result.Failure{{Kind: result.Fail, Signature: signature}}}
		set.Judge(harness.Provider{Kind: harness.CMA, Software: software}, &c)
		assert.Equal(t, want, c.Verdict, "software: %v", software)
	}
}
