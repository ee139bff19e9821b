package measure

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTimesDropNoSample(t *testing.T) {
	r := newRecorder()
	r.record(time.Minute)
	r.reset()
	for ns := range 1000 {
		r.record(time.Duration(1000 - ns))
	}
	got := r.times(2)
	assert.InDelta(t, 0.25025, got.Mean, 1e-9)
	assert.InDelta(t, 0.14441, got.Stdev, 1e-5)
	assert.Equal(t, Times{Min: 0.0005, Max: 0.5, Median: 0.25, P99: 0.495, P999: 0.4995, Mean: got.Mean, Stdev: got.Stdev},
		got)
}

func TestPercentilesAreNearestRanks(t *testing.T) {
	r := newRecorder()
	rapid.Check(t, func(t *rapid.T) {
		r.reset()
		all := rapid.SliceOfN(rapid.IntRange(1, 1e10), 1, 300).Draw(t, "nanoseconds")
		for _, ns := range all {
			r.record(time.Duration(ns))
		}
		slices.Sort(all)
		for _, share := range []int{500, 990, 999} {
			rank := 1
			for rank*1000 < share*len(all) {
				rank++
			}
			require.InEpsilon(t, all[rank-1], r.perMille(int64(share)), 0.001)
		}
	})
}
