package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/command/bench"
	"github.com/daplharness/dtestx/internal/command/pair"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// onHosts runs a command on four hosts that are all this machine. The launcher gives the third some settings.
func onHosts(t *testing.T, third, line string) testenv.Ran {
	launcher := `sh -c '[ $0 != n3 ] || export ` + third + `; exec "$1"' {host}`
	flags := []string{"-P", "soft-scm", "--hosts", "n[1-4]", "--launcher", launcher, "--remote-binary", testenv.Binary(t)}
	return testenv.Dtestx(t, append(strings.Fields(line), flags...)...)
}

func TestPairNamesTheHostThatStandsOut(t *testing.T) {
	ran := onHosts(t, "SOUND=1", "pair -u")
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stdout, "4 pairs of 4 hosts; stands out: none")

	planter := testenv.CC(t, "../judge/testdata/planted.c", "-shared", "-fPIC", "-ldl", "-libverbs")
	ran = onHosts(t, "PLANTED_BUG=crash LD_PRELOAD="+planter, "pair --json -")
	assert.Equal(t, 1, ran.Status, "%s", ran)
	var run result.Run[pair.Result]
	require.NoError(t, json.Unmarshal([]byte(ran.Stdout), &run))
	assert.Equal(t, []string{"n3"}, run.Environment.StandOut)
	for _, r := range run.Results {
		assert.Equal(t, strings.Contains(r.Hosts, "n3"), r.Verdict == result.Crash, r.Hosts)
	}
}

func TestBenchMeasuresEachPairOfNeighbours(t *testing.T) {
	ran := onHosts(t, "SOUND=1", "bench send-lat -e -n 20 --timeout 1m --json -")
	require.Zero(t, ran.Status, "%s", ran)
	var run result.Run[bench.Result]
	require.NoError(t, json.Unmarshal([]byte(ran.Stdout), &run))
	var pairs []string
	for _, r := range run.Results {
		pairs = append(pairs, r.Hosts)
		assert.Positive(t, r.Median)
	}
	assert.Subset(t, pairs, []string{"n1,n2", "n2,n3", "n3,n4", "n4,n1"})
}

func TestMeshStartsARankOnEachHost(t *testing.T) {
	ran := onHosts(t, "SOUND=1", "mesh")
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stdout, "4 on 4 hosts")
}
