package known

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
)

const sample = "testdata/version1.toml"

var (
	ucm    = harness.Provider{Name: "soft-ucm", Kind: harness.UCM, Library: "/build/candidate.so"}
	scm    = harness.Provider{Name: "soft-scm", Kind: harness.SCM}
	cma    = harness.Provider{Name: "soft-cma", Kind: harness.CMA}
	vendor = harness.Provider{Name: "vendor", Kind: harness.Unknown, Library: "/opt/libvendor.so.1.2"}
)

func judged(set *Set, provider harness.Provider, name string, failures ...result.Failure) result.Case {
	c := result.Case{Provider: provider.Name, Case: name, Failures: append([]result.Failure(nil), failures...)}
	c.Conclude()
	set.Judge(provider, &c)
	return c
}

func leak(amount float64) result.Failure {
	return result.Failure{Step: "free", What: "leak", Actual: "ah", Amount: amount}
}

func TestJudge(t *testing.T) {
	set, err := Load(Off, sample)
	require.NoError(t, err)
	race := result.Failure{Kind: result.Crash, Signature: "connect: crash: SIGSEGV in ucm_log"}
	wrong := result.Failure{Step: "send", What: "length", Expected: "8", Actual: "4"}
	type failures = []result.Failure
	for _, test := range []struct {
		why      string
		provider harness.Provider
		name     string
		failures failures
		verdict  result.Verdict
		reason   string
	}{
		{"same failure", ucm, "ud/ah-free", failures{leak(2)}, result.Known, "ah-leak: Freeing"},
		{"by library name", scm, "ud/burst-16", failures{leak(1)}, result.Known, "ah-leak"},
		{"pass", ucm, "ud/ah-free", nil, result.Fixed, "no longer seen"},
		{"above the ceiling", ucm, "ud/ah-free", failures{leak(3)}, result.Fail, "3 is above the ceiling of 2"},
		{"different failure", ucm, "ud/ah-free", failures{wrong}, result.Fail, "expected 8, got 4"},
		{"one more failure", ucm, "ud/ah-free", failures{leak(1), wrong}, result.Fail, "expected 8, got 4"},
		{"other provider", cma, "ud/ah-free", failures{leak(1)}, result.Fail, "leak"},
		{"other case", ucm, "ud/ah-free-twice", failures{leak(1)}, result.Fail, "leak"},
		{"not listed", cma, "ud/ah-free", nil, result.Pass, ""},
		{"race fired", ucm, "ud/logging", failures{race}, result.Known, "; fired in this run"},
		{"race did not fire", ucm, "ud/logging", nil, result.Pass, ""},
		{"known crash beside a new failure", ucm, "ud/logging", failures{race, wrong}, result.Fail, "length"},
		{"another crash", ucm, "ud/logging",
			failures{{Kind: result.Crash, Signature: "connect: crash: SIGSEGV in free"}}, result.Crash, "in free"},
		{"extension", scm, "lifecycle/close", failures{{Signature: "close: leak: ah", Amount: 8}}, result.Known, "ah-leak"},
		{"another library", vendor, "ep/query", failures{{Signature: "query: state: 7"}}, result.Known, "log-race"},
		{"an amount with no ceiling", cma, "ep/query",
			failures{{Signature: "query: state: 7", Amount: 1}}, result.Fail, "ceiling of 0"},
		{"a failure of the run", cma, "ep/query",
			failures{{Rank: result.NoRank, Signature: "query: state: 7"}}, result.Fail, ""},
		{"escaped star", cma, "ep/query", failures{{Signature: "query: name: axb"}}, result.Fail, ""},
	} {
		c := judged(set, test.provider, test.name, test.failures...)
		assert.Equal(t, test.verdict, c.Verdict, test.why)
		assert.Contains(t, c.Reason, test.reason, test.why)
	}
	for _, verdict := range []result.Verdict{result.Skip, result.Hang} {
		c := result.Case{Case: "ud/logging", Verdict: verdict}
		set.Judge(ucm, &c)
		assert.Equal(t, verdict, c.Verdict, "a case with no failure to match keeps its verdict")
	}
}
