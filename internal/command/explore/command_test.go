package explore

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite/scenario"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// lab is a folder to run the command in, with a planted bug or none.
type lab struct {
	*testing.T
	dir string
	env []string
}

func newLab(t *testing.T, bug string) lab {
	t.Parallel()
	l := lab{T: t, dir: t.TempDir(), env: os.Environ()}
	if bug != "" {
		l.env = append(l.env, "PLANTED_BUG="+bug,
			"LD_PRELOAD="+testenv.CC(t, "testdata/planted.c", "-shared", "-fPIC", "-ldl"))
	}
	return l
}

func (l lab) command(program string, args ...string) *exec.Cmd {
	cmd := testenv.Command(l, program, args...)
	cmd.Dir, cmd.Env = l.dir, l.env
	return cmd
}

func (l lab) explore(status int, args ...string) testenv.Ran {
	l.Helper()
	ran := testenv.Run(l, l.command(testenv.Binary(l), append([]string{"explore"}, args...)...))
	require.Equal(l, status, ran.Status, "%s", ran)
	return ran
}

// interruptAfter searches until a signature that holds that text is found, and then presses Ctrl-C.
func (l lab) interruptAfter(signature string, flags []string) {
	cmd := l.command(testenv.Binary(l), append([]string{"explore"}, flags...)...)
	stderr, err := cmd.StderrPipe()
	require.NoError(l, err)
	require.NoError(l, cmd.Start())
	for lines := bufio.NewScanner(stderr); !strings.Contains(lines.Text(), signature); {
		require.True(l, lines.Scan(), "it was not found")
	}
	early, _ := filepath.Glob(filepath.Join(l.dir, "dtestx-replays", "*.json"))
	assert.NotEmpty(l, early, "a replay is saved as soon as it is found")
	require.NoError(l, cmd.Process.Signal(os.Interrupt))
	_, _ = io.Copy(io.Discard, stderr)
	_ = cmd.Wait()
	assert.Equal(l, 130, cmd.ProcessState.ExitCode())
}

func (l lab) stored() result.Run[*Tally] {
	var run result.Run[*Tally]
	text, err := os.ReadFile(filepath.Join(l.dir, "run.json"))
	require.NoError(l, err)
	require.NoError(l, json.Unmarshal(text, &run))
	return run
}

// search returns the flags of a search on scm whose first scenario is a wanted one. With no --for
// after them, that is its only one.
func search(soak bool, wanted func(scenario.Scenario) bool, more ...string) []string {
	seed := uint64(1)
	for !wanted(scenario.Generate(seed, 0, scenario.Scope{Clients: 1, Sessions: 3, UD: true, DataFaults: !soak})) {
		seed++
	}
	flags := strings.Fields("-P soft-scm -j 1 --clients 1 --sessions 3 --repeat 2 --json run.json --seed " +
		strconv.FormatUint(seed, 10))
	if !slices.Contains(more, "--for") {
		flags = append(flags, "--for", "1ns")
	}
	if soak {
		flags = append(flags, "--no-faults")
	}
	return append(flags, more...)
}

// readsInSegments is a scenario of three sessions in which the client is sure to meet "short-read",
// and the server is not.
func readsInSegments(s scenario.Scenario) bool {
	byClient := false
	for _, session := range s.Sessions {
		for _, t := range session.Transfers {
			if t.Op == scenario.Read && t.Segments > 1 {
				if t.FromServer || session.Hasty {
					return false
				}
				byClient = true
			}
		}
	}
	return byClient && len(s.Sessions) == 3 && len(s.Faults) > 0 && !strings.Contains(s.Fault(), "error")
}

// The bug "short-read" shows in the completion, and then in the data.
const (
	shortCompletion = "events: request: transfered_length"
	shortRead       = "play: RC client, transfer: the data of a read"
)

