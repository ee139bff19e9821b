package check

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/known"
)

const plantedFindings = `version = 2
[[finding]]
id = "planted"
title = "Planted"
reason = "It was planted."
providers = "ucm"
match = [
  { case = "planted/race-*", signature = "lost the race", rate = 0.02 },
  { everywhere = true, signature = ["*: length: got 5", "compare: contents", "the cause"] },
]
`

func runKnown(t *testing.T, name string) result.Case {
	path := filepath.Join(t.TempDir(), "known.toml")
	require.NoError(t, os.WriteFile(path, []byte(plantedFindings), 0o600))
	plan := planFor(t, Exactly("planted/"+name))
	var err error
	plan.Known, err = known.Load(known.Off, path)
	require.NoError(t, err)
	plan.Subjects[0].judge = plan.Judge
	results, err := plan.Run(t.Context(), func(result.Case) {})
	require.NoError(t, err)
	require.Len(t, results, 1)
	return results[0]
}

func TestAKnownRaceIsRerunAndFailsIfItHasGrown(t *testing.T) {
	grown := runKnown(t, "race-always")
	assert.Equal(t, result.Fail, grown.Verdict)
	assert.Contains(t, grown.Reason, "fired in 5 of 5 runs")

	t.Setenv("PLANTED_MARK", filepath.Join(t.TempDir(), "fired"))
	rare := runKnown(t, "race-once")
	assert.Equal(t, result.Known, rare.Verdict)
	assert.Equal(t, 13, rare.Reruns)
	assert.Equal(t, result.Pass, runKnown(t, "race-once").Verdict)
}

func TestOnlyAFailureInPassingIsExcusedEverywhere(t *testing.T) {
	excused := runKnown(t, "two-failures")
	assert.Equal(t, result.Pass, excused.Verdict)
	assert.Len(t, excused.Excused, 2)
	assert.Equal(t, result.Fail, runKnown(t, "peer-fails").Verdict)
}
