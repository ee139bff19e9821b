package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
)

// manyAlike is how many cases must fail alike to be shown as one.
const manyAlike = 4

// cause is a way in which cases fail.
type cause struct {
	Text  string
	Count int
	// Shortest is the quickest of those with the fewest ranks.
	Shortest result.Case
}

// causeOf is what a failed case has in common with those that fail alike. It leaves out the step,
// which says more of the case than of the bug.
func causeOf(c result.Case) string {
	text := c.Reason
	fresh := slices.DeleteFunc(slices.Clone(c.Failures), func(f result.Failure) bool { return f.Finding != "" })
	if len(fresh) > 0 {
		worst := result.Worst(fresh)
		text = strings.TrimPrefix(worst.Signature, result.Sign(worst.Step)+": ")
	}
	return c.Provider + ": " + text
}

// sharedCauses returns the causes that many cases share, the most common first, and the cases that
// fail in other ways.
func sharedCauses(cases []result.Case, strict bool) (shared []cause, others []result.Case) {
	alike := map[string][]result.Case{}
	failing := slices.DeleteFunc(slices.Clone(cases), func(c result.Case) bool { return !c.Verdict.Fails(strict) })
	for _, c := range failing {
		alike[causeOf(c)] = append(alike[causeOf(c)], c)
	}
	for text, group := range alike {
		if len(group) >= manyAlike {
			shared = append(shared, cause{text, len(group), slices.MinFunc(group, func(a, b result.Case) int {
				return cmp.Or(len(a.Ranks)-len(b.Ranks), cmp.Compare(a.Seconds, b.Seconds))
			})})
		}
	}
	slices.SortFunc(shared, func(a, b cause) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.Text, b.Text)) })
	return shared, slices.DeleteFunc(failing, func(c result.Case) bool { return len(alike[causeOf(c)]) >= manyAlike })
}

// summaryFacts are what every format says beside the tally.
func summaryFacts(cases []result.Case) []Fact {
	crossed, twoEnds, sides := 0, 0, false
	for _, c := range cases {
		if sides = sides || c.HasCrossed() || c.NotCrossed != ""; c.HasCrossed() {
			crossed++
		}
		if c.HasCrossed() || c.TwoEnds && c.Verdict != result.Skip {
			twoEnds++
		}
	}
	line := "nothing, since there was one host and one build"
	if sides {
		line = fmt.Sprintf("%d of %s with two ends, both ways; the others ran on each side alone",
			crossed, Plural(twoEnds, "result"))
	}
	return append(append(knownFacts(cases), Fact{"crossed", line}), stated(Fact{"overridden", overridden(cases)})...)
}

// overridden lists the caller's settings that gave way to the cases' needs.
func overridden(cases []result.Case) string {
	counts := map[string]int{}
	for _, c := range cases {
		for name, value := range c.Overridden {
			counts[name+"="+value]++
		}
	}
	var parts []string
	for _, assignment := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s in %s", Line(assignment), Plural(counts[assignment], "result")))
	}
	return strings.Join(parts, ", ")
}
