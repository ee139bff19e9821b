package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/command/mesh"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func meshResult(t *testing.T, status int, flags string) mesh.Result {
	ran := testenv.Dtestx(t, append([]string{"mesh", "--json", "-"}, strings.Fields(flags)...)...)
	require.Equal(t, status, ran.Status, ran.Stderr)
	var run result.Run[mesh.Result]
	require.NoError(t, json.Unmarshal([]byte(ran.Stdout), &run))
	return run.Results[0]
}

func TestMeshPasses(t *testing.T) {
	for _, provider := range []string{"soft-ucm", "soft-scm"} {
		dir := t.TempDir()
		r := meshResult(t, 0, fmt.Sprintf("-P %s --ranks 6 --ranks-per-node 3 --html %[2]s/m.html --junit %[2]s/m.xml",
			provider, dir))
		assert.Equal(t, 30, r.Resolutions)
		assert.Equal(t, &mesh.Total{Expected: 60<<32 | 60, Actual: 60<<32 | 60}, r.Counter)
		assert.Positive(t, r.Ranks[5].Figures.HeapPerPeer)
		page, err := os.ReadFile(filepath.Join(dir, "m.html"))
		require.NoError(t, err)
		assert.Equal(t, 36, strings.Count(string(page), "<rect"))
		junit, err := os.ReadFile(filepath.Join(dir, "m.xml"))
		require.NoError(t, err)
		assert.Equal(t, 4, strings.Count(string(junit), "<testcase"))
	}
}

func TestMeshTellsLossFromFailure(t *testing.T) {
	r := meshResult(t, 0, "--fault drop:data:1-2:from=1:to=2")
	assert.Equal(t, []mesh.Loss{{From: 1, To: 2, Datagrams: 2}}, r.Losses)

	r = meshResult(t, 1, "--resends 1 --timeout 4s --fault drop:data:from=1:to=2")
	assert.Equal(t, []mesh.PairFailure{{From: 1, To: 2, Phase: mesh.Datagrams, Reason: "none of 2 datagrams arrived"}},
		r.FailedPairs)
	assert.Empty(t, r.Losses)
}

func TestMeshNamesWhatItSkips(t *testing.T) {
	counter := meshResult(t, 0, "--profile no-atomics").Phases[2]
	assert.Equal(t, result.Skip, counter.Verdict)
	assert.Contains(t, counter.Reason, "no fetch-and-add")

	ran := testenv.Dtestx(t, "mesh", "-P", "soft-cma")
	assert.Equal(t, 2, ran.Status)
	assert.Contains(t, ran.Stderr, "cma has no UD")
}

// launchRanks starts those ranks of a job of size, with the variables of an MPI launcher.
func launchRanks(t *testing.T, size int, ranks []int, flags string) []testenv.Ran {
	ran, job := make([]testenv.Ran, len(ranks)), t.TempDir()
	var running sync.WaitGroup
	for i, rank := range ranks {
		cmd := testenv.Command(t, testenv.Binary(t), append([]string{"mesh", "--job", job}, strings.Fields(flags)...)...)
		cmd.Env = append(os.Environ(), fmt.Sprint("PMI_RANK=", rank), fmt.Sprint("PMI_SIZE=", size),
			fmt.Sprint("MPI_LOCALNRANKS=", size))
		running.Go(func() { ran[i] = testenv.Run(t, cmd) })
	}
	running.Wait()
	return ran
}

func TestLaunchedRanksShareOneVerdict(t *testing.T) {
	ran := launchRanks(t, 3, []int{0, 1, 2}, "-P soft-ucm")
	assert.Contains(t, ran[0].Stdout, "PASSED: a mesh of 3 ranks")
	assert.Equal(t, []testenv.Ran{{}, {}}, ran[1:])

	for _, rank := range launchRanks(t, 3, []int{0, 1, 2}, "-P soft-ucm --fault drop:rej:1") {
		assert.Equal(t, 1, rank.Status, "a fault that never fired fails every rank")
	}
}

func TestARankThatNeverArrivesIsNamed(t *testing.T) {
	ran := launchRanks(t, 3, []int{0}, "-P soft-ucm --launch-timeout 100ms")[0]
	assert.Equal(t, 2, ran.Status)
	assert.Contains(t, ran.Stderr, "ranks 1-2 never arrived")

	ran = launchRanks(t, 3, []int{2}, "-P soft-ucm --launch-timeout 100ms")[0]
	assert.Equal(t, 2, ran.Status)
	assert.Contains(t, ran.Stderr, "rank 2 found no rank 0 at 127.0.0.1")

	assert.Contains(t, launchRanks(t, 3, []int{1}, "")[0].Stderr, "needs -P")
}

func TestAFullFileSystemIsNoFailureOfTheProvider(t *testing.T) {
	// This leaves room for the fabric and the ledger's records, but not for a ring between every two ranks.
	script := `mount -t tmpfs -o size=5500k none "$1" &&
		DTESTX_TMPDIR=$1 exec "$2" mesh --ranks 16 --timeout 1s --resends 0`
	ran := testenv.Run(t, testenv.Command(t, "unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh",
		t.TempDir(), testenv.Binary(t)))
	assert.Equal(t, 2, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stderr, "ran out of room")
}
