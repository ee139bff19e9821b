package mesh

import (
	"fmt"
	"math"
	"slices"
)

const (
	// maxSide is the most cells along one side. Above that many ranks, a cell is a block of pairs.
	maxSide = 96
	shades  = 6
)

// heatMap has a row for each sender and a column for each receiver.
type heatMap struct {
	// Side is the number of cells along a side, and Block the ranks along a cell's.
	Side, Block      int
	Fastest, Slowest int32
	Cells            []cell
}

type cell struct {
	X, Y int
	// Class is "failed", "lossy", "none" or "heat0" to "heat5".
	Class, Title string

	micros int32
}

func newHeatMap(r *Result) heatMap {
	size := len(r.Ranks)
	m := heatMap{Block: (size + maxSide - 1) / maxSide, Fastest: math.MaxInt32}
	m.Side = (size + m.Block - 1) / m.Block
	m.Cells = make([]cell, m.Side*m.Side)
	at := func(from, to int) *cell { return &m.Cells[from/m.Block*m.Side+to/m.Block] }
	for from, rank := range r.Ranks {
		if rank.Figures == nil {
			continue
		}
		for to, micros := range rank.Figures.ResolveMicros {
			if c := at(from, to); micros > c.micros {
				c.micros, c.Title = micros, fmt.Sprintf("%s: %d µs", r.pairName(from, to), micros)
			}
		}
	}
	for _, c := range m.Cells {
		if c.micros > 0 {
			m.Fastest, m.Slowest = min(m.Fastest, c.micros), max(m.Slowest, c.micros)
		}
	}
	for i := range m.Cells {
		c := &m.Cells[i]
		c.X, c.Y, c.Class = i%m.Side, i/m.Side, m.shade(c.micros)
	}
	for _, loss := range r.Losses {
		c := at(loss.From, loss.To)
		c.Class, c.Title = "lossy", fmt.Sprintf("%s: %d lost", r.pairName(loss.From, loss.To), loss.Datagrams)
	}
	for _, rank := range r.Ranks {
		for peer := 0; rank.Trouble != "" && peer < size; peer += m.Block {
			for _, c := range []*cell{at(rank.Rank, peer), at(peer, rank.Rank)} {
				c.Class, c.Title = "failed", fmt.Sprintf("rank %d on %s: %s", rank.Rank, rank.Host, rank.Trouble)
			}
		}
	}
	for _, pair := range slices.Backward(r.FailedPairs) {
		c := at(pair.From, pair.To)
		c.Class, c.Title = "failed", r.pairName(pair.From, pair.To)+": "+pair.Reason
	}
	return m
}

// shade places a time on a logarithmic scale.
func (m heatMap) shade(micros int32) string {
	if micros == 0 {
		return "none"
	}
	span := math.Log(float64(m.Slowest)+1) - math.Log(float64(m.Fastest))
	return fmt.Sprintf("heat%d", int(shades*(math.Log(float64(micros))-math.Log(float64(m.Fastest)))/span))
}
