package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/command/mesh"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func culpritsOf(r mesh.Result) (found []string) {
	for _, c := range r.Culprits {
		found = append(found, fmt.Sprint(c.Kind, c.Ranks, c.Others))
	}
	return found
}

func TestMeshOverRC(t *testing.T) {
	for _, provider := range diagnose.SoftNames {
		r := meshResult(t, 0, "--rc --ranks 5 -P "+provider)
		assert.Equal(t, 20, r.Resolutions)
		assert.Equal(t, []string{"mesh/connect", "mesh/transfers"}, []string{r.Phases[0].Case, r.Phases[1].Case})
		assert.Empty(t, r.Culprits)
	}
}

func TestMeshOverRCChecksEveryKindOfTransfer(t *testing.T) {
	planter := testenv.CC(t, "testdata/mesh/planted.c", "-shared", "-fPIC", "-ldl")
	for bug, says := range map[string]string{
		"send": "the length of the message is", "write": "what was written to it is corrupt: byte 5116",
		"read": "what it read is corrupt: byte 5116",
	} {
		cmd := testenv.Command(t, testenv.Binary(t), "mesh", "--rc", "--ranks=2", "-P", "soft-scm")
		cmd.Env = append(os.Environ(), "LD_PRELOAD="+planter, "PLANTED_BUG="+bug)
		ran := testenv.Run(t, cmd)
		assert.Equal(t, 1, ran.Status, "%s", ran)
		assert.Contains(t, ran.Stdout, says)
	}
}

func TestMeshNamesTheCulpritAndNoOther(t *testing.T) {
	for flags, want := range map[string]string{
		"--fault drop:rtu:all:from=3":                            "rank[3] []",
		"--fault drop:data:all:from=4 --resends 0":               "rank[4] []",
		"--fault drop:req:all:from=2 --rc":                       "rank[2] []",
		"--fault partition:req:1:from=1:to=4 --ranks-per-node 2": "link[0 1] [4 5]",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, []string{want}, culpritsOf(meshResult(t, 1, "--ranks 6 --timeout 4s "+flags)))
		})
	}
}

// stalledMesh starts a mesh whose ranks 0 and 1 cannot reach each other, and returns once rank 2 has a device.
func stalledMesh(t *testing.T, timeout string) (cmd *exec.Cmd, worker int, end func() (int, result.Run[mesh.Result])) {
	var report bytes.Buffer
	cmd = testenv.Command(t, testenv.Binary(t), "mesh", "--ranks=3", "--json=-", "--fault=drop:req:all:from=0:to=1",
		timeout)
	cmd.Stdout = &report
	require.NoError(t, cmd.Start())
	require.Eventually(t, func() bool {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", cmd.Process.Pid))
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for _, child := range strings.Fields(string(children)) {
				env, _ := os.ReadFile("/proc/" + child + "/environ")
				maps, _ := os.ReadFile("/proc/" + child + "/maps")
				if bytes.Contains(env, []byte("_RANK=2\x00")) && bytes.Contains(maps, []byte("libdaploucm")) {
					worker, _ = strconv.Atoi(child)
				}
			}
		}
		return worker != 0
	}, time.Minute, 5*time.Millisecond)
	return cmd, worker, func() (status int, run result.Run[mesh.Result]) {
		_ = cmd.Wait()
		require.NoError(t, json.Unmarshal(report.Bytes(), &run))
		require.Len(t, run.Results, 1)
		return cmd.ProcessState.ExitCode(), run
	}
}

func TestMeshNamesARankThatDiesOrFreezes(t *testing.T) {
	for signal, cause := range map[syscall.Signal]string{syscall.SIGKILL: "killed by SIGKILL from outside",
		syscall.SIGSTOP: "stopped from outside", syscall.SIGABRT: ""} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			_, worker, end := stalledMesh(t, "--timeout=5s")
			require.NoError(t, syscall.Kill(worker, signal))
			status, run := end()
			if cause == "" {
				assert.Equal(t, 1, status)
				assert.Equal(t, result.Crash, run.Results[0].Verdict)
			} else {
				assert.Equal(t, 2, status)
				assert.Equal(t, result.Skip, run.Results[0].Verdict)
				assert.Contains(t, run.Stopped, cause)
			}
			assert.Equal(t, "rank[2] []", culpritsOf(run.Results[0])[0])
		})
	}
}

func TestAnInterruptedMeshWritesItsReport(t *testing.T) {
	cmd, _, end := stalledMesh(t, "--timeout=5m")
	require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
	status, run := end()
	assert.Equal(t, 130, status)
	assert.Equal(t, "interrupted by SIGINT", run.Stopped)
	assert.Equal(t, result.Skip, run.Results[0].Verdict)
}
