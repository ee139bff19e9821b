package mesh

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCulpritsAreTheFewestThatExplainTheFailures(t *testing.T) {
	in := func(rank int, ranks ...int) bool { return slices.Contains(ranks, rank) }
	for want, c := range map[string]struct {
		hosts  string
		failed func(a, b int) bool
	}{
		"":                         {"aaaa", func(int, int) bool { return false }},
		"every rank":               {"aabb", func(int, int) bool { return true }},
		"rank 3 on a":              {"aaaaaaaa", func(a, b int) bool { return in(3, a, b) }},
		"rank 2 on b":              {"aabbccdd", func(a, b int) bool { return in(2, a, b) && a+b > 6 }},
		"rank 2 on a; rank 5 on a": {"aaaaaaaa", func(a, b int) bool { return in(2, a, b) || in(5, a, b) }},
		"b (ranks 2-3)":            {"aabbccdd", func(a, b int) bool { return in(a, 2, 3) != in(b, 2, 3) }},
		"c (ranks 4-5)":            {"aabbccdd", func(a, b int) bool { return in(a, 4, 5) || in(b, 4, 5) }},
		"the link between rank 1 on b and rank 4 on e": {"abcdef", func(a, b int) bool { return a == 1 && b == 4 }},
		"the link between rank 0 on a and rank 3 on b": {"aabb", func(a, b int) bool { return a == 0 && b == 3 }},
		"the link between a (ranks 0-1) and c (ranks 4-5)": {
			"aabbcc", func(a, b int) bool { return in(a, 0, 1) && in(b, 4, 5) }},
		"the link between ranks 0-2 and ranks 3-7": {"abcdefgh", func(a, b int) bool { return a < 3 && b >= 3 }},
		"rank 7 on a; the link between rank 0 on a and rank 1 on a": {
			"aaaaaaaa", func(a, b int) bool { return b == 7 || b == 1 }},
	} {
		l := lineup{places: strings.Split(c.hosts, "")}
		for b := range len(c.hosts) {
			for a := range b {
				if c.failed(a, b) {
					l.failed = append(l.failed, pair{a, b})
				}
			}
		}
		var names []string
		for _, culprit := range l.blame(nil) {
			names = append(names, culprit.Name)
		}
		assert.Equal(t, want, strings.Join(names, "; "))
	}
}

func TestLossesTellWhichEndOfOneFailedPairIsAtFault(t *testing.T) {
	l := lineup{places: []string{"a", "b", "c", "d"}, failed: []pair{{1, 3}}, hints: []pair{{0, 3}, {2, 3}}}
	assert.Equal(t, []Culprit{{Kind: "rank", Name: "rank 3 on d", Ranks: []int{3}, Pairs: 1}}, l.blame(nil))
}

func TestABrokenRankIsNamedEvenIfNoPairWorks(t *testing.T) {
	found := lineup{places: []string{"a", "b", "c"}, failed: []pair{{0, 1}, {0, 2}, {1, 2}}}.blame([]int{2})
	assert.Equal(t, []string{"rank 2 on c", "the link between rank 0 on a and rank 1 on b"},
		[]string{found[0].Name, found[1].Name})
}
