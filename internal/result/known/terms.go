package known

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/daplharness/dtestx/harness"
)

// terms are the keys of a match, as a file has them.
type terms struct {
	Providers    list           `toml:"providers"`
	Build        harness.Traits `toml:"build"`
	Hardware     bool           `toml:"hardware"`
	Case         list           `toml:"case"`
	Everywhere   bool           `toml:"everywhere"`
	Signature    list           `toml:"signature"`
	Ceiling      *float64       `toml:"ceiling"`
	Intermittent *bool          `toml:"intermittent"`
	Rate         *float64       `toml:"rate"`
}

// matches expands the entry into one Match for each case and signature. There is at least one.
func (e entry) matches(inherited []string) ([]Match, error) {
	var matches []Match
	for _, own := range e.allMatches() {
		expanded, err := own.over(e.terms).expand(Match{Providers: inherited, valueless: e.version < 2})
		if err := cmp.Or(e.check(), own.check(), err); err != nil {
			return nil, e.errorf("%w", err)
		}
		matches = append(matches, expanded...)
	}
	return matches, nil
}

// allMatches are the entry's match tables, and an empty one for its own case and signature.
func (e entry) allMatches() []terms {
	if len(e.Match) == 0 || (len(e.Case) > 0 || e.Everywhere) && len(e.Signature) > 0 {
		return append([]terms{{}}, e.Match...)
	}
	return e.Match
}

// check refuses a table that contradicts itself, or has a number that is out of range.
func (t terms) check() error {
	steady := t.Intermittent != nil && !*t.Intermittent
	switch {
	case t.Everywhere && len(t.Case) > 0:
		return errors.New("a match that holds everywhere has no case: give the cases a match of their own")
	case t.Everywhere && (t.Rate != nil || t.Intermittent != nil && !steady):
		return errors.New("a match that holds everywhere need not fire, so it is not intermittent and has no rate")
	case t.Rate != nil && steady:
		return errors.New("only an intermittent match has a rate")
	case t.Rate != nil && !(*t.Rate > 0 && *t.Rate < 1):
		return fmt.Errorf("the rate %v is not a share of the runs, above 0 and below 1", *t.Rate)
	case t.Ceiling != nil && (*t.Ceiling < 0 || math.IsNaN(*t.Ceiling) || math.IsInf(*t.Ceiling, 0)):
		return fmt.Errorf("the ceiling %v is not an amount", *t.Ceiling)
	}
	return nil
}

// over fills in what t leaves out.
func (t terms) over(defaults terms) terms {
	if len(t.Providers) == 0 {
		t.Providers = defaults.Providers
	}
	if len(t.Case) == 0 && !t.Everywhere {
		t.Case, t.Everywhere = defaults.Case, defaults.Everywhere
	}
	if len(t.Signature) == 0 {
		t.Signature = defaults.Signature
	}
	if t.Rate == nil {
		t.Intermittent, t.Rate = cmp.Or(t.Intermittent, defaults.Intermittent), defaults.Rate
	}
	t.Intermittent = cmp.Or(t.Intermittent, new(t.Rate != nil))
	t.Build, t.Hardware = cmp.Or(t.Build, defaults.Build), t.Hardware || defaults.Hardware
	t.Ceiling = cmp.Or(t.Ceiling, defaults.Ceiling, new(0.0))
	return t
}

// maxExpansion bounds the product of a match's lists.
const maxExpansion = 1000

// expand completes base once for each case and signature.
func (t terms) expand(base Match) (matches []Match, err error) {
	if len(t.Providers) > 0 {
		if base.Providers, err = parseProviders(t.Providers); err != nil {
			return nil, err
		}
	}
	base.Ceiling, base.Build, base.Hardware = *t.Ceiling, t.Build, t.Hardware
	if t.Everywhere {
		t.Case = list{""}
	} else if *t.Intermittent {
		base.Race = &Race{Rate: *cmp.Or(t.Rate, new(assumedRate)), Assumed: t.Rate == nil}
	}
	switch {
	case len(base.Providers) == 0:
		return nil, errors.New(`it names no providers, such as providers = ["ucm"]`)
	case len(t.Case) == 0 || len(t.Signature) == 0:
		return nil, errors.New("each match needs a case and a signature")
	}
	for _, name := range t.Case {
		for _, signature := range t.Signature {
			match := base
			match.Case, match.Signature = Pattern(strings.TrimSpace(name)), Pattern(oneLine(signature))
			if t.Everywhere {
				err = match.Signature.checkEverywhere()
			} else {
				err = cmp.Or(match.Case.checkCase(), match.Signature.checkSignature())
			}
			if err != nil {
				return nil, err
			}
			matches = append(matches, match)
		}
	}
	return matches, nil
}

func parseProviders(names list) (keys []string, err error) {
	keys = make([]string, len(names))
	for i, name := range names {
		if keys[i], err = parseProvider(name); err != nil {
			return nil, err
		}
	}
	return keys, nil
}
