package diff

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
)

func TestPairProviders(t *testing.T) {
	before := []Provider{{"scm", harness.SCM}, {"old", harness.UCM}, {"cma", harness.CMA}}
	after := []Provider{{"new", harness.UCM}, {"scm", harness.SCM}, {"other", harness.Unknown}}
	pairs, err := PairProviders(before, after, nil)
	require.NoError(t, err)
	assert.Equal(t, []Pair{{"scm", "scm"}, {"old", "new"}, {"cma", ""}, {"", "other"}}, pairs)

	after = append(after, Provider{"newer", harness.UCM})
	_, err = PairProviders(before, after, nil)
	assert.ErrorContains(t, err, "--match old=new")
	pairs, err = PairProviders(before, after, []string{"old=newer", "scm"})
	require.NoError(t, err)
	assert.Equal(t, []Pair{{"old", "newer"}, {"scm", "scm"}}, pairs)
	_, err = PairProviders(before, after, []string{"old"})
	assert.ErrorContains(t, err, `the new run has no provider "old"`)
}
