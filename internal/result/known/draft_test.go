package known

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
)

func TestADraftAccountsForItsRunAndNoMore(t *testing.T) {
	set := loaded(t, sample)
	odd := result.Failure{Step: "read", What: "name \"*\" \\ \x1b\xff\x7f", Actual: "''' \n[[finding]]"}
	run := &result.Run[result.Case]{Results: []result.Case{
		judged(set, ucm, "ud/ah-free", leak(1)),
		judged(set, ucm, "ud/new", leak(5)), judged(set, scm, "ud/new", leak(5)),
		judged(set, vendor, "ep/odd", odd),
		judged(set, cma, "cr/race", leak(0)), judged(set, cma, "cr/race"),
	}}
	for _, provider := range []harness.Provider{ucm, scm, cma, vendor} {
		run.Environment.Providers = append(run.Environment.Providers, result.ProviderInfo{Provider: provider})
	}
	var draft strings.Builder
	require.NoError(t, set.WriteDraft(&draft, run))
	assert.Equal(t, 3, strings.Count(draft.String(), "\nid = "), "providers that fail alike share a finding:\n%s", &draft)

	set = loaded(t, sample, saved(t, draft.String()))
	assert.Equal(t, result.Known, judged(set, scm, "ud/new", leak(5)).Verdict)
	assert.Equal(t, result.Fail, judged(set, scm, "ud/new", leak(6)).Verdict)
	assert.Equal(t, result.Fixed, judged(set, scm, "ud/new").Verdict)
	assert.Equal(t, result.Fail, judged(set, cma, "ud/new", leak(5)).Verdict)
	assert.Equal(t, result.Known, judged(set, vendor, "ep/odd", odd).Verdict)
	assert.Equal(t, result.Pass, judged(set, cma, "cr/race").Verdict)
	assert.Contains(t, draft.String(), "version = 2\n")
	assert.Contains(t, draft.String(), "intermittent = true, rate = 0.5 }, # 1 of 2 rounds")
	assert.Equal(t, []string{"0.0001", "0.9999"}, []string{rateOf(1, 10000), rateOf(9999, 10000)})

	run.Results = []result.Case{judged(set, cma, "cr/race", odd)}
	draft.Reset()
	require.NoError(t, set.WriteDraft(&draft, run))
	assert.Contains(t, draft.String(), `id = "cma-cr-race-2"`, "a second draft must not displace the first")
}

func TestADraftBecomesTheUsersOnceItIsEdited(t *testing.T) {
	draft := draftHead + strings.Replace(definition, "'r'", quote(draftReason), 1) + oneMatch
	for text, want := range map[string]bool{
		"":                                       false,
		"<testsuites/>":                          false,
		draft:                                    false,
		draft + "cieling = 1":                    true,
		draft + "\n[[offer]]":                    true,
		strings.Replace(draft, "TODO", "See", 1): true,
		"\ufeff# Ours.\r\n" + definition:         true,
	} {
		assert.Equal(t, want, IsUsersFile(saved(t, text)), text)
	}
}
