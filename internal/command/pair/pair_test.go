package pair

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
	"github.com/daplharness/dtestx/ud"
)

const (
	connectedPassed = "IB extension test - immed/atomic test PASSED\n"
	udPassed        = "IB extension test - UD test PASSED\n"
)

func pair(t *testing.T, flags string) testenv.Ran {
	t.Helper()
	return testenv.Dtestx(t, append([]string{"pair", patient}, strings.Fields(flags)...)...)
}

// pairReport runs a pair and decodes its JSON.
func pairReport(t *testing.T, flags string) (testenv.Ran, result.Run[Result]) {
	t.Helper()
	ran := pair(t, flags+" --json -")
	var run result.Run[Result]
	require.NoError(t, json.Unmarshal([]byte(ran.Stdout), &run), "%s", ran)
	return ran, run
}

func TestPairsPass(t *testing.T) {
	datagrams := []string{"-u", "-u -m", "-U 1000 -m", "-U 1000", "-U1 -b56"}
	for provider, modes := range map[string][]string{"soft-ucm": datagrams, "soft-scm": datagrams, "soft-cma": nil} {
		for _, mode := range append([]string{"", "-b 8388608", "-b 17"}, modes...) {
			t.Run(provider+" "+mode, func(t *testing.T) {
				t.Parallel()
				ran := pair(t, "-P "+provider+" "+mode)
				require.Zero(t, ran.Status, "%s", ran)
				last := udPassed
				if !strings.ContainsAny(mode, "uU") {
					last = connectedPassed
					for _, name := range []string{"RDMA_WRITE_WITH_IMMEDIATE_DATA", "CMP_SWAP", "FETCH_ADD"} {
						assert.Equal(t, 2, strings.Count(ran.Stdout, name+" test - PASSED"), name)
					}
				}
				assert.Regexp(t, `(?s)software.* made +freed +peak +left\n.*\n`+last+`$`, ran.Stdout)
				assert.NotRegexp(t, `DAT_|ERR`, ran.String())
			})
		}
	}
}

func TestFreesAreRecorded(t *testing.T) {
	for provider, want := range map[string]ud.Frees{
		"soft-ucm": {CM: ud.Calls{Succeeded: 6}, AH: ud.Calls{Succeeded: 6}},
		"soft-scm": {CM: ud.Calls{NotImplemented: 6}, AH: ud.Calls{NotCalled: 6}},
	} {
		ran, run := pairReport(t, "-U 3 --cycles 3 -P "+provider)
		require.Zero(t, ran.Status, "%s", ran)
		assert.Contains(t, ran.Stderr, "dat_ib_ud_cm_free: "+want.CM.String())
		assert.Contains(t, ran.Stderr, "dat_ib_ud_ah_free: "+want.AH.String())
		require.Len(t, run.Results, 1)
		assert.Equal(t, harness.AH, run.Results[0].Ledger.Table[0].Resource)
		assert.Zero(t, run.Results[0].Ledger.Table[0].Live)
		for _, side := range run.Results[0].Sides {
			assert.Equal(t, &want, side.Frees)
			assert.Len(t, side.Growth, 3)
		}
	}
}

