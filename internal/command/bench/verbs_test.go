package bench

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestEachTransportVerifiesItsData(t *testing.T) {
	t.Parallel()
	lines := []string{
		"send-lat -c SRD -e -r 1 -a --count 20", "send-bw -c SRD", "send-bw -c SRD -b -q 2 -r 5 -t 8 -s 1 -l 3",
		"send-bw -c UD --verbs --profile efa",
		"write-bw -c UC", "send-lat -c UC -e", "send-bw -c UD --verbs -b", "send-lat -c UD --verbs --profile ethernet",
		"write-bw -R -b", "send-lat -R -e -T 8", "send-bw -R -c UD -b -q 2", "read-bw --verbs --profile iwarp -s 1K",
		"send-bw --verbs --use-srq -q 3 -r 2 -s 32 -I 32 --recv_post_list 4", "write-bw -d soft0 -x 0 -m 512 -S 1",
		"atomic-bw -c XRC -b -q 2 -A CMP_AND_SWAP", "atomic-lat -c XRC",
	}
	for _, operation := range []string{"write", "read", "send"} {
		lines = append(lines, operation+"-lat -c XRC", operation+"-bw -c XRC -b -q 2 -a --max-size 64K")
	}
	for _, test := range measure.Names() {
		lines = append(lines, test+" --verbs")
	}
	for _, line := range lines {
		t.Run(line, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "run.json")
			ran := pair(t, line+" -n 12 --warmup 2 --verify --json "+path)
			require.Zero(t, ran.Status, "%v", ran)
			assert.Contains(t, ran.Stdout, softwareNote)
			got := results(t, path)
			require.NotEmpty(t, got)
			for _, r := range got {
				assert.EqualValues(t, 12, r.Iterations)
				assert.Equal(t, verbsName, r.Provider)
				assert.True(t, r.Settings.Verbs)
			}
		})
	}
}

func TestCorruptionOnVerbsFails(t *testing.T) {
	t.Parallel()
	fabric, err := softib.Library.Path()
	require.NoError(t, err)
	preload := "LD_PRELOAD=" + testenv.CC(t, "testdata/planted_verbs.c", "-shared", "-fPIC", "-ldl") + ":" + fabric
	for _, line := range []string{
		"write-bw -R", "write-bw -c UC", "send-bw -c XRC -q 2", "send-bw -c UD", "send-bw -c SRD", "send-lat -c SRD -e",
	} {
		cmd := testenv.Command(t, testenv.Binary(t),
			strings.Fields("bench --pair --verbs --verify -s 1000 -n 30 --warmup 0 "+patient+" "+line)...)
		cmd.Env = append(os.Environ(), preload)
		ran := testenv.Run(t, cmd)
		assert.Equal(t, 1, ran.Status, "%s: %v", line, ran)
		assert.Contains(t, ran.Stderr, "data corruption in transfer 7 of endpoint 0: byte 500 of 1000", line)
	}
}

func TestVerbsBetweenTwoCommands(t *testing.T) {
	t.Parallel()
	for server, client := range map[string]string{"-d soft0 -R": "-d soft0 -R", "-P soft-scm": "-d soft0 -c XRC"} {
		s := startServer(t, server)
		ran := testenv.Run(t, s.client(t, "ib_write_bw -F -n 12 --verify "+client))
		status, output := s.end()
		assert.Equal(t, []int{0, 0}, []int{status, ran.Status}, "%s\n%v", output, ran)
		assert.Contains(t, output, "on verbs")
	}

	s := startServer(t, "-d soft0")
	ran := testenv.Run(t, s.client(t, "write-bw -P soft-ucm"))
	status, output := s.end()
	assert.Equal(t, []int{2, 2}, []int{status, ran.Status})
	assert.Contains(t, output, "the server was started on verbs")
	assert.Contains(t, ran.Stderr, "the server was started on verbs")
}

func TestALackingTransportIsNamed(t *testing.T) {
	t.Parallel()
	for transport, profile := range map[string]string{"RC": "efa", "UC": "efa", "XRC": "efa", "SRD": "default"} {
		ran := pair(t, "send-bw --verbs -c "+transport+" --profile "+profile)
		assert.Equal(t, 2, ran.Status, "%v", ran)
		assert.Contains(t, ran.Stderr, "soft0 has no "+transport+" transport")
	}
}

func TestOverheadShowsAPlantedDelay(t *testing.T) {
	t.Parallel()
	const planted = 20000 // microseconds on each post
	library := testenv.CC(t, "testdata/planted.c", "-shared", "-fPIC", "-ldl")
	for _, line := range []string{"send-lat -e", "write-bw -e -s 8 -P soft-cma"} {
		path, page := filepath.Join(t.TempDir(), "run.json"), filepath.Join(t.TempDir(), "run.html")
		cmd := testenv.Command(t, testenv.Binary(t), strings.Fields(
			"bench --pair --overhead -n 3 --warmup 0 "+patient+" --json "+path+" --html "+page+" "+line)...)
		cmd.Env = append(os.Environ(), "LD_PRELOAD="+library, "PLANTED_BUG=delay")
		ran := testenv.Run(t, cmd)
		require.Zero(t, ran.Status, "%v", ran)

		var run result.Run[Result]
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &run))
		got := run.Results[0].Overhead
		assert.InEpsilon(t, planted, got.Added, 0.45, line)
		assert.Positive(t, got.Low)
		assert.IsNonDecreasing(t, []float64{got.Low, got.Added, got.High})
		assert.Len(t, run.Results[0].Samples[0].Overhead.Turns, turns)
		assert.Contains(t, ran.Stdout, number(got.Added))
		html, err := os.ReadFile(page)
		require.NoError(t, err)
		assert.Contains(t, string(html), number(got.Added)+" us, from")
		assert.Len(t, results(t, path), 1, "diff must read it")
	}
}

func TestOverheadOfFewAndOfNegativeTurns(t *testing.T) {
	raw := []Figures{{Mpps: 1}}
	assert.Equal(t, &Overhead{Added: 2, Low: -1, High: 5, Confidence: 0.75, Verbs: raw[0]},
		overheadOf([]float64{5, -1, 2}, raw))
	got := overheadOf([]float64{-900, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 900}, raw)
	assert.Equal(t, []float64{-3, 0.5, 4}, []float64{got.Low, got.Added, got.High})
	assert.InDelta(t, 1-2*(1+12+66)/4096.0, got.Confidence, 1e-9)

	for _, s := range []spot{{8, -2, -3, -1, ""}, {8, 0, 0, 0, ""}, {8, 1, -0.5, 700, ""}} {
		point := newPlot("", trace{spots: []spot{s}}).Curves[0].Points[0]
		assert.IsNonDecreasing(t, []float64{plotTop, point.High, point.Y, point.Low, plotBottom})
	}
}