func TestAPlantedBugIsFoundShrunkSavedAndReplayed(t *testing.T) {
	l := newLab(t, "short-read")
	ran := l.explore(1, search(false, readsInSegments, "--shrink-for", "4m")...)
	failing := l.stored().Results[0].Failing()
	require.Len(t, failing, 2)
	assert.Equal(t, []string{shortCompletion, shortRead}, []string{failing[0].Signature, failing[1].Signature})
	failing = failing[1:]
	assert.Regexp(t, `^tick 0: client 1 connects, client read \d+ B, client disconnects$`, failing[0].Scenario.String())
	assert.Contains(t, ran.Stdout, "this failed in 2 of 2 runs")

	_, printed, _ := strings.Cut(ran.Stdout, "FAIL  "+shortRead)
	_, printed, _ = strings.Cut(printed, "client disconnects\n")
	printed, _, _ = strings.Cut(printed, "\n")
	again := testenv.Run(t, l.command("sh", "-c", printed+" --repeat 2"))
	assert.Equal(t, 1, again.Status, "%s", again)
	assert.Contains(t, again.Stdout, "Reproduced in 2 of 2 runs: "+shortRead)

	l.env = os.Environ()
	assert.Contains(t, l.explore(0, "--replay", failing[0].Replay, "--repeat", "1").Stdout, "Reproduced in 0 of 1 run")
}

func TestCtrlCKeepsWhatWasFound(t *testing.T) {
	l := newLab(t, "short-read")
	l.interruptAfter(shortRead, search(false, readsInSegments, "--for", "1h"))
	run := l.stored()
	assert.True(t, run.Partial)
	replay, err := ReadReplay(filepath.Join(l.dir, run.Results[0].Failing()[1].Replay))
	require.NoError(t, err)
	assert.Equal(t, shortRead, replay.Signature)
}

// soakReplay is one plain connection, that many times.
func soakReplay(t *testing.T, cycles int) string {
	return fileOf(t, `{"version": 1, "provider": "soft-scm",
		"scenario": {"clients": 1, "cycles": `+strconv.Itoa(cycles)+`, "sessions": [{"client": 1}]}}`)
}

func TestASoakCatchesGrowthThatClosingHides(t *testing.T) {
	l := newLab(t, "kept-evd")
	l.explore(0, "--replay", soakReplay(t, 1), "--repeat", "1")

	oneConnection := func(s scenario.Scenario) bool { return len(s.Sessions) == 1 && !s.HasUD() }
	l.interruptAfter("made in dat_evd_create pile up", search(true, oneConnection, "--for", "1h"))
	assert.Zero(t, l.stored().Results[0].Faults)
}

func TestAProcessThatKeepsGrowingIsEnded(t *testing.T) {
	l := newLab(t, "kept-evd")
	assert.Contains(t, l.explore(1, "--replay", soakReplay(t, scenario.MaxCycles), "--repeat", "1").Stdout, "pile up")
}

func TestAKnownFindingFailsOnlyAStrictSearch(t *testing.T) {
	l := newLab(t, "")
	flags := strings.Fields("-P soft-cma -j 1 --clients 1 --sessions 1 --seed 1 --for 1ns --repeat 1 --shrink-for 0s")
	assert.Contains(t, l.explore(0, flags...).Stdout, "KNOWN cma-endpoint-leak")
	assert.NoDirExists(t, filepath.Join(l.dir, "dtestx-replays"))
	assert.Contains(t, l.explore(1, append(flags, "--strict", "--out", "new/folder")...).Stdout,
		"--replay new/folder/soft-cma-")
}

func TestTheStoredReplayStillPlays(t *testing.T) {
	l := newLab(t, "")
	assert.Contains(t, l.explore(1, "--replay", fileOf(t, storedText(t)), "--repeat", "1").Stdout,
		"Reproduced in 1 of 1 run")
}

func TestWhatCannotBeDoneIsRefused(t *testing.T) {
	l := newLab(t, "")
	l.env = append(l.env, "DAT_OVERRIDE="+fileOf(t,
		`ofa-v2-none0-1u u2.0 nonthreadsafe default libdaploucm.so.2 dapl.2.0 "none0 1" ""`+"\n"))
	replay := fileOf(t, storedText(t))
	for flags, says := range map[string]string{
		"-P ofa-v2-none0-1u":                       "add --no-faults",
		"-P ofa-v2-none0-1u --no-faults":           "cannot open ofa-v2-none0-1u",
		"-P ofa-v2-none0-1u --replay " + replay:    "wire faults need the software fabric",
		"-P soft-cma --replay " + replay:           "cannot play the scenario",
		"--for 1m --replay " + replay:              "--for does not go with --replay",
		"--json " + replay + " --replay " + replay: "which is an input",
		"--for 0s":        "--for 0s: it must be more than zero",
		"--clients 17":    "--clients 17",
		"--profile none":  "none",
		"--out " + replay: replay,
	} {
		assert.Contains(t, l.explore(2, strings.Fields(flags)...).Stderr, says, flags)
	}
}
