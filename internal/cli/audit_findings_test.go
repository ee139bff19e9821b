package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/command/audit"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func verbsProgram(t *testing.T) string {
	return testenv.CC(t, "testdata/audit/verbs.c", "-libverbs", "-lrdmacm")
}

// audited runs `dtestx audit --json - ARGS`.
func audited(t *testing.T, args ...string) (audit.Result, testenv.Ran) {
	t.Helper()
	ran := testenv.Dtestx(t, append([]string{"audit", "--json", "-"}, args...)...)
	return decodeAudit(t, ran), ran
}

func decodeAudit(t *testing.T, ran testenv.Ran) audit.Result {
	t.Helper()
	var run result.Run[audit.Result]
	require.NoError(t, json.Unmarshal([]byte(ran.Stdout), &run), ran)
	require.Len(t, run.Results, 1)
	return run.Results[0]
}

func signaturesOf(findings []balance.Finding) (signatures []string) {
	for _, finding := range findings {
		signatures = append(signatures, finding.Signature)
	}
	return signatures
}

func TestAuditFindsEachMisuseAndClearsItsTwin(t *testing.T) {
	t.Parallel()
	type story struct {
		name     string
		kind     balance.Kind
		resource harness.Resource
	}
	stories := []story{{"qp-through-both", balance.DoubleDestroy, harness.QP}, {"fork", balance.Leak, harness.Context}}
	for _, resource := range harness.Resources() {
		if resource.IsObject() {
			stories = append(stories, story{"leak-" + string(resource), balance.Leak, resource},
				story{"twice-" + string(resource), balance.DoubleDestroy, resource})
		}
	}
	for _, resource := range []harness.Resource{harness.AH, harness.QP, harness.CQ, harness.PD, harness.CMID} {
		stories = append(stories, story{"use-" + string(resource), balance.UseAfterDestroy, resource})
	}
	for _, resource := range []harness.Resource{harness.PD, harness.CQ, harness.CompChannel, harness.CMID} {
		stories = append(stories, story{"busy-" + string(resource), balance.DestroyInUse, resource})
	}
	program := verbsProgram(t)
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			faulty, ran := audited(t, "--sim", "--", program, s.name, "faulty")
			require.Equal(t, 1, ran.Status, ran)
			assert.Zero(t, *faulty.CommandStatus, "the program survives")
			var found *balance.Finding
			for _, finding := range faulty.Findings {
				if finding.Kind == s.kind && finding.Resource == s.resource {
					found = &finding
				} else if s.kind != balance.Leak { // A leaked object keeps its parents from being freed.
					t.Errorf("a second finding: %s", finding.Text)
				}
			}
			require.NotNil(t, found, ran)
			assert.EqualValues(t, 1, found.Count)
			assert.Equal(t, program, found.Made.Library)
			assert.NotEmpty(t, found.Made.Function)

			clean, ran := audited(t, "--sim", "--", program, s.name, "clean")
			assert.Equal(t, 0, ran.Status, ran)
			assert.Empty(t, clean.Findings)
			assert.Empty(t, clean.Notes)
		})
	}
}

func TestAuditRecordSurvivesTheProcess(t *testing.T) {
	t.Parallel()
	program := verbsProgram(t)

	killed, ran := audited(t, "--sim", "--", program, "killed", "faulty")
	assert.Equal(t, 128+9, ran.Status, ran)
	assert.Empty(t, killed.Findings, "what a killed process held is no leak")
	assert.Equal(t, ledger.Cut, killed.Records[0].Ending)
	assert.Equal(t, harness.Count{Made: 1, Peak: 1, Live: 1}, killed.Records[0].Counts[harness.AH])
	assert.Contains(t, ran.Stderr, "with 10 objects live")

	crashed, ran := audited(t, "--sim", "--", program, "crash", "faulty")
	assert.Equal(t, 128+11, ran.Status, ran)
	require.Equal(t, []string{"crash in the application"}, signaturesOf(crashed.Findings))
	assert.Contains(t, crashed.Findings[0].Text, "SIGSEGV at address 0x0")
	assert.Regexp(t, `main at \S*verbs.c:\d+\)`, crashed.Findings[0].Text)
}

func TestAuditExplainsFailures(t *testing.T) {
	t.Parallel()
	program := verbsProgram(t)
	ran := testenv.Dtestx(t, "audit", "--sim", "--", "sh", "-c", `ulimit -l 64 && exec "$0" failed-call faulty`, program)
	assert.Equal(t, 0, ran.Status, ran)
	assert.Regexp(t, `first failed call: ibv_reg_mr failed with EINVAL .*\(48 bytes; memlock limit 65536 bytes\)`,
		ran.Stdout)

	ran = testenv.Dtestx(t, "audit", "--sim", "--", program, "error-completion", "faulty")
	assert.Contains(t, ran.Stdout, "error completion IBV_WC_LOC_PROT_ERR", ran)

	ran = testenv.Dtestx(t, "audit", "--sim", "--", program, "async-event", "faulty")
	assert.Contains(t, ran.Stdout, "async event IBV_EVENT_CQ_ERR", ran)
}

