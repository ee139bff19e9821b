//go:build cluster

package clustertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/command/mesh"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

const (
	ranks     = 6
	partition = "partition:any:from=1:to=4"
	hydra     = "mpiexec.hydra"
)

func TestUnderSlurm(t *testing.T) {
	if !testenv.OwnNetwork(t) {
		return
	}
	startSlurm(t)
	testMesh(t, "SLURM_PROCID", "srun", "-n", "6")
	t.Run("srun as the launcher of a pair", func(t *testing.T) {
		t.Setenv("XDG_CACHE_HOME", t.TempDir())
		ran := testenv.Dtestx(t, "pair", "-u", "-P", "soft-ucm", "--hosts", "node1,node1", "--launcher", "srun")
		assert.Zero(t, ran.Status, "%s", ran)
	})
}

func TestUnderMpirun(t *testing.T) {
	if !testenv.OwnNetwork(t) {
		return
	}
	addInterface(t)
	// By default mpirun leaves the other ranks one second after a death, which a busy machine can miss.
	testMesh(t, "OMPI_COMM_WORLD_RANK", "mpirun.openmpi", "--allow-run-as-root", "--oversubscribe",
		"--mca", "odls_base_sigkill_timeout", "3", "-n", "6")
}

// Intel MPI's launcher is a relative of this one, and sets the same variables.
func TestUnderHydra(t *testing.T) {
	if !testenv.OwnNetwork(t) {
		return
	}
	addInterface(t)
	testMesh(t, "PMI_RANK", hydra, "-n", "6")
}

// meshJob is one mesh under a launcher.
type meshJob struct {
	*exec.Cmd
	report, mark string
	output       strings.Builder
}

func startMesh(t *testing.T, launcher []string, flags ...string) *meshJob {
	job := &meshJob{report: filepath.Join(t.TempDir(), "mesh.json")}
	job.mark = "MESH_REPORT=" + job.report
	mesh := []string{testenv.Binary(t), "mesh", "-P", "soft-ucm", "--json", job.report}
	if launcher[0] == hydra { // It gives a job no id.
		mesh = append(mesh, "--job", job.report)
	}
	job.Cmd = testenv.Command(t, launcher[0], slices.Concat(launcher[1:], mesh, flags)...)
	job.Env, job.Stdout, job.Stderr = append(os.Environ(), job.mark), &job.output, &job.output
	require.NoError(t, job.Start())
	return job
}

// finish waits for the job, and returns its result.
func (j *meshJob) finish(t *testing.T, passes bool) mesh.Result {
	results := j.results(t, passes)
	require.Len(t, results, 1, "%s", &j.output)
	return results[0]
}

func (j *meshJob) results(t *testing.T, passes bool) []mesh.Result {
	require.Equal(t, passes, j.Wait() == nil, "%s", &j.output)
	require.Eventually(t, func() bool { return len(processes("", j.mark)) == 0 },
		time.Minute, 10*time.Millisecond, "nothing is left running")
	file, err := result.Open(j.report)
	require.NoError(t, err, "%s", &j.output)
	run, err := result.Decode[mesh.Result](file)
	require.NoError(t, err)
	return run.Results
}

func testMesh(t *testing.T, rankVariable string, launcher ...string) {
	t.Run("two jobs at once pass", func(t *testing.T) {
		for _, job := range []*meshJob{startMesh(t, launcher), startMesh(t, launcher)} {
			assert.Equal(t, ranks*(ranks-1), job.finish(t, true).Resolutions)
		}
	})
	t.Run("a partitioned pair is pinpointed", func(t *testing.T) {
		var pairs [][2]int
		for _, pair := range startMesh(t, launcher, "--fault", partition, "--timeout", "5s").finish(t, false).FailedPairs {
			pairs = append(pairs, [2]int{pair.From, pair.To})
		}
		assert.Equal(t, [][2]int{{1, 4}, {4, 1}}, pairs)
	})
	t.Run("a killed rank is pinpointed", func(t *testing.T) {
		// The partition holds the mesh in its first phase for as long as the test needs.
		job := startMesh(t, launcher, "--fault", partition, "--timeout", "5m")
		require.Eventually(t, func() bool { return joined(job.mark) == ranks }, time.Minute, 10*time.Millisecond)
		require.NoError(t, syscall.Kill(processes("mesh", job.mark, rankVariable+"=3")[0], syscall.SIGKILL))
		if launcher[0] == hydra { // It kills every rank at once, so the report can only say that the run did not finish.
			assert.Empty(t, job.results(t, false))
			return
		}
		var troubled []int
		for _, rank := range job.finish(t, false).Ranks {
			if rank.Trouble != "" {
				troubled = append(troubled, rank.Rank)
			}
		}
		assert.Equal(t, []int{3}, troubled, "%s", &job.output)
	})
}

// joined counts the workers that have loaded their provider.
func joined(mark string) (count int) {
	for _, pid := range processes("__worker", mark) {
		if maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid)); strings.Contains(string(maps), "libdaploucm") {
			count++
		}
	}
	return count
}
