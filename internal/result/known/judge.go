package known

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
)

// listing is a match that bears on the case in hand.
type listing struct {
	Match
	finding *Finding
}

// Judge revises the verdict and the reason of a case that has its own verdict.
//
// Failures that a finding excuses everywhere move to Excused. A case that still has failures becomes Known
// only if a finding that lists it accounts for every one. A case that passed becomes Fixed if a finding
// lists it, unless as a race.
func (s *Set) Judge(provider harness.Provider, c *result.Case) {
	if c.Verdict != result.Pass && !c.Verdict.Fails(false) {
		return
	}
	listed, everywhere := s.listings(provider, c)
	c.Findings = nil
	for _, l := range listed {
		noted := note(c, l.finding)
		noted.Intermittent = noted.Intermittent || l.Race != nil
	}
	c.Excuse(func(failure result.Failure) string {
		at := slices.IndexFunc(everywhere, func(l listing) bool { return l.covers(failure) })
		if at < 0 || !inPassing(failure) {
			return ""
		}
		// A match that lists the case decides, unless only the other names the size of the blocks.
		sized := func(l listing) bool { return !l.fits(failure.Signature) }
		own := func(l listing) bool { return l.signs(failure) && (sized(l) || !sized(everywhere[at])) }
		if slices.ContainsFunc(listed, own) {
			return ""
		}
		return everywhere[at].finding.ID
	})
	switch {
	case len(c.Failures) > 0:
		judgeFailures(c, listed, everywhere)
	case c.Verdict == result.Pass:
		judgePass(c, listed)
	}
}

// listings returns the matches for a provider that list a case, and those that hold everywhere.
func (s *Set) listings(provider harness.Provider, c *result.Case) (listed, everywhere []listing) {
	for _, finding := range s.findings {
		own, passing := finding.listings(provider, c.Case)
		listed, everywhere = append(listed, own...), append(everywhere, passing...)
	}
	for _, finding := range s.off {
		if own, passing := finding.listings(provider, c.Case); len(own) == 0 {
			everywhere = append(everywhere, passing...)
		}
	}
	return resized(c, listed, everywhere)
}

func (f *Finding) listings(provider harness.Provider, name string) (listed, everywhere []listing) {
	holds := holdsFor(provider)
	for i := range f.Matches {
		switch match := &f.Matches[i]; {
		case !holds(match):
		case match.Everywhere():
			everywhere = append(everywhere, listing{*match, f})
		case match.Case.Matches(name):
			listed = append(listed, listing{*match, f})
		}
	}
	return listed, everywhere
}

// note returns the case's record of a finding, which it adds if there is none.
func note(c *result.Case, finding *Finding) *result.Finding {
	at := slices.IndexFunc(c.Findings, func(f result.Finding) bool { return f.ID == finding.ID })
	if at < 0 {
		at = len(c.Findings)
		c.Findings = append(c.Findings, result.Finding{ID: finding.ID, Title: finding.Title, Class: finding.Class})
	}
	return &c.Findings[at]
}

// covers reports whether the match accounts for a failure.
func (m Match) covers(failure result.Failure) bool {
	return excusable(failure) && m.signs(failure) && failure.Amount <= m.Ceiling
}

func judgePass(c *result.Case, listed []listing) {
	for _, l := range listed {
		if l.Race == nil {
			note(c, l.finding).Intermittent = false
			c.Verdict, c.Reason = result.Fixed, describe(c.Findings)
		}
	}
}

func judgeFailures(c *result.Case, listed, everywhere []listing) {
	var fresh []result.Failure
	for i := range c.Failures {
		failure := &c.Failures[i]
		failure.Finding = ""
		for _, l := range listed {
			if l.covers(*failure) {
				failure.Finding, note(c, l.finding).Fired = l.finding.ID, true
			}
		}
		if failure.Finding == "" {
			fresh = append(fresh, *failure)
		}
	}
	switch {
	case len(fresh) == 0:
		c.Verdict, c.Reason = result.Known, describe(c.Findings)
	case len(listed) > 0 || aboveCeiling(result.Worst(fresh), everywhere) != "":
		// A known crash beside a new wrong value is a fail: the verdict speaks of what is new.
		worst := result.Worst(fresh)
		c.Verdict, c.Reason = result.Fail, worst.String()+aboveCeiling(worst, slices.Concat(listed, everywhere))
		if worst.Kind == result.Crash || worst.Kind == result.Hang {
			c.Verdict = worst.Kind
		}
	}
}

// aboveCeiling is a remark for a failure that would be known if it were smaller.
func aboveCeiling(failure result.Failure, listings []listing) string {
	for _, l := range listings {
		if l.signs(failure) && failure.Amount > l.Ceiling {
			return fmt.Sprintf(" (%v is above the ceiling of %v in known finding %s)",
				failure.Amount, l.Ceiling, l.finding.ID)
		}
	}
	return ""
}

// inPassing reports whether the case went on after a failure. If it did not, it has not passed.
func inPassing(failure result.Failure) bool { return failure.Kind == result.Fail && !failure.Fatal }

// excusable is false for a failure of the run as a whole, such as a fault that never fired. It
// says that the case tested nothing, which no bug of a provider accounts for.
func excusable(failure result.Failure) bool { return failure.Rank != result.NoRank }

func describe(findings []result.Finding) string {
	parts := make([]string, len(findings))
	for i, finding := range findings {
		parts[i] = finding.String()
	}
	return strings.Join(parts, "; ")
}
