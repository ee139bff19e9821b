package cli

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

const oneCase = "^dtestx/connected$"

func storedRun(t *testing.T, path string) *result.Run[result.Case] {
	file, err := result.Open(path)
	require.NoError(t, err)
	run, err := result.DecodeCases(file)
	require.NoError(t, err)
	return run
}

// startUntil starts dtestx, and returns the first line of its output that holds text.
func startUntil(t *testing.T, text string, args ...string) (*exec.Cmd, string) {
	cmd := testenv.Command(t, testenv.Binary(t), args...)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			go func() { _, _ = io.Copy(io.Discard, stdout) }()
			return cmd, lines.Text()
		}
	}
	require.FailNow(t, "no line holds "+text)
	return nil, ""
}

func statusAtEnd(cmd *exec.Cmd) int {
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

func TestTheRerunCommandFailsInTheSameWay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "check.json")
	require.Equal(t, 1, testenv.Dtestx(t, "check", "-P", "soft-scm", "--run", oneCase, "--fault", "drop:rtu:1", "--json",
		path).Status)
	failed := storedRun(t, path).Results[0]
	assert.Contains(t, failed.Reason, "never fired")

	again := testenv.Run(t, testenv.Command(t, "sh", "-c", failed.Rerun))
	assert.Equal(t, 1, again.Status)
	assert.Contains(t, again.Stdout, "never fired")
}

func TestADraftOfKnownFindingsAccountsForItsRun(t *testing.T) {
	draft := filepath.Join(t.TempDir(), "known.toml")
	failing := []string{"check", "-P", "soft-ucm", "--run", oneCase, "--fault", "fail:ibv_reg_mr:3"}
	require.Equal(t, 1, testenv.Dtestx(t, append(failing, "--write-known", draft, "--repeat", "3")...).Status)
	text, err := os.ReadFile(draft)
	require.NoError(t, err)
	layered := testenv.Dtestx(t, append(failing, "--known", draft)...)
	assert.Zero(t, layered.Status, "%s\n%s", layered, text)
	assert.Equal(t, 1, testenv.Dtestx(t, append(failing, "--known", draft, "--strict")...).Status)
}

func TestBisectSays125WhenItCannotTell(t *testing.T) {
	for flags, status := range map[string]int{
		"-P soft-ucm --run " + oneCase:                       0,
		"-P soft-scm --fault drop:rtu:1 --run " + oneCase:    1,
		"-P soft-ucm --provider-lib /no/such/libdaploucm.so": 125,
		"-P soft-cma --run ^dtestx/ud$":                      125,
		"--no-such-flag":                                     125,
	} {
		assert.Equal(t, status, testenv.Dtestx(t, append([]string{"check", "--bisect"}, strings.Fields(flags)...)...).Status,
			flags)
	}
}

func TestCtrlCLeavesAPartialReport(t *testing.T) {
	path := filepath.Join(t.TempDir(), "check.json")
	cmd, _ := startUntil(t, "PASS", "check", "-v", "-P", "soft-scm", "--run", oneCase, "--repeat", "10000", "--json", path)
	require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
	assert.Equal(t, 130, statusAtEnd(cmd))
	run := storedRun(t, path)
	assert.True(t, run.Partial)
	assert.False(t, result.Count(run.Results).Fails(false), "a case that was cut off has no verdict")
}

func TestServerAndClientExitWithTheJointVerdict(t *testing.T) {
	for status, flags := range []string{"-P soft-ucm --run " + oneCase, "-P soft-ucm --fault drop:rej:1 --run " + oneCase,
		"-P soft-scm"} {
		path := filepath.Join(t.TempDir(), "server.json")
		server, line := startUntil(t, "waiting", "check", "-s", "--port", "0", "-P", "soft-ucm", "--json", path)
		port := line[strings.LastIndexByte(line, ':')+1:]
		client := testenv.Dtestx(t, append([]string{"check", "-c", "-h", "127.0.0.1", "--port", port},
			strings.Fields(flags)...)...)
		assert.Equal(t, status, client.Status, "%s", client)
		assert.Equal(t, status, statusAtEnd(server))
		if status < 2 {
			assert.Len(t, storedRun(t, path).Results, 1)
		}
	}
}

func TestASoftNameNeverCrossesMachines(t *testing.T) {
	// A network namespace is another machine as far as the fabric goes.
	elsewhere := "unshare --user --map-current-user --net env HOST={host}"
	ran := testenv.Dtestx(t, "check", "-P", "soft-ucm", "--hosts", "a,b", "--launcher", elsewhere, "--remote-binary",
		testenv.Binary(t))
	assert.Equal(t, 2, ran.Status)
	assert.Contains(t, ran.Stderr, "spans one machine")

	assert.Contains(t, testenv.Dtestx(t, "check", "--hosts", "a,b").Stderr, "--hosts needs -P")
}

func TestAHostThatNeverAnswersIsGivenUp(t *testing.T) {
	ran := testenv.Dtestx(t, "check", "-P", "soft-ucm", "--hosts", "a,b", "--launcher", "sh -c 'exec sleep 600' {host}",
		"--launch-timeout", "100ms")
	assert.Equal(t, 2, ran.Status)
	assert.Contains(t, ran.Stderr, "cannot reach a: no answer within 100ms")
}

func TestAClosedStdoutLosesNoReportAndLeavesNoFiles(t *testing.T) {
	path, work := filepath.Join(t.TempDir(), "check.json"), t.TempDir()
	t.Setenv("DTESTX_TMPDIR", work)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	defer func() { _ = writer.Close() }()
	var stderr strings.Builder
	cmd := testenv.Command(t, testenv.Binary(t), "check", "-P", "soft-scm", "--run", oneCase, "--repeat", "10000",
		"--json", path)
	cmd.Stdout, cmd.Stderr = writer, &stderr
	require.NoError(t, cmd.Start())
	assert.Equal(t, 141, statusAtEnd(cmd))
	assert.Empty(t, stderr.String())
	assert.True(t, storedRun(t, path).Partial)
	left, err := filepath.Glob(filepath.Join(work, "*", "*"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAFaultThatNeverFiredIsNeverKnown(t *testing.T) {
	draft := filepath.Join(t.TempDir(), "known.toml")
	idle := []string{"check", "-P", "soft-scm", "--run", oneCase, "--fault", "drop:rtu:1"}
	require.Equal(t, 1, testenv.Dtestx(t, append(idle, "--write-known", draft)...).Status)
	assert.Equal(t, 1, testenv.Dtestx(t, append(idle, "--known", draft)...).Status)
}

func TestBisectIsReadLikeAnyOtherSwitch(t *testing.T) {
	for flags, status := range map[string]int{
		"--bisect=1": 125, "--bisect=T": 125, "--no-such-flag --bisect": 125, "-j x --bisect": 125,
		"--bisect=false": 2, "--bisect --bisect=0": 2, "--run=--bisect": 2, "-- --bisect": 2,
	} {
		line := "check -P soft-ucm --provider-lib /no/such/libdaploucm.so " + flags
		assert.Equal(t, status, testenv.Dtestx(t, strings.Fields(line)...).Status, flags)
	}
}
