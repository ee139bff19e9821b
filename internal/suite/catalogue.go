package suite

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// batch is cases that were added together. Each worker builds the catalogue to find one case, so adding is cheap.
type batch struct {
	// prefix begins the name of each.
	prefix string
	cases  func() []Case
}

var catalogue []batch

// Register adds cases to the catalogue; call it from init.
func Register(cases ...Case) {
	catalogue = append(catalogue, batch{cases: func() []Case { return cases }})
}

// Generate is Register for cases of one area that take work to declare. That is put off until the area is asked for.
func Generate(area string, declare func() []Case) {
	catalogue = append(catalogue, batch{area + "/", sync.OnceValue(declare)})
}

// All returns every case of the suite, in order of name.
func All() (all []Case) {
	taken := map[string]bool{}
	for _, b := range catalogue {
		for _, c := range b.cases() {
			if taken[c.Name] {
				panic("suite: two cases are named " + c.Name)
			}
			if taken[c.Name] = true; !c.Unlisted {
				all = append(all, c.withDefaults())
			}
		}
	}
	slices.SortFunc(all, func(a, b Case) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Find returns the case of that name.
func Find(name string) (Case, bool) {
	for _, b := range catalogue {
		if !strings.HasPrefix(name, b.prefix) {
			continue
		}
		for _, c := range b.cases() {
			if c.Name == name {
				return c.withDefaults(), true
			}
		}
	}
	return Case{}, false
}

func (c Case) withDefaults() Case {
	c.Ranks, c.Timeout = max(c.Ranks, 1), cmp.Or(c.Timeout, DefaultTimeout)
	return c
}
