package known

import (
	"math"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
)

// A match may name the size of a leaked block, which tells that leak from others of the same call. Another build
// may give the same structure another size. That block stands in for the named one if the sizes are near, and the
// named one is missing although it was due.

// slack is by how many bytes a small structure may change. A large one may change by half.
const slack = 64

// resized returns the listings, with the sizes that this build has in place of those that they name.
func resized(c *result.Case, listed, everywhere []listing) (_, _ []listing) {
	all, growth := slices.Concat(listed, everywhere), map[*Finding]float64{}
	for _, l := range all {
		for _, size := range l.standIns(c, all) {
			ratio := float64(size) / float64(result.BlockIn(string(l.Signature)))
			growth[l.finding] = max(growth[l.finding], ratio)
			other := l
			other.Signature = Pattern(result.WithBlock(string(l.Signature), size))
			if other.Ceiling = math.Ceil(l.Ceiling * ratio); l.Everywhere() {
				everywhere = append(everywhere, other)
			} else {
				listed = append(listed, other)
			}
		}
	}
	// The cases that weigh the whole heap see the same blocks.
	for i, l := range listed {
		if growth[l.finding] > 1 && strings.Contains(string(l.Signature), "heap_bytes") {
			listed[i].Ceiling = math.Ceil(l.Ceiling * growth[l.finding])
		}
	}
	return listed, everywhere
}

// standIns returns at most one size for each rank.
func (l listing) standIns(c *result.Case, all []listing) (sizes []int64) {
	named := result.BlockIn(string(l.Signature))
	if named == 0 {
		return nil
	}
	due := !l.Everywhere() && l.Race == nil && !c.Borrowed && !slices.ContainsFunc(c.Failures, l.signs)
	distance := func(size int64) int64 { return max(size-named, named-size) }
	nearest := map[int]int64{}
	for _, f := range c.Failures {
		asNamed := f
		asNamed.Block = named
		neverMade := len(f.Blocks) > 0 && !slices.Contains(f.Blocks, named)
		switch best, found := nearest[f.Rank]; {
		case f.Block == 0 || distance(f.Block) > max(named/2, slack) || !l.signs(asNamed) || !due && !neverMade:
		case slices.ContainsFunc(all, func(other listing) bool { return other.signs(f) }):
		case !found || distance(f.Block) < distance(best):
			nearest[f.Rank] = f.Block
		}
	}
	for _, size := range nearest {
		sizes = append(sizes, size)
	}
	return sizes
}
