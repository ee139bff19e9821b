package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
)

// Pair is a provider's name in the old run and in the new. One is empty if that run lacks it.
type Pair struct{ Old, New string }

// Provider is what PairProviders needs to know of one. Kind is empty if the run does not say.
type Provider struct {
	Name string
	Kind harness.Kind
}

// PairProviders finds each old provider in the new run: by name, or else as the only one of its
// kind left on each side, since two builds are often registered under two names. If there are
// matches, each "OLD=NEW" or a name in both runs, only those are paired.
func PairProviders(before, after []Provider, matches []string) ([]Pair, error) {
	if len(matches) > 0 {
		return parseMatches(names(before), names(after), matches)
	}
	lost, found := without(before, after), without(after, before)
	var pairs []Pair
	for _, old := range before {
		pair := Pair{old.Name, old.Name}
		if slices.Contains(lost, old) {
			pair.New = ""
			if heirs := ofKind(found, old.Kind); len(heirs) == 1 && len(ofKind(lost, heirs[0].Kind)) == 1 {
				pair.New = heirs[0].Name
			} else if len(heirs) > 0 {
				return nil, fmt.Errorf("cannot tell what became of the provider %q: say so with --match %s=%s",
					old.Name, old.Name, heirs[0].Name)
			}
		}
		pairs = append(pairs, pair)
	}
	for _, fresh := range found {
		if !slices.ContainsFunc(pairs, func(p Pair) bool { return p.New == fresh.Name }) {
			pairs = append(pairs, Pair{New: fresh.Name})
		}
	}
	return pairs, nil
}

func parseMatches(before, after, matches []string) ([]Pair, error) {
	var pairs []Pair
	for _, match := range matches {
		was, is, renamed := strings.Cut(match, "=")
		if !renamed {
			is = was
		}
		if !slices.Contains(before, was) {
			return nil, fmt.Errorf("--match %s: the old run has no provider %q, only %q", match, was, before)
		}
		if !slices.Contains(after, is) {
			return nil, fmt.Errorf("--match %s: the new run has no provider %q, only %q", match, is, after)
		}
		pairs = append(pairs, Pair{was, is})
	}
	return pairs, nil
}

func names(providers []Provider) []string {
	all := make([]string, len(providers))
	for i, provider := range providers {
		all[i] = provider.Name
	}
	return all
}

func without(providers, others []Provider) []Provider {
	taken := names(others)
	return slices.DeleteFunc(slices.Clone(providers), func(p Provider) bool { return slices.Contains(taken, p.Name) })
}

func ofKind(providers []Provider, kind harness.Kind) []Provider {
	return slices.DeleteFunc(slices.Clone(providers), func(p Provider) bool {
		return p.Kind != kind && p.Kind != "" && kind != ""
	})
}
