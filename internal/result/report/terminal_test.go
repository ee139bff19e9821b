package report

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func play(out, progress io.Writer, run *caseRun, verbose bool) {
	view := NewTerminal(out, verbose)
	view.Begin(run, len(run.Results), progress)
	for _, c := range run.Results {
		view.Add(c)
	}
	view.End(run)
}

func shown(t *testing.T, run *caseRun, verbose bool) string {
	var out, progress strings.Builder
	play(&out, &progress, run, verbose)
	assert.Empty(t, progress.String(), "there is no bar but on a terminal")
	return out.String()
}

func TestTerminal(t *testing.T) {
	testenv.Golden(t, "failing.txt", shown(t, sample(t), false))
	assertNoControls(t, shown(t, hostile(t), true))
}

func TestOnlyACompleteRunWithNoFailurePasses(t *testing.T) {
	run := sample(t)
	run.Results = slices.DeleteFunc(run.Results, func(c result.Case) bool { return c.Verdict.Fails(false) })
	assert.NotRegexp(t, "DAT_|ERR", shown(t, run, false))
	testenv.Golden(t, "passing-verbose.txt", shown(t, run, true))

	run.Partial, run.Stopped = true, "interrupted by SIGINT"
	assert.Regexp(t, "\nINCOMPLETE: .*; interrupted by SIGINT\n$", shown(t, run, false))
	run.Strict = true
	assert.Regexp(t, "(?s)=== KNOWN ud/ah-free.*\nFAILED: ", shown(t, run, false))
	assert.Contains(t, shown(t, &caseRun{Results: []result.Case{{Verdict: result.Skip}}}, false), "NOTHING RAN")
}

func TestALongLogIsShortenedUnlessVerbose(t *testing.T) {
	c := result.Case{Ranks: []result.RankLog{{Output: "first\n" + strings.Repeat("later\n", briefLines)}}}
	assert.Contains(t, Detail(c, false), "1 earlier line left out")
	assert.NotContains(t, Detail(c, false), "first")
	assert.Contains(t, Detail(c, true), "| first")
}

// onTerminal returns what write sends to a new pseudo-terminal.
func onTerminal(t *testing.T, write func(*os.File)) string {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer func() { _ = master.Close() }()
	require.NoError(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_WRONLY|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	go func() {
		write(terminal)
		_ = terminal.Close()
	}()
	text, _ := io.ReadAll(master) // It ends in EIO when the other side closes.
	return string(text)
}

func TestATerminalGetsColourAndABar(t *testing.T) {
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	run := sample(t)
	text := onTerminal(t, func(terminal *os.File) { play(terminal, terminal, run, false) })
	assert.Contains(t, text, "\r\x1b[1;31mCRASH\x1b[0m", "the bar is cleared before a line")
	assert.Contains(t, text, "(7/8")

	t.Setenv("NO_COLOR", "1")
	assert.NotContains(t, onTerminal(t, func(terminal *os.File) { play(terminal, io.Discard, run, false) }), "\x1b")
}
