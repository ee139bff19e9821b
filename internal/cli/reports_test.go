package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

const (
	stale      = "the last run passed"
	oneResult  = `{"schema":1,"results":[{"provider":"p","case":"a/b","verdict":"pass"}]}`
	ourFinding = "version = 1\n[[finding]]\nid = 'ours'\nwithdrawn = true\n"
)

// reportsOf has the report flags of each command. That of one-side mode is "-s".
var reportsOf = map[string][]string{
	"check": {"json", "junit", "html", "write-known"}, "pair": {"json", "junit"}, "-s": {"json", "junit"},
	"mesh": {"json", "junit", "html"}, "bench": {"json", "html"}, "diff": {"json", "html"},
	"explore": {"json"}, "audit": {"json"}, "doctor": {"json"}, "chek": {"json", "junit", "html"},
}

// folder has a result file, a user's findings, and whatever reports a run leaves.
type folder struct {
	t    *testing.T
	path string
}

func newFolder(t *testing.T) folder {
	f := folder{t, t.TempDir()}
	f.write("old.json", oneResult)
	f.write("site.toml", ourFinding)
	return f
}

func (f folder) write(name, text string) {
	require.NoError(f.t, os.WriteFile(filepath.Join(f.path, name), []byte(text), 0o600))
}

func (f folder) read(name string) string {
	text, err := os.ReadFile(filepath.Join(f.path, name))
	require.NoError(f.t, err)
	return string(text)
}

// asking adds every report flag of the line's command, and leaves an earlier run's file for each.
func (f folder) asking(line string) []string {
	words := strings.Fields(line)
	at := slices.Index(append(words, "--"), "--")
	for _, format := range reportsOf[words[0]] {
		f.write(format, stale)
		words = slices.Insert(words, at, "--"+format, filepath.Join(f.path, format))
	}
	return words
}

// run runs dtestx in the folder, with a redirection of the shell's.
func (f folder) run(redirection string, words ...string) testenv.Ran {
	script := []string{"-c", `exec "$0" "$@" ` + redirection, testenv.Binary(f.t)}
	cmd := testenv.Command(f.t, "sh", append(script, words...)...)
	cmd.Dir = f.path
	return testenv.Run(f.t, cmd)
}

// assertNoVerdict wants each report of a command to give the cause, in a way that its readers notice.
func (f folder) assertNoVerdict(command, cause string) {
	marks := map[string]string{
		"json": `"partial": true`, "junit": `<error message=`, "html": "report is partial", "write-known": "run is partial",
	}
	for _, format := range reportsOf[command] {
		text := f.read(format)
		assert.Contains(f.t, text, marks[format], format)
		assert.Contains(f.t, text, cause, format)
		assert.NotContains(f.t, text, stale, format)
	}
}

func TestEveryReportTellsWhyItsRunHadNoVerdict(t *testing.T) {
	lines := map[string]string{
		"chek":                                       "unknown command",
		"check -j 0":                                 "must be from 1",
		"check -j many":                              "give a number",
		"check --run no-such-case":                   "no-such-case",
		"check --list":                               "runs nothing",
		"check --known absent.toml":                  "absent.toml",
		"check -P soft-cma --run ^dtestx/ud$":        "was skipped",
		"check -P soft-ucm --profile port-down":      "soft0",
		"pair -U 0":                                  "must be from 1",
		"pair -u -P soft-cma":                        "no UD",
		"mesh --ranks 1":                             "must be from 2",
		"bench no_such_test --pair":                  "no_such_test",
		"explore --replay absent.json":               "absent.json",
		"audit -- ./absent":                          "absent",
		"audit --bogus 3 -- true":                    "unknown flag",
		"doctor --timeout 0s":                        "more than zero",
		"diff old.json absent.json":                  "absent.json",
		"diff old.json old.json --bogus":             "unknown flag",
		"diff old.json old.json --run no-such-case ": "no result",
	}
	for _, command := range []string{"check", "pair", "-s", "mesh", "bench write-bw --pair", "explore"} {
		lines[command+" --bogus"] = "unknown flag"
		lines[command+" -P no-such-name"] = "no-such-name"
		lines[command+" -P soft-ucm --provider-lib ./absent.so"] = "absent.so"
	}
	lines["doctor --bogus"] = "unknown flag"
	for line, cause := range lines {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t)
			ran := f.run("", f.asking(line)...)
			require.Equal(t, exit.CannotRun, ran.Status, ran)
			f.assertNoVerdict(strings.Fields(line)[0], cause)
		})
	}
}

