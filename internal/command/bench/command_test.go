package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// patient keeps a busy machine from failing a test.
const patient = "--timeout=1m"

func pair(t *testing.T, line string) testenv.Ran {
	t.Helper()
	return testenv.Dtestx(t, append([]string{"bench", "--pair", patient}, strings.Fields(line)...)...)
}

func results(t *testing.T, path string) []Result {
	t.Helper()
	file, err := result.Open(path)
	require.NoError(t, err)
	run, err := Decode(file)
	require.NoError(t, err)
	return run.Results
}

func TestEachTestOnEachProvider(t *testing.T) {
	t.Parallel()
	lines := append(measure.Names(), "send-bw -c UD -s 4096", "send-lat -c UD -e -r 1", "write-bw -b -q 2 -e",
		"atomic-bw -A CMP_AND_SWAP -b")
	for _, provider := range []string{"soft-ucm", "soft-scm", "soft-cma"} {
		for _, line := range lines {
			t.Run(provider+" "+line, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "run.json")
				ran := pair(t, line+" -n 12 --verify --json "+path+" -P "+provider)
				if provider == "soft-cma" && (line == "resolve" || strings.Contains(line, "UD")) {
					assert.Equal(t, 2, ran.Status)
					assert.Contains(t, ran.Stderr, "no UD")
					return
				}
				require.Zero(t, ran.Status, "%v", ran)
				got := results(t, path)
				require.Len(t, got, 1)
				assert.EqualValues(t, 12, got[0].Iterations)
				assert.Contains(t, ran.Stdout, softwareNote)
			})
		}
	}
}

func TestSweepKeepsEverySampleAndIsGated(t *testing.T) {
	t.Parallel()
	path, page := filepath.Join(t.TempDir(), "run.json"), filepath.Join(t.TempDir(), "run.html")
	ran := pair(t, "send-bw -c ud --profile small --min-size 128 -n 10 --count 2 --report_gbits "+
		"--min-bw 1e9 --json "+path+" --html "+page)
	assert.Equal(t, 1, ran.Status, "%v", ran)
	assert.Contains(t, ran.Stderr, "Gb/s is below --min-bw")
	assert.Regexp(t, `(?s)Server : LID.*Client : LID.*BW average\[Gb/sec\].*Medians of 2 samples`, ran.Stdout)
	var sizes []int
	for _, r := range results(t, path) {
		sizes = append(sizes, r.Bytes)
		assert.Len(t, r.Samples, 2)
	}
	assert.Equal(t, []int{128, 256, 512}, sizes)
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Equal(t, 3, strings.Count(string(html), "<circle"))
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for line, says := range map[string]string{
		"":                                 "name a test",
		"write-bx":                         `unknown test "write-bx"`,
		"send-bw -c xrc --overhead":        "DAT, which has no XRC",
		"send-bw -c DC":                    "use perftest",
		"read-bw -c UC":                    "has no UC form",
		"write-bw -c SRD":                  "has no SRD form",
		"send-bw -c XRC -R":                "connects only RC and UD",
		"send-bw --use-srq":                "only with --verbs",
		"send-bw -d soft0 -i 2":            "this host has only soft0 port 1",
		"send-bw -d soft0 -x 3":            "no GID at index 3",
		"send-lat --verbs -I 4000":         "takes fewer bytes inline",
		"send-bw --verbs -T 4":             "add -R",
		"send-bw -R -S 1":                  "the route decides",
		"send-bw -x 3":                     "-x 3 cannot work through soft-ucm",
		"send-bw -m 1000":                  "must be 256, 512",
		"send-bw --output latency":         "measures no latency",
		"send-bw --run_infinitely -a":      "repeats one size",
		"send-bw -f 2":                     "-f (--margin) is not needed",
		"write-bw -c UD":                   "has no UD form",
		"write-lat -e":                     "takes no -e",
		"read-lat -b":                      "takes no -b",
		"atomic-bw -s 16":                  "no choice of size",
		"write-bw -s 2G":                   "from 1 to 1073741824 bytes",
		"write-bw -s 8 -a":                 "-s gives one size",
		"write-bw -n 0":                    "more than zero",
		"write-bw -n 5 -D 1":               "not both",
		"write-bw -t 0":                    "1 or more",
		"send-lat --min-bw 5":              "takes no --min-bw",
		"send-lat --max-lat NaN":           "above zero",
		"send-lat --cpu 0":                 "two cores",
		"send-lat --cpu 1023,1023":         "no such CPU",
		"send-lat 127.0.0.1":               "run both sides",
		"send-lat -c UD -s 4097":           "needs 4097 bytes in a datagram (the MTU), and the limit is 4096",
		"write-bw -t 20000":                "needs 20000 places in a send queue, and the limit is 16384",
		"write-bw -s 1G -q 5":              "needs 5368709120 bytes of buffers",
		"atomic-lat --profile no-atomics":  "no atomic operations",
		"write-bw --json /nonexistent/run": "/nonexistent",
	} {
		ran := pair(t, line)
		assert.Equal(t, 2, ran.Status, "%s: %v", line, ran)
		assert.Contains(t, ran.Stderr, says, line)
		assert.NotContains(t, ran.Stdout, "#bytes", line)
	}
}

func TestPlantedBugsFail(t *testing.T) {
	t.Parallel()
	library := testenv.CC(t, "testdata/planted.c", "-shared", "-fPIC", "-ldl")
	planted := func(bug, line string) testenv.Ran {
		cmd := testenv.Command(t, testenv.Binary(t), strings.Fields("bench --pair -n 30 --warmup 0 "+patient+" "+line)...)
		cmd.Env = append(os.Environ(), "LD_PRELOAD="+library, "PLANTED_BUG="+bug)
		return testenv.Run(t, cmd)
	}
	for _, test := range measure.Names() {
		if test := measure.Test(test); test.Kind() != measure.Rate {
			line := string(test) + " --verify"
			if test.Sized() {
				line += " -s 1000"
			}
			ran := planted("corrupt", line)
			assert.Equal(t, 1, ran.Status, "%v", ran)
			assert.Regexp(t, `data corruption in transfer [78] of endpoint 0: (byte \d+ of 1000|the fetched word) is`,
				ran.Stderr)
		}
	}
	assert.Zero(t, planted("corrupt", "write-bw -s 1000").Status, "only --verify reads the data")

	ran := planted("drop", "send-lat -s 1000 -e --timeout 1s")
	assert.NotZero(t, ran.Status)
	assert.Contains(t, ran.Stderr, "timed out")
}
