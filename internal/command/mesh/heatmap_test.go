package mesh

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALargeHeatMapStaysSmallAndKeepsItsFailure(t *testing.T) {
	const size = 500
	r := &Result{FailedPairs: []PairFailure{{From: 499, To: 7, Reason: "silent"}}, Losses: []Loss{{From: 498, To: 7}}}
	for rank := range size {
		figures := &Figures{ResolveMicros: make([]int32, size)}
		figures.ResolveMicros[(rank+1)%size] = int32(rank + 1)
		r.Ranks = append(r.Ranks, Rank{Rank: rank, Figures: figures})
	}
	m := newHeatMap(r)
	assert.LessOrEqual(t, m.Side, maxSide)
	classes := map[string]int{}
	for _, c := range m.Cells {
		classes[c.Class]++
	}
	assert.Equal(t, 1, classes["failed"])
	assert.NotContains(t, classes, "heat6")
	assert.Contains(t, m.Cells[499/m.Block*m.Side+7/m.Block].Title, "silent")
}
