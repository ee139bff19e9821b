package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/host/solib"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// between runs some cases on two hosts that are this machine. One that is named "bad" has the bug.
func between(t *testing.T, planter, bug, hosts string, cases ...string) (testenv.Ran, []result.Case) {
	launcher := `sh -c '[ $0 != bad ] || export PLANTED_BUG=` + bug + ` LD_PRELOAD=` + planter + `; exec "$1"' {host}`
	ran := testenv.Dtestx(t, "check", "-P", "soft-scm", "--run", "^("+strings.Join(cases, "|")+")$",
		"--json", "-", "--hosts", hosts, "--launcher", launcher, "--remote-binary", testenv.Binary(t))
	var run result.Run[result.Case]
	require.NoError(t, json.Unmarshal([]byte(ran.Stdout), &run), "%s", ran)
	require.Len(t, run.Results, len(cases), "%s", ran)
	return ran, run.Results
}

func oneSidePlanter(t *testing.T) string {
	return testenv.CC(t, "testdata/one_side.c", "-shared", "-fPIC", "-ldl")
}

func TestCheckRunsBothWaysAndNamesTheSideAtFault(t *testing.T) {
	planter := testenv.CC(t, "../judge/testdata/planted.c", "-shared", "-fPIC", "-ldl", "-libverbs")
	for hosts, want := range map[string]string{
		"good,good": "", "bad,good": "first side", "good,bad": "second side", "bad,bad": "both sides",
	} {
		ran, results := between(t, planter, "leak", hosts, "dtestx/connected", "pz/query", "send/source-reusable")
		assert.Equal(t, min(len(want), 1), ran.Status, "%s", ran)
		assert.Contains(t, ran.Stderr, "crossed: 2 of 2 results with two ends")
		for _, c := range results {
			assert.Equal(t, want, c.AtFault, "%s on %s", c.Case, hosts)
			assert.Equal(t, c.Area() != "pz", c.HasCrossed())
			assert.Equal(t, c.HasCrossed(), c.NotCrossed == "")
		}
	}
}

func TestABugOfOneSidesDataPathIsCaughtAndThatSideNamed(t *testing.T) {
	planter := oneSidePlanter(t)
	for bug, name := range map[string]string{"write-off-by-one": "write/sizes", "receive-off-by-one": "send/sizes"} {
		for hosts, want := range map[string]string{"bad,good": "first side", "good,bad": "second side"} {
			_, results := between(t, planter, bug, hosts, name)
			assert.Equal(t, result.Fail, results[0].Verdict, "%s on %s", bug, hosts)
			assert.Equal(t, want, results[0].AtFault, "%s on %s", bug, hosts)
		}
	}
}

func TestSidesThatWorkAloneButNotTogetherFail(t *testing.T) {
	planter := oneSidePlanter(t)
	ran, _ := between(t, planter, "dialect", "bad,bad", "write/sizes")
	assert.Zero(t, ran.Status, "%s", ran)
	for _, hosts := range []string{"bad,good", "good,bad"} {
		_, results := between(t, planter, "dialect", hosts, "write/sizes")
		assert.Equal(t, result.Fail, results[0].Verdict)
		assert.Equal(t, "only together", results[0].AtFault)
	}
}

func TestWhatThePassiveEndDoesWrongIsPutDownToIt(t *testing.T) {
	planter := oneSidePlanter(t)
	for bug, signature := range map[string]string{
		"passive-crash": "crash: SIGABRT", "passive-cookie": "events: completion: user_cookie",
	} {
		_, results := between(t, planter, bug, "good,bad", "connect/send-at-once")
		assert.Equal(t, "second side", results[0].AtFault, bug)
		assert.True(t, slices.ContainsFunc(results[0].Failures, func(f result.Failure) bool {
			return f.Rank == 1 && strings.HasPrefix(f.Signature, signature)
		}), "%s: %+v", bug, results[0].Failures)
	}
}

func TestNoCaseThatConnectsPassesBetweenSidesThatCannot(t *testing.T) {
	ran, results := between(t, oneSidePlanter(t), "refuse", "good,bad",
		"connect/two-processes", "psp/provider-endpoint-reject", "pz/query", "read/completion", "send/sizes", "write/sizes")
	for _, c := range results {
		if c.Area() == "pz" {
			assert.Equal(t, result.Pass, c.Verdict)
			continue
		}
		assert.Equal(t, result.Fail, c.Verdict, c.Case)
		assert.Equal(t, "second side", c.AtFault, c.Case)
		assert.False(t, c.HasCrossed(), c.Case)
	}
	assert.Equal(t, 1, strings.Count(ran.Stderr, "5 cases"), "%s", ran)
}

func TestACaseThatCannotBeSplitSaysWhy(t *testing.T) {
	_, results := between(t, "", "", "good,good", "send/sizes", "srq/message-too-long")
	assert.True(t, results[0].HasCrossed())
	assert.False(t, results[1].Verdict.Fails(false))
	assert.Equal(t, "both ends take their receives from one shared queue", results[1].NotCrossed)
}

func TestAPeerThatNothingCrossedToIsNoPass(t *testing.T) {
	ran := testenv.Dtestx(t, "check", "-P", "soft-scm", "--peer-provider-lib", "installed", "--run", "^pz/query$")
	assert.Equal(t, 2, ran.Status)
	assert.Contains(t, ran.Stderr, "no case ran between the two sides")
	assert.NotContains(t, ran.Stdout, "PASSED")
}

func TestAWithdrawnFindingStillHoldsForAnotherBuild(t *testing.T) {
	file := filepath.Join(t.TempDir(), "known.toml")
	text := "version = 1\n[[finding]]\nid = \"ucm-read-depth-from-own-limit\"\nwithdrawn = true\n" +
		"[[finding]]\nid = \"ep-status-inverted\"\nwithdrawn = true\n"
	require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
	peer, found := solib.Find("libdaploucm.so.2")
	require.True(t, found)
	// Both have the bug, and only the first side claims to be rid of it.
	ran := testenv.Dtestx(t, "check", "-P", "soft-ucm", "--known", file, "--peer-provider-lib", peer,
		"--run", "^(connect/read-depth-client-deeper|ep/status-receives-idle)$", "--json", "-")
	var run result.Run[result.Case]
	require.NoError(t, json.Unmarshal([]byte(ran.Stdout), &run), "%s", ran)
	require.Len(t, run.Results, 2)
	for _, c := range run.Results {
		assert.Equal(t, "first side", c.AtFault, c.Case)
	}
}
