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
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// stored is a run with those headline figures as its samples.
func stored(test measure.Test, values ...float64) *result.Run[Result] {
	r := Result{Provider: "<b>ucm", Test: test, Bytes: 8, Settings: Settings{Connection: "RC"}}
	for _, value := range values {
		sample := Figures{AvgMiB: value}
		if test.Kind() != measure.Bandwidth {
			sample = Figures{PerSecond: value, Times: &measure.Times{Median: value}}
		}
		r.Samples = append(r.Samples, sample)
	}
	r.summarise()
	run := result.Start[Result]("bench", "test")
	run.Results = []Result{r}
	return run
}

func diffOf(t *testing.T, before, after *result.Run[Result], flags ...string) testenv.Ran {
	t.Helper()
	paths := []string{filepath.Join(t.TempDir(), "old.json"), filepath.Join(t.TempDir(), "new.json")}
	require.NoError(t, report.WriteFile(paths[0], before.WriteJSON))
	require.NoError(t, report.WriteFile(paths[1], after.WriteJSON))
	return testenv.Dtestx(t, append([]string{"diff", paths[0], paths[1]}, flags...)...)
}

func TestDiffOfStoredSamples(t *testing.T) {
	t.Parallel()
	usual, higher, lower := []float64{98, 99, 100, 101, 102}, []float64{118, 119, 120, 121, 122},
		[]float64{81, 82, 83, 84, 85}
	for _, c := range []struct {
		test   measure.Test
		after  []float64
		flags  string
		status int
		says   string
	}{
		{measure.WriteBW, lower, "", 1, "WORSE\n  write-bw RC 8 B on <b>ucm: 100.00 -> 83.00 MiB/s (-17.0%, p=0.008, n=5+5)"},
		{measure.WriteBW, higher, "", 0, "1 better"},
		{measure.WriteBW, usual, "", 0, "no regression: 1 unchanged"},
		{measure.WriteBW, lower, "--threshold 25%", 0, "1 unchanged"},
		{measure.SendLat, higher, "", 1, "1 worse"},
		{measure.SendLat, lower, "", 0, "1 better"},
		{measure.Connect, lower, "", 1, "1 worse"},
		{measure.SendLat, []float64{90, 95, 120, 130, 140}, "", 0, "slower, but within the noise"},
		{measure.SendLat, []float64{200}, "", 2, "too few samples"},
		{measure.SendLat, []float64{101}, "", 0, "1 unchanged"},
		{measure.SendLat, []float64{100, 0, 100}, "", 2, "has no median latency"},
		{measure.SendLat, usual, "--threshold NaN", 2, "must be a percentage"},
		{measure.SendLat, usual, "--run write", 2, "no result to compare"},
	} {
		ran := diffOf(t, stored(c.test, usual...), stored(c.test, c.after...), strings.Fields(c.flags)...)
		assert.Equal(t, c.status, ran.Status, "%v", ran)
		assert.Contains(t, ran.Stdout+ran.Stderr, c.says)
	}
}

func TestDiffPlotsBothRunsAndMissesNoSize(t *testing.T) {
	t.Parallel()
	before, page := stored(measure.ReadBW, 1), filepath.Join(t.TempDir(), "page.html")
	before.Results = append(before.Results, stored(measure.ReadBW, 5000).Results...)
	before.Results[1].Bytes = 1 << 20
	ran := diffOf(t, before, stored(measure.ReadBW, 1), "--html", page)
	assert.Equal(t, 1, ran.Status)
	assert.Contains(t, ran.Stdout, "GONE\n  read-bw RC 1048576 B")

	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)class="curve old"><polyline points="86,316 864,38.6 ".*`+
		`class="curve new"><polyline points="86,316 "`, string(html))
	assert.NotContains(t, string(html), "<b>")
}