func TestEveryReportTellsOfASignal(t *testing.T) {
	for line, begun := range map[string]string{
		"check -P soft-ucm -v --repeat 10000 --run " + oneCase: "PASS",
		"-s -P soft-ucm --port 0 --bind 127.0.0.1":             "waiting",
		"explore --no-faults --for 1h":                         "Exploring",
	} {
		for signal, cause := range map[syscall.Signal]string{syscall.SIGTERM: "SIGTERM", syscall.SIGKILL: "was killed"} {
			t.Run(line+" "+cause, func(t *testing.T) {
				t.Parallel()
				f := newFolder(t)
				cmd, _ := startUntil(t, begun, f.asking(line)...)
				require.NoError(t, cmd.Process.Signal(signal))
				assert.NotZero(t, statusAtEnd(cmd))
				f.assertNoVerdict(strings.Fields(line)[0], cause)
			})
		}
	}
}

func TestAFailedWriteToStdoutIsNoVerdict(t *testing.T) {
	const cause = "no space left on device"
	for line, reports := range map[string]bool{
		"--help": false, "--version": false, "check --help": false, "check --list": false, "-q -P soft-ucm": false,
		"diff old.json old.json": false, "diff old.json old.json --json -": false,

		"check -P soft-ucm --run " + oneCase:                           true,
		"check -P soft-ucm --fault fail:ibv_reg_mr:3 --run " + oneCase: true,
		"pair": true, "mesh --ranks 2": true, "doctor": true, "audit -- true": true,
		"bench write-lat --pair -n 10 --count 1": true,
		"explore --no-faults --for 100ms":        true,
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			f, words := newFolder(t), strings.Fields(line)
			if reports {
				words = f.asking(line)
			}
			ran := f.run(">/dev/full", words...)
			assert.Equal(t, exit.CannotRun, ran.Status, ran)
			if assert.Contains(t, ran.Stderr, cause); reports {
				f.assertNoVerdict(words[0], cause)
			}
		})
	}
}

func TestAReportOnStdoutIsRedIfEveryCaseWasSkipped(t *testing.T) {
	ran := testenv.Dtestx(t, "check", "-P", "soft-cma", "--run", "^dtestx/ud$", "--junit", "-")
	assert.Equal(t, 1, strings.Count(ran.Stdout, "<testsuites"))
	assert.Contains(t, ran.Stdout, `<error message="nothing ran`)
}

func TestDiffRefusesARunWithNoResults(t *testing.T) {
	f := newFolder(t)
	f.run("", f.asking("check --bogus")...)
	for _, files := range [][]string{{"old.json", "json"}, {"json", "old.json"}} {
		ran := f.run("", "diff", files[0], files[1])
		assert.Equal(t, exit.CannotRun, ran.Status)
		assert.Contains(t, ran.Stderr, "json has no results to compare: unknown flag")
	}
}

func TestNoReportReplacesAnInput(t *testing.T) {
	for _, line := range []string{
		"check --known site.toml --write-known site.toml", "check --write-known site.toml", "check --json site.toml --bogus",
		"check --known new.toml --write-known ./new.toml", "pair --provider-lib old.json --junit ./old.json",
		"explore --replay old.json --json old.json", "diff old.json old.json --html old.json",
		"diff --json old.json new.json", "audit --json old.json", "audit --json old.json -- cat old.json",
	} {
		f := newFolder(t)
		ran := f.run("", strings.Fields(line)...)
		assert.Equal(t, exit.CannotRun, ran.Status, line)
		assert.Equal(t, oneResult+ourFinding, f.read("old.json")+f.read("site.toml"), line)
		assert.NoFileExists(t, filepath.Join(f.path, "new.toml"), line)
	}
}
