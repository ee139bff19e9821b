package cli

import (
	"bufio"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestSimReturnsItsCommandsStatus(t *testing.T) {
	assert.Equal(t, 7, testenv.Dtestx(t, "sim", "--", "sh", "-c", "exit 7").Status)
	assert.Equal(t, 137, testenv.Dtestx(t, "sim", "sh", "-c", "kill -9 $$").Status)
	missing := testenv.Dtestx(t, "sim", "--", "no-such-program")
	assert.Equal(t, 2, missing.Status)
	assert.Contains(t, missing.Stderr, "no-such-program")
}

func TestSimShowsItsDeviceAndKeepsTheCallersPreload(t *testing.T) {
	cmd := testenv.Command(t, testenv.Binary(t), "sim", "--", "sh", "-c", "ibv_devices; echo $LD_PRELOAD")
	cmd.Env = append(os.Environ(), "LD_PRELOAD=libm.so.6")
	ran := testenv.Run(t, cmd)
	assert.Regexp(t, `(?s)soft0.*libsoftib-\w+\.so:libm\.so\.6`, ran.Stdout)
}

func TestSimFailsIfAFaultNeverFired(t *testing.T) {
	ran := testenv.Dtestx(t, "sim", "--fault", "drop:rtu:1,fail:ibv_create_qp:2", "--", "true")
	assert.Equal(t, 1, ran.Status)
	assert.Contains(t, ran.Stderr, "never fired: fail:ibv_create_qp:2, drop:rtu:1")
}

func TestSimWaitsForWhatItsCommandLeftRunning(t *testing.T) {
	// The child outlives the shell: it reads a pipe until the shell's exit closes it.
	dir := t.TempDir()
	script := `cd "$1" && mkfifo pipe && { (cat pipe; ibv_devices >late) >/dev/null 2>&1 & } && exec 3>pipe`
	require.Zero(t, testenv.Dtestx(t, "sim", "--", "sh", "-c", script, "sh", dir).Status)
	late, err := os.ReadFile(filepath.Join(dir, "late"))
	require.NoError(t, err)
	assert.Contains(t, string(late), "soft0")
}

func TestSimPassesSignalsOnAndLeavesNoFiles(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGKILL: -1} {
		dir := t.TempDir()
		t.Setenv("DTESTX_TMPDIR", dir)
		cmd := testenv.Command(t, testenv.Binary(t), "sim", "--", "sh", "-c", "echo ready; exec sleep 600")
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		lines := bufio.NewScanner(stdout)
		require.True(t, lines.Scan())
		require.NoError(t, cmd.Process.Signal(signal))
		require.False(t, lines.Scan(), "the command ends with its sim")
		_ = cmd.Wait()
		assert.Equal(t, status, cmd.ProcessState.ExitCode())

		if signal == syscall.SIGKILL { // The next run clears up.
			require.Zero(t, testenv.Dtestx(t, "sim", "true").Status)
		}
		left, err := filepath.Glob(filepath.Join(dir, "*", "*"))
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}
