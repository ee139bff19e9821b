//go:build hostile

package hostile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// trial is one run of a command, and how it may end.
type trial struct {
	name      string
	arguments []string
	// through is the program that starts it, such as prlimit, and env is added to a bare environment.
	through, env []string
	// prepare runs first, on a thread of its own that the command inherits its namespaces from.
	prepare func(t *testing.T, work string)
	// disturb runs beside the command.
	disturb func(*testing.T, *running)
	// endings has, for each status that it may end with, a pattern for its output.
	endings map[int]string
}

// run plays the trial as a user who has no other process, and returns the exit status and the time that it took.
func (tr trial) run(t *testing.T, s *site) (int, time.Duration) {
	runtime.LockOSThread() // It ends with the test, and so do its namespaces.
	user := <-s.users
	defer func() { s.users <- user }()
	home, err := os.MkdirTemp(user.home, "run")
	require.NoError(t, err)
	defer func() { _ = os.RemoveAll(home) }()
	work, report := filepath.Join(home, "work"), filepath.Join(home, "report.json")
	require.NoError(t, os.Mkdir(work, 0o700))
	require.NoError(t, os.Chown(home, user.id, user.id))
	require.NoError(t, os.Chown(work, user.id, user.id))
	if tr.prepare != nil {
		tr.prepare(t, work)
		defer func() { _ = syscall.Unmount(work, syscall.MNT_DETACH) }()
	}

	line := slices.Concat([]string{"--default-signal"}, tr.env, tr.through, []string{s.binary}, tr.arguments)
	cmd := testenv.Command(t, "env", append(line, "--json", report)...)
	cmd.Dir, cmd.Env = home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + user.home, scratch.RootVariable + "=" + work}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(user.id), Gid: uint32(user.id)}
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	began := time.Now()
	require.NoError(t, cmd.Start())
	r := &running{Process: cmd.Process, user: user, ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		_ = cmd.Wait()
	}()
	if tr.disturb != nil {
		tr.disturb(t, r)
	}
	<-r.ended
	took, status := time.Since(began), cmd.ProcessState.ExitCode()
	defer func() {
		if t.Failed() {
			t.Logf("env %s\n%v\n%s", strings.Join(line, " "), cmd.ProcessState, &output)
		}
	}()

	assert.Empty(t, user.processes(), "processes are left")
	left, _ := filepath.Glob(filepath.Join(work, "*", "*"))
	assert.Empty(t, left, "working files are left")
	if ended := cmd.ProcessState.Sys().(syscall.WaitStatus); ended.Signaled() {
		// A signal that comes before main has begun finds nothing to clean up, and nothing to report.
		status = exit.OfSignal(ended.Signal())
		assert.Contains(t, tr.endings, status)
		assert.NoFileExists(t, report, "it died of the signal after it had begun")
		return status, took
	}
	pattern, allowed := tr.endings[status]
	assert.True(t, allowed, "exit status %d", status)
	assert.True(t, regexp.MustCompile(pattern).MatchString(output.String()), "it does not say %s", pattern)
	checkReport(t, report, status)
	made, _ := filepath.Glob(filepath.Join(home, "*"))
	assert.Subset(t, []string{work, report, filepath.Join(home, "dtestx-replays")}, made, "files are left")
	return status, took
}

func checkReport(t *testing.T, path string, status int) {
	var run struct {
		Partial bool
		Stopped string
	}
	content, err := os.ReadFile(path)
	if assert.NoError(t, err) && assert.NoError(t, json.Unmarshal(content, &run)) && status != exit.Failed {
		assert.Equal(t, status != exit.Passed, run.Partial, "whether the report is partial")
		assert.NotContains(t, run.Stopped, "has not finished")
	}
}
