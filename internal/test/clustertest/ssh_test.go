//go:build cluster

package clustertest

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// checkWith runs check, which must pass, and returns its report.
func checkWith(t *testing.T, args ...string) *result.Run[result.Case] {
	path := filepath.Join(t.TempDir(), "check.json")
	ran := testenv.Dtestx(t, append([]string{"check", "--json", path}, args...)...)
	require.Zero(t, ran.Status, "%s", ran)
	file, err := result.Open(path)
	require.NoError(t, err)
	run, err := result.DecodeCases(file)
	require.NoError(t, err)
	return run
}

func verdicts(run *result.Run[result.Case]) map[string]result.Verdict {
	all := map[string]result.Verdict{}
	for _, c := range run.Results {
		all[c.Provider+" "+c.Case] = c.Verdict
	}
	return all
}

// CLUSTER_RUN narrows the cases.
func TestCheckOverSSHGivesTheLocalVerdicts(t *testing.T) {
	if !testenv.OwnNetwork(t) {
		return
	}
	lab := startLab(t)
	selection := []string{"-P", "soft-ucm", "-P", "soft-scm", "-P", "soft-cma",
		"--run", cmp.Or(os.Getenv("CLUSTER_RUN"), ".")}
	local := checkWith(t, selection...)
	remote := checkWith(t, append(selection, "--hosts", "node1,node2", "--launcher", lab.launcher)...)
	assert.Equal(t, verdicts(local), verdicts(remote))
	t.Logf("%s; %.0f s here, %.0f s over ssh", result.Count(remote.Results), local.Seconds, remote.Seconds)

	assert.Len(t, remote.Environment.Providers, 6, "each provider on each host")
	hosts, crossed, twoEnds := map[string]bool{}, 0, 0
	for _, c := range remote.Results {
		assert.Equal(t, c.HasCrossed(), c.NotCrossed == "", c.Case)
		if c.HasCrossed() {
			crossed++
		}
		if c.HasCrossed() || c.TwoEnds && c.Verdict != result.Skip {
			twoEnds++
		}
		for _, rank := range c.Ranks {
			hosts[rank.Host] = true
		}
	}
	assert.Equal(t, map[string]bool{"node1": true, "node2": true}, hosts)
	t.Logf("%d of %d results with two ends were crossed", crossed, twoEnds)
	if os.Getenv("CLUSTER_RUN") == "" {
		assert.GreaterOrEqual(t, float64(crossed), 0.9*float64(twoEnds))
	}
	copies, _ := filepath.Glob(filepath.Join(lab.cache, "dtestx", "dtestx-*"))
	assert.Len(t, copies, 1)
	lab.requireNothingLeft(t)
}

func (l lab) requireNothingLeft(t *testing.T) {
	require.Eventually(t, func() bool { return len(l.processes("__")) == 0 },
		time.Minute, 10*time.Millisecond, "agents and workers end")
}

func TestTwoJobsOnTheSameHostsDoNotMix(t *testing.T) {
	if !testenv.OwnNetwork(t) {
		return
	}
	lab := startLab(t)
	t.Run("together", func(t *testing.T) {
		for _, job := range []string{"first", "second"} {
			t.Run(job, func(t *testing.T) {
				t.Parallel()
				ran := testenv.Dtestx(t, "pair", "-P", "soft-scm", "-U", "50", "-m",
					"--hosts", "node1,node2", "--launcher", lab.launcher)
				assert.Zero(t, ran.Status, "%s", ran)
			})
		}
	})
	lab.requireNothingLeft(t)
}

func TestAnUnreachableHostIsNamed(t *testing.T) {
	if !testenv.OwnNetwork(t) {
		return
	}
	lab := startLab(t)
	ran := testenv.Dtestx(t, "check", "-P", "soft-ucm", "--hosts", "node1,down", "--launcher", lab.launcher)
	assert.Equal(t, 2, ran.Status)
	assert.Regexp(t, "cannot reach down: .*Connection refused", ran.Stderr)
	lab.requireNothingLeft(t)
}

func TestARunThatIsCutShortLeavesNoWorker(t *testing.T) {
	if !testenv.OwnNetwork(t) {
		return
	}
	lab := startLab(t)
	for _, cut := range []struct {
		agent  bool
		signal syscall.Signal
		status int
		says   string
	}{
		{false, syscall.SIGINT, 130, "interrupted by SIGINT"},
		{false, syscall.SIGKILL, -1, ""},
		{true, syscall.SIGKILL, 2, "lost the connection to node"},
	} {
		cmd := testenv.Command(t, testenv.Binary(t), "check", "-v", "-P", "soft-ucm", "--repeat", "100",
			"--hosts", "node1,node2", "--launcher", lab.launcher)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		awaitLine(t, stdout, "PASS")
		victim := cmd.Process.Pid
		if cut.agent {
			victim = lab.processes("__agent")[0]
		}
		require.NoError(t, syscall.Kill(victim, cut.signal))
		_ = cmd.Wait()
		assert.Equal(t, cut.status, cmd.ProcessState.ExitCode(), "%s", &stderr)
		assert.Contains(t, stderr.String(), cut.says)
		lab.requireNothingLeft(t)
	}
}
