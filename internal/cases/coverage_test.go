package cases

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/suite"
)

// uncovered lists the DAT functions that the bindings call, but no case of these areas reaches.
func uncovered(graph *callGraph, areas []string) []string {
	bound, reached := graph.boundFunctions(), graph.reachedFrom(areas)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(bound)), func(function string) bool { return reached[function] })
}

func TestEveryBoundFunctionHasACase(t *testing.T) {
	graph := loadCallGraph(t)
	var areas []string
	for _, c := range suite.All() {
		areas = append(areas, c.Area())
	}
	areas = slices.Compact(areas)
	require.Greater(t, len(graph.boundFunctions()), 75, "the bindings name the functions that they call")
	assert.Empty(t, uncovered(graph, areas), "these DAT functions need a case that calls them with a valid handle")

	t.Run("and the loss of an area is noticed", func(t *testing.T) {
		without := slices.DeleteFunc(slices.Clone(areas), func(area string) bool { return area == "srq" })
		missing := strings.Join(uncovered(graph, without), " ")
		assert.Contains(t, missing, "dat_srq_set_lw", "handle/ calls it too, but with invalid handles only")
	})
}
