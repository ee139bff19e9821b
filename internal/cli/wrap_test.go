package cli

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

func wrapped(t *testing.T, wrapper, cases string, flags ...string) testenv.Ran {
	return testenv.Dtestx(t, append([]string{"check", "-P", "soft-scm", "--run", cases, "--wrap", wrapper}, flags...)...)
}

func TestEachWorkerRunsUnderStrace(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace")
	ran := testenv.Dtestx(t, "pair", "-P", "soft-scm", "--wrap", "strace -f -e trace=listen,connect -o "+trace+"{rank}")
	assert.Zero(t, ran.Status, "%s", ran)
	for rank, call := range map[string]string{"0": "listen(", "1": "connect("} {
		text, err := os.ReadFile(trace + rank)
		require.NoError(t, err)
		assert.Contains(t, string(text), call)
	}
}

func TestAWorkerBelowAWrapperCanBeFrozenKilledAndAskedForItsStacks(t *testing.T) {
	const strace = "strace -f -e trace=none -o /dev/null"
	ran := wrapped(t, strace, "^fault/(freeze-server-listening|kill-client-before-accept)$")
	assert.Zero(t, ran.Status, "%s", ran)
	ran = wrapped(t, strace, "^evd/resize-dto$", "--strict")
	assert.Contains(t, ran.Stdout, "in dat_evd_resize:\n")
}

func TestValgrindLeavesTheVerdictAsItIsAndIsSilentAboutGo(t *testing.T) {
	ran := wrapped(t, "valgrind -q", "^pz/free-with-srq$", "--strict")
	assert.Contains(t, ran.Stdout, "heap blocks of 120 bytes made in dat_pz_create")
	assert.Contains(t, ran.Stdout, "1 known")
	assert.NotRegexp(t, `at 0x\w+: runtime\.`, ran.Stderr)
}

func TestADebuggerHasNoDeadlineAndItsStatusSaysNothing(t *testing.T) {
	// The case has 0.3 s, and its last command fails.
	ran := wrapped(t, "gdb -batch -ex 'break dat_pz_query' -ex run -ex 'shell sleep 1' -ex delete -ex continue -ex bt",
		"^pz/query$", "--timeout-scale", "0.01")
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stderr, "Breakpoint 1")
}

func TestADebuggerHasTheTerminal(t *testing.T) {
	line := shellescape.QuoteCommand([]string{testenv.Binary(t), "pair", "-P", "soft-scm", "--wrap", "gdb -q"})
	cmd := testenv.Command(t, "script", "-qec", line, os.DevNull)
	cmd.Env = append(os.Environ(), "TERM=dumb")
	keys, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	screen, shown := bufio.NewReader(stdout), ""
	for _, typed := range []string{"\x03", "set pagination off\n", "break dat_ep_create\n", "run\n", "delete 1\n",
		"continue\n", "quit\n"} {
		for start := len(shown); !strings.HasSuffix(shown[start:], "(gdb)"); {
			text, err := screen.ReadString(')')
			shown += text
			require.NoError(t, err, shown)
		}
		_, err = io.WriteString(keys, typed)
		require.NoError(t, err)
	}
	rest, _ := io.ReadAll(screen)
	assert.Zero(t, statusAtEnd(cmd), shown+string(rest))
	assert.Contains(t, shown, "Breakpoint 1")
	assert.Contains(t, string(rest), "PASSED")
}

func TestAWrapperThatCannotWorkIsExit2(t *testing.T) {
	for wrapper, want := range map[string]string{
		"no-such-tool": "executable file not found", "strace '": "--wrap: Unterminated", " ": "names no command",
		"true": "true ended before the worker had begun", "valgrind --bad": "valgrind ended before",
	} {
		ran := wrapped(t, wrapper, "^pz/query$")
		assert.Equal(t, 2, ran.Status, wrapper)
		assert.Contains(t, ran.Stderr, want)
	}
}
