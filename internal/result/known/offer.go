package known

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result/offer"
)

//go:embed offers.toml
var builtinOffers []byte

// offerTable is an [[offer]] table. With no providers it speaks of every provider.
type offerTable struct {
	Providers   list                `toml:"providers"`
	Has         list                `toml:"has"`
	Lacks       list                `toml:"lacks"`
	AsTheDevice list                `toml:"as_the_device"`
	AtLeast     map[offer.Limit]int `toml:"at_least"`
}

// Offers returns what a provider must offer. Of two tables that speak of one thing, the later wins.
func (s *Set) Offers(provider harness.Provider) offer.Terms {
	terms := offer.Terms{Has: map[offer.Feature]bool{}, AtLeast: map[offer.Limit]int{}}
	for _, table := range s.offers {
		if len(table.Providers) > 0 && !slices.Contains(table.Providers, keyOf(provider)) {
			continue
		}
		for _, name := range slices.Concat(table.Has, table.Lacks) {
			terms.Has[offer.Feature(name)] = slices.Contains(table.Has, name)
		}
		for _, name := range table.AsTheDevice {
			terms.AtLeast[offer.Limit(name)] = offer.AsTheDevice
		}
		maps.Copy(terms.AtLeast, table.AtLeast)
	}
	return terms
}

// settle turns the table's providers into keys, and refuses what would have no effect.
func (t *offerTable) settle() (err error) {
	if t.Providers, err = parseProviders(t.Providers); err != nil {
		return err
	}
	for _, name := range slices.Concat(t.Has, t.Lacks) {
		if slices.Contains(t.Has, name) && slices.Contains(t.Lacks, name) {
			return fmt.Errorf("it both has and lacks %q", name)
		}
		err = cmp.Or(err, among("feature", offer.Feature(name), offer.Features()))
	}
	ofTheDevice := slices.DeleteFunc(offer.Limits(), func(l offer.Limit) bool { return !l.OfTheDevice() })
	for _, name := range t.AsTheDevice {
		err = cmp.Or(err, among("limit of the device", offer.Limit(name), ofTheDevice))
	}
	for _, name := range slices.Sorted(maps.Keys(t.AtLeast)) {
		if t.AtLeast[name] < 0 {
			return fmt.Errorf("%s = %d is not an amount", name, t.AtLeast[name])
		}
		err = cmp.Or(err, among("limit", name, offer.Limits()))
	}
	return err
}

func among[Name ~string](what string, name Name, names []Name) error {
	if slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("%q is no %s; there are %v", name, what, names)
}
