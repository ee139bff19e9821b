package check

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/known"
	"github.com/daplharness/dtestx/internal/suite"
)

func planFor(t *testing.T, pattern string) *Plan {
	target, err := launch.Resolve("soft-ucm", launch.Libraries{})
	require.NoError(t, err)
	subject, err := Probe(t.Context(), []*launch.Target{target}, Conditions{})
	require.NoError(t, err)
	cases, err := Select(pattern, "", false)
	require.NoError(t, err)
	set, err := known.Load(known.Off)
	require.NoError(t, err)
	subject.judge = judge.Judge{Known: set}
	return &Plan{
		Subjects: []*Subject{subject}, Cases: cases, Jobs: 1, Repeat: 1, Judge: subject.judge,
		Settings: suite.Settings{TimeoutScale: 1},
		Rerun:    func(*Subject, suite.Case, uint64) string { return "again" },
	}
}

func runPlanted(t *testing.T, name string) result.Case {
	results, err := planFor(t, Exactly("planted/"+name)).Run(t.Context(), func(result.Case) {})
	require.NoError(t, err)
	require.Len(t, results, 1)
	return results[0]
}

func TestVerdicts(t *testing.T) {
	for name, want := range map[string]struct {
		verdict    result.Verdict
		signatures []string
	}{
		"pass":            {result.Pass, nil},
		"peer-faults":     {result.Pass, nil},
		"skip":            {result.Skip, nil},
		"other-kind":      {result.Skip, nil},
		"two-failures":    {result.Fail, []string{"compare: length: got 5", "compare: contents"}},
		"peer-fails":      {result.Fail, []string{"the cause"}},
		"cleanup-fails":   {result.Fail, []string{"clean up: refused"}},
		"skip-cleans-up":  {result.Fail, []string{"clean up: it ran"}},
		"stop-then-hang":  {result.Hang, []string{"the cause", "clean up: hang"}},
		"stop-then-crash": {result.Crash, []string{"the cause", "clean up: crash: exit status 3"}},
		"stop-cleans-up": {result.Fail, []string{
			"stop: the cause", "clean up: the first clean-up", "clean up: the first clean-up",
		}},
		"fail-then-skip": {result.Fail, []string{"wrong"}},
		"out-of-step":    {result.Fail, []string{"the case did not run to its end"}},
		"idle-fault":     {result.Fail, []string{"the fault drop:rtu:1 never fired"}},
		"sweep":          {result.Fail, []string{"not the second run: got false"}},
		"exit-zero":      {result.Crash, []string{"crash: exit status 0"}},
		"stuck-call":     {result.Hang, []string{"wait: hang: the call"}},
		"overrun":        {result.Hang, []string{"hang"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := runPlanted(t, name)
			var signatures []string
			for _, failure := range got.Failures {
				signatures = append(signatures, failure.Signature)
			}
			assert.Equal(t, want.verdict, got.Verdict)
			assert.Equal(t, want.signatures, signatures)
			assert.Equal(t, want.verdict == result.Pass, got.Reason == "", got.Reason)
		})
	}
}

func TestOnlyAStopFromOutsideVoidsAFailure(t *testing.T) {
	mark := t.TempDir() + "/stopped"
	t.Setenv("PLANTED_MARK", mark)
	assert.Equal(t, result.Pass, runPlanted(t, "suspended-once").Verdict)
	assert.DirExists(t, mark)
	assert.Equal(t, result.Fail, runPlanted(t, "thawed-then-fails").Verdict)
}

func TestAResultSaysWhatWasLeftUnchecked(t *testing.T) {
	for name, want := range map[string][]string{
		"pass": nil,
		"stop-cleans-up": {
			`rank 0: the rest of the case, from the step "clean up" on`,
			`rank 1: the rest of the case, from the step "stop" on`,
		},
		"stop-in-provider": {"the rest of the case", "the ledger's balance, since an adapter stayed open"},
		"stuck-call":       {`the rest of the case, from the step "wait" on`, "the ledger's balance, since the process hung"},
	} {
		assert.Equal(t, want, runPlanted(t, name).Unchecked, name)
	}
}

