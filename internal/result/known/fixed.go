package known

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/getopt"
	"github.com/daplharness/dtestx/internal/result"
)

// Restore returns the finding of that id, and puts it back in force if it was left out or withdrawn.
func (s *Set) Restore(id string) (*Finding, error) {
	var ids []string
	for _, f := range slices.Concat(s.findings, s.off, s.withdrawn) {
		switch ids = append(ids, f.ID); {
		case f.ID != id:
		case len(f.Matches) == 0:
			return nil, fmt.Errorf("%s is retired: %s", id, oneLine(f.Reason))
		default:
			if s.find(id) == nil {
				s.findings = append(s.findings, f)
			}
			return f, nil
		}
	}
	return nil, fmt.Errorf("no known finding has the id %q%s", id, getopt.Suggest(id, ids, ""))
}

// missChance is how often Rounds runs may all miss a race that is still there.
const missChance = 0.001

// Rounds is how often a case must run to show the finding on a provider, or 0 if it does not list them.
func (f *Finding) Rounds(provider harness.Provider, name string) (rounds int) {
	listed, _ := f.listings(provider, name)
	for _, l := range listed {
		switch {
		case l.Race == nil:
			rounds = max(rounds, 1)
		case l.Race.Assumed:
			rounds = max(rounds, raceRounds)
		default:
			const most = 1000
			rounds = max(rounds, int(min(math.Ceil(math.Log(missChance)/math.Log1p(-l.Race.Rate)), most)))
		}
	}
	return rounds
}

// OnlyInPassing reports whether the provider has the finding, but no case is listed for it.
func (f *Finding) OnlyInPassing(provider harness.Provider) bool {
	holds := holdsFor(provider)
	own := slices.DeleteFunc(slices.Clone(f.Matches), func(m Match) bool { return !holds(&m) })
	return len(own) > 0 && !slices.ContainsFunc(own, func(m Match) bool { return !m.Everywhere() })
}

// Where names the providers that have the finding, and the build if only one kind does.
func (f *Finding) Where() string {
	where, build := strings.Join(f.Providers(), ", "), f.Matches[0].Build
	for _, m := range f.Matches {
		build &= m.Build
	}
	if build != 0 {
		where += ", in a build with " + build.String()
	}
	return where
}

// Expose makes a judged case fail if it showed the finding, and reports whether it did.
func (f *Finding) Expose(c *result.Case) bool {
	var excused []result.Failure
	for _, failure := range c.Excused {
		if failure.Finding == f.ID {
			c.Failures = append(c.Failures, failure)
		} else {
			excused = append(excused, failure)
		}
	}
	if c.Excused = excused; !f.showsIn(*c) {
		return false
	}
	if !c.Verdict.Fails(false) {
		own := slices.DeleteFunc(slices.Clone(c.Failures), func(other result.Failure) bool { return other.Finding != f.ID })
		if len(own) == 0 { // Another finding has the same signature.
			own = c.Failures
		}
		c.Verdict, c.Reason = result.Worst(own).Kind, result.Worst(own).String()
	}
	return true
}

func (f *Finding) showsIn(c result.Case) bool {
	own := func(failure result.Failure) bool { return failure.Finding == f.ID }
	return slices.ContainsFunc(c.Failures, own) || slices.ContainsFunc(c.Excused, own) ||
		slices.ContainsFunc(c.Findings, func(noted result.Finding) bool { return noted.ID == f.ID && noted.Fired })
}

// Conclusive reports whether a case got as far as it did when its findings were listed. A race, or a bug that
// only some builds show, may have stopped it ahead of them.
func (s *Set) Conclusive(c result.Case) bool {
	early := func(f result.Failure) bool {
		unusual := func(m Match) bool { return (m.Race != nil || m.Build != 0) && m.Case.Matches(c.Case) && m.signs(f) }
		finding := s.find(f.Finding)
		return !inPassing(f) && finding != nil && slices.ContainsFunc(finding.Matches, unusual)
	}
	return c.Verdict != result.Skip && (c.Verdict != result.Known || !slices.ContainsFunc(c.Failures, early))
}

// Withdrawal is a finding that a run no longer shows.
type Withdrawal struct {
	ID string
	// Untested are those of its providers that the run left out.
	Untested []string
}

// Withdrawal is that of the finding, if these providers no longer show it.
func (f *Finding) Withdrawal(tested []harness.Provider) Withdrawal {
	return Withdrawal{f.ID, slices.DeleteFunc(f.Providers(), func(key string) bool {
		return slices.ContainsFunc(tested, func(p harness.Provider) bool { return keyOf(p) == key })
	})}
}

// String is the table that withdraws the finding.
func (w Withdrawal) String() string {
	text := fmt.Sprintf("[[finding]]\nid = %s\nwithdrawn = true", quote(w.ID))
	if len(w.Untested) > 0 {
		text += " # not tested on " + oneLine(strings.Join(w.Untested, ", "))
	}
	return text + "\n"
}

// Fixed returns the findings that showed nowhere in a run, although on each provider all cases ran that would
// show them every time. usual names the cases of a run that selects none.
func (s *Set) Fixed(run *result.Run[result.Case], usual []string) (fixed []Withdrawal) {
	for _, f := range s.Findings() {
		if slices.ContainsFunc(run.Results, f.showsIn) {
			continue
		}
		var tested []harness.Provider
		settled := true
		for _, info := range run.Environment.Providers {
			passed, open := s.evidence(f, info.Provider, run.Results, usual)
			if settled = settled && !open; passed {
				tested = append(tested, info.Provider)
			}
		}
		if settled && len(tested) > 0 {
			fixed = append(fixed, f.Withdrawal(tested))
		}
	}
	return fixed
}

// evidence says whether a case that always showed a finding ran well, and whether one was left out, failed or
// was cut short.
func (s *Set) evidence(f *Finding, provider harness.Provider, results []result.Case,
	usual []string) (passed, open bool) {
	due := func(name string) bool {
		listed, _ := f.listings(provider, name)
		return slices.ContainsFunc(listed, func(l listing) bool { return l.Race == nil })
	}
	ran := map[string]bool{}
	for _, c := range results {
		if c.Provider == provider.Name && due(c.Case) {
			ran[c.Case], passed = true, passed || s.Conclusive(c)
			open = open || c.Verdict.Fails(false) || c.Verdict == result.Known && !s.Conclusive(c)
		}
	}
	return passed, open || slices.ContainsFunc(usual, func(name string) bool { return !ran[name] && due(name) })
}