func TestSkippedTestsAreNamed(t *testing.T) {
	junit := filepath.Join(t.TempDir(), "pair.xml")
	ran, run := pairReport(t, "--profile no-atomics --junit "+junit)
	require.Zero(t, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stderr, "CMP_SWAP test - SKIPPED")
	assert.NotContains(t, ran.Stderr, "FETCH_ADD test - PASSED")
	require.Len(t, run.Results, 3)
	assert.Equal(t, result.Case{Provider: "soft-ucm", Case: "dtestx/fetch-add", Verdict: result.Skip,
		Reason: "not supported by this adapter"}, run.Results[2].Case)
	written, err := os.ReadFile(junit)
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(written), "<skipped"))
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		flags  string
		status int
		says   string
	}{
		{"-u --fault drop:rtu:1", exit.Passed, "fault drop:rtu:1: fired 1 time"},
		{"--fault drop:rtu:2", exit.Failed, "the fault drop:rtu:2 never fired"},
		{"--fault fail:ibv_create_qp:99", exit.Failed, "the fault fail:ibv_create_qp:99 never fired"},
		{"-u --fault fail:ibv_create_qp:4", exit.Failed, "create endpoints: dat_ep_create"},
		{"-u --fault duplicate:data:1", exit.Failed, "came twice"},
		{"-u --fault drop:data:2 --timeout 2s", exit.Failed, "timed out after 2s waiting for a datagram"},
		{"--fault drop:req:all --timeout 2s", exit.Failed, "connect: timed out after 2s waiting for"},
	} {
		t.Run(c.flags, func(t *testing.T) {
			t.Parallel()
			ran, run := pairReport(t, c.flags)
			assert.Equal(t, c.status, ran.Status, "%s", ran)
			assert.Contains(t, ran.Stderr, c.says)
			require.Len(t, run.Results, 1)
			assert.Equal(t, c.status == exit.Passed, run.Results[0].Verdict == result.Pass)
			assert.Equal(t, c.status == exit.Passed, strings.Contains(ran.Stderr, "test PASSED"))
		})
	}
}

func TestAtMost64ConnectsAreOutstanding(t *testing.T) {
	t.Parallel()
	// After the first, no request is answered or sent again, so the fault counts those that are made.
	run := stage{t, []string{"DAPL_UCM_REP_TIME=600000"}}.start("pair", "-U200", "-m", "--fault=drop:req:2-",
		"--timeout=3s")
	run.ends(exit.Failed, "fired 128 times", "timed out after 3s waiting for an address handle")
}

func TestWithoutTheLedger(t *testing.T) {
	ran := pair(t, "--no-audit -p")
	require.Zero(t, ran.Status, "%s", ran)
	assert.NotContains(t, ran.Stdout, "freed")
	assert.Contains(t, ran.Stdout, "Provider not built with counters")
}

func TestQuery(t *testing.T) {
	ran := testenv.Dtestx(t, "-qPsoft-scm")
	require.Zero(t, ran.Status, "%s", ran)
	assert.Regexp(t, `Open_Query: Provider Specific Attribute\[\d+\] DAT_IB_UD=TRUE`, ran.Stdout)
	assert.Regexp(t, `/libdaploscm.*software`, ran.Stdout)
}

func TestWhatCannotRun(t *testing.T) {
	for line, says := range map[string]string{
		"pair -P soft-ucn":                       "soft-ucm",
		"pair -P soft-cma -u":                    "cma has no UD",
		"pair --profile ethernet":                "RoCE",
		"pair --profile ethernet -P soft-scm -u": "RoCE",
		"pair -b 15":                             "too small: the connected test needs at least 16",
		"pair -u -b 55":                          "too small: UD needs at least 56",
		"pair -u -b 4097":                        "past the UD MTU",
		"pair -b 99999999999":                    "too large",
		"pair -b 1k":                             `"1k" for -b`,
		"pair -U 0":                              "-U 0: it must be from 1 to 1000",
		"pair -U1001":                            "-U 1001: it must be from 1 to 1000",
		"pair --profile small -U 500":            "the adapter has room for",
		"pair -m":                                "add -u",
		"pair --timeout 0s":                      "more than zero",
		"pair --fault drop:nothing":              "--fault",
		"pair --no-audit --fault fail:alloc:1":   "cannot go with --no-audit",
		"pair --json /dev/null/pair.json":        "/dev/null/pair.json",
		"-P soft-ucm -c":                         "-h HOST",
		"-P soft-ucm --port 65536":               "--port 65536",
		"-P soft-ucm --port 0 --bind 127.0.0.1 -u -b 4097":            "past the UD MTU",
		"-P soft-ucm --port 0 --bind 127.0.0.1 --accept-timeout 50ms": "timed out after 50ms waiting for a client",
	} {
		ran := testenv.Dtestx(t, strings.Fields(line)...)
		assert.Equal(t, exit.CannotRun, ran.Status, "%s\n%s", line, ran)
		assert.Contains(t, ran.Stderr, says, line)
		assert.NotContains(t, ran.Stdout, "PASSED", line)
	}
}