func TestACrashNamesItsRankAndStep(t *testing.T) {
	got := runPlanted(t, "abort")
	assert.Equal(t, result.Crash, got.Verdict)
	require.Len(t, got.Failures, 1)
	assert.Equal(t, 1, got.Failures[0].Rank)
	assert.Equal(t, "die", got.Failures[0].Step)
}

func TestTheLedgerFailsACaseThatFoundNothingItself(t *testing.T) {
	got := runPlanted(t, "left-open")
	require.Equal(t, result.Fail, got.Verdict)
	assert.Equal(t, "ledger", got.Failures[0].Step)
}

func TestAFailureKeepsTheCommandAndTheLog(t *testing.T) {
	log := runPlanted(t, "two-failures").Ranks[0]
	assert.Contains(t, log.Output, "a log line")
	assert.Regexp(t, `LD_PRELOAD=.*libledger.*libsoftib.* __worker$`, log.Command)
}

func TestFiguresAddUpOverRanksButNotOverASweep(t *testing.T) {
	assert.Equal(t, result.Figures{"things": 6}, runPlanted(t, "pass").Figures)
	assert.Equal(t, result.Figures{"runs": 4}, runPlanted(t, "sweep").Figures)
}

func TestSettingsComeFromTheCaseThenTheCallerThenUs(t *testing.T) {
	t.Setenv("DAPL_UCM_RETRY", "9")
	t.Setenv("DAPL_DBG_TYPE", "1")
	assert.Subset(t, runPlanted(t, "settings").Ranks[0].Settings,
		map[string]string{"DAPL_UCM_RETRY": "3", "DAPL_DBG_TYPE": "1", "DAPL_SCM_NETDEV": "lo"})
}

func TestAVerboseRunLeavesTheRacesOfLoggingOut(t *testing.T) {
	plan := planFor(t, Exactly("planted/settings"))
	plan.Conditions.Verbose = true
	results, err := plan.Run(t.Context(), func(result.Case) {})
	require.NoError(t, err)
	assert.Equal(t, "0", results[0].Ranks[0].Settings["DAPL_DBG_TYPE"])
}

func TestTheProbeNamesTheMappedLibrary(t *testing.T) {
	info := planFor(t, "pass").Subjects[0].Info[0]
	assert.Contains(t, info.Path, "libdaploucm")
	assert.Contains(t, info.DATLibrary, "libdat2")
	assert.NotEmpty(t, info.BuildID)
}

func TestTroubleOfTheMachineIsNoVerdict(t *testing.T) {
	results, err := planFor(t, "machine-trouble").Run(t.Context(), func(result.Case) {})
	assert.Empty(t, results)
	assert.ErrorContains(t, err, "no sockets")
	assert.Equal(t, exit.CannotRun, exit.Status(err))
}

func TestStoppingKeepsTheResultsSoFar(t *testing.T) {
	plan := planFor(t, "two-failures")
	plan.Repeat, plan.FailFast = 5, true
	results, err := plan.Run(t.Context(), func(result.Case) {})
	assert.ErrorIs(t, err, ErrFailFast)
	assert.Len(t, results, 1)

	plan.FailFast = false
	interrupted := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	results, err = plan.Run(ctx, func(result.Case) { cancel(interrupted) })
	assert.ErrorIs(t, err, interrupted)
	assert.Len(t, results, 1)
}

func TestSelect(t *testing.T) {
	_, err := Select("lon", "", false)
	assert.ErrorContains(t, err, "--thorough")
	_, err = Select("planted/pas5", "", false)
	assert.ErrorContains(t, err, "did you mean planted/pass?")
	_, err = Select("(", "", false)
	assert.ErrorContains(t, err, "--run")
	cases, err := Select("planted/long", "", false)
	require.NoError(t, err)
	assert.Len(t, cases, 1)
}