func TestAuditFindsAnAdapterLeftOpen(t *testing.T) {
	t.Parallel()
	program := testenv.CC(t, "testdata/audit/adapter.c", "-ldat2")
	left, ran := audited(t, "--sim", "--", program, "soft-scm", "leave")
	assert.Equal(t, 1, ran.Status, ran)
	assert.Equal(t, []string{"the program exited without closing an IA"}, signaturesOf(left.Findings))

	closed, ran := audited(t, "--sim", "--", program, "soft-scm", "close")
	assert.Equal(t, 0, ran.Status, ran)
	assert.Equal(t, []string{"soft-scm"}, closed.Providers)
	assert.Equal(t, []string{"soft0"}, closed.Devices)
}

func TestAuditFailsOnResidueOnlyIfStrict(t *testing.T) {
	t.Parallel()
	program := testenv.CC(t, "testdata/audit/adapter.c", "-ldat2")
	lenient, ran := audited(t, "--sim", "--", program, "soft-ucm", "close")
	assert.Equal(t, 0, ran.Status, ran)
	require.NotEmpty(t, lenient.Residue, "ucm leaks at every open")

	strict, ran := audited(t, "--sim", "--strict", "--", program, "soft-ucm", "close")
	assert.Equal(t, 1, ran.Status, ran)
	assert.Equal(t, signaturesOf(lenient.Residue), signaturesOf(strict.Findings))
}

// It also shows that an audit sees the workers of a dtestx, which have a ledger folder of their own.
func TestAuditFindsAnAHThatOutlivesItsEndpoint(t *testing.T) {
	t.Parallel()
	bug := testenv.CC(t, "testdata/audit/late_ah.c", "-shared", "-fPIC", "-ldl")
	pair := `LD_PRELOAD="$1:$LD_PRELOAD" exec "$0" pair -u -P soft-ucm`

	late, ran := audited(t, "--sim", "--", "env", "LATE_AH=1", "sh", "-c", pair, testenv.Binary(t), bug)
	assert.Equal(t, 1, ran.Status, ran)
	require.NotEmpty(t, late.Findings, ran)
	for _, finding := range late.Findings {
		assert.Equal(t, "AH outlived its endpoint", finding.Signature)
	}

	timely, ran := audited(t, "--sim", "--", "sh", "-c", pair, testenv.Binary(t), bug)
	assert.Equal(t, 0, ran.Status, ran)
	assert.Equal(t, 2, timely.Users)
}

func auditCPair(t *testing.T, provider string) (audit.Result, testenv.Ran) {
	const tool = "/usr/bin/dtestx"
	command := testenv.Command(t, testenv.Binary(t), "audit", "--sim", "--json", "-", "--",
		testenv.ListenFirst(t), testenv.TwoSides(t), tool, tool, "-u", "-P", provider)
	ran := testenv.Run(t, testenv.Netns(command))
	report := decodeAudit(t, ran)
	require.Zero(t, *report.CommandStatus, ran)
	require.Equal(t, 2, strings.Count(ran.Stderr, "PASSED"), ran)
	return report, ran
}

func TestAuditOfTheCToolOnSCMNamesTheDoubleDestroy(t *testing.T) {
	t.Parallel()
	report, ran := auditCPair(t, "soft-scm")
	assert.Equal(t, 1, ran.Status, ran)
	assert.Contains(t, signaturesOf(report.Findings), "AH destroyed twice: in dat_ib_ud_ah_free, then in dat_ep_free")
	assert.Regexp(t, `destroyed in dat_ib_ud_ah_free, at libdaploscm.so.2\+0x`, ran.Stderr)
}

func TestAuditOfTheCToolOnUCMIsClean(t *testing.T) {
	t.Parallel()
	report, ran := auditCPair(t, "soft-ucm")
	assert.Equal(t, 0, ran.Status, ran)
	require.Equal(t, harness.AH, report.Table[0].Resource)
	assert.Positive(t, report.Table[0].Deferred, "ucm's cache keeps a handle after ah_free")
	assert.Zero(t, report.Table[0].Live)
	assert.Regexp(t, `residue: heap block made in a provider thread .* \(\d+ of 448 bytes\)`, ran.Stderr)
}

func TestLifecycleMeasuresTheLeakOfPassiveCMFree(t *testing.T) {
	t.Parallel()
	ran := testenv.Dtestx(t, "check", "-P", "soft-ucm", "--known", "off", "--json", "-", "--run",
		"^lifecycle/ud-.*-side-stays-flat$")
	var run result.Run[result.Case]
	require.NoError(t, json.Unmarshal([]byte(ran.Stdout), &run), ran)
	require.Len(t, run.Results, 2)
	active, passive := run.Results[0], run.Results[1]
	assert.Equal(t, result.Pass, active.Verdict, ran)
	require.Len(t, passive.Failures, 2, ran)
	assert.Contains(t, passive.Failures[1].Sized(), "heap blocks of 448 bytes")
	assert.EqualValues(t, 448, passive.Failures[0].Amount, "the size of Debian's DAPL_CR")
}
