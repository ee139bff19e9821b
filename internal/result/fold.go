package result

import (
	"maps"
	"slices"
)

// Fold merges the rounds of repeated cases into one result each, in order of first appearance.
// That result is the worst round, with Rounds set, the largest of each figure and the sum of the
// times. Folding again changes nothing.
func Fold(cases []Case) []Case {
	type key struct{ provider, name string }
	index := make(map[key]int, len(cases))
	folded := make([]Case, 0, len(cases))
	for _, c := range cases {
		k := key{c.Provider, c.Case}
		if at, seen := index[k]; seen {
			folded[at] = merge(folded[at], c)
			continue
		}
		index[k] = len(folded)
		folded = append(folded, c)
	}
	return folded
}

func merge(a, b Case) Case {
	merged := a
	// Of two rounds with an intermittent finding, the one in which it fired says more.
	if b.Verdict.Worse(a.Verdict) || b.Verdict == a.Verdict && len(a.Failures) == 0 && len(b.Failures) > 0 {
		merged = b
	}
	merged.Seconds = a.Seconds + b.Seconds
	merged.Rounds = Tally{}
	merged.Figures = maps.Clone(merged.Figures)
	for _, round := range []Case{a, b} {
		if len(round.Rounds) == 0 {
			merged.Rounds[round.Verdict]++
		}
		for verdict, n := range round.Rounds {
			merged.Rounds[verdict] += n
		}
		for name, value := range round.Figures {
			if merged.Figures == nil {
				merged.Figures = Figures{}
			}
			if have, ok := merged.Figures[name]; !ok || value > have {
				merged.Figures[name] = value
			}
		}
	}
	return merged
}

// ProviderNames lists the run's providers in the environment's order, then any others that its
// results name.
func ProviderNames(run *Run[Case]) []string {
	var names []string
	add := func(name string) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, provider := range run.Environment.Providers {
		add(provider.Name)
	}
	for i := range run.Results {
		add(run.Results[i].Provider)
	}
	return names
}
