package known

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
)

// listing is a match that bears on the case in hand, and the index of its result.Finding.
type listing struct {
	Match
	finding int
}

// Judge revises the verdict and the reason of a case that has its own verdict.
//
// A failed case becomes Known only if a finding accounts for every one of its failures. A case
// that passed becomes Fixed if a finding lists it, or Known if that finding is intermittent.
func (s *Set) Judge(provider harness.Provider, c *result.Case) {
	failed := c.Verdict.Fails(false)
	if c.Verdict != result.Pass && !failed {
		return
	}
	var listings []listing
	c.Findings, listings = s.listed(keyOf(provider), c.Case)
	switch {
	case len(listings) == 0:
	case len(c.Failures) > 0:
		judgeFailures(c, listings)
	case failed:
		// It failed without saying how, so there is nothing to match.
	case slices.ContainsFunc(c.Findings, func(f result.Finding) bool { return f.Intermittent }):
		c.Verdict, c.Reason = result.Known, describe(c.Findings)
	default:
		c.Verdict, c.Reason = result.Fixed, describe(c.Findings)
	}
}

func (s *Set) listed(provider, name string) (findings []result.Finding, listings []listing) {
	for _, finding := range s.findings {
		for _, match := range finding.Matches {
			if !slices.Contains(match.Providers, provider) || !match.Case.Matches(name) {
				continue
			}
			if len(findings) == 0 || findings[len(findings)-1].ID != finding.ID {
				findings = append(findings, result.Finding{ID: finding.ID, Title: finding.Title})
			}
			at := len(findings) - 1
			findings[at].Intermittent = findings[at].Intermittent || match.Intermittent
			listings = append(listings, listing{match, at})
		}
	}
	return findings, listings
}

func judgeFailures(c *result.Case, listings []listing) {
	var fresh []result.Failure
	exceeded := map[string]string{}
	for i := range c.Failures {
		failure := &c.Failures[i]
		failure.Finding = ""
		for _, listed := range listings {
			if !excusable(*failure) || !listed.Signature.Matches(oneLine(failure.Signature)) {
				continue
			}
			finding := &c.Findings[listed.finding]
			if failure.Amount <= listed.Ceiling {
				failure.Finding, finding.Fired = finding.ID, true
				continue
			}
			exceeded[failure.Signature] = fmt.Sprintf(" (%v is above the ceiling of %v in known finding %s)",
				failure.Amount, listed.Ceiling, finding.ID)
		}
		if failure.Finding == "" {
			fresh = append(fresh, *failure)
		}
	}
	if len(fresh) == 0 {
		c.Verdict, c.Reason = result.Known, describe(c.Findings)
		return
	}
	// A known crash beside a new wrong value is a fail: the verdict speaks of what is new.
	worst := result.Worst(fresh)
	c.Verdict, c.Reason = result.Fail, worst.String()+exceeded[worst.Signature]
	if worst.Kind == result.Crash || worst.Kind == result.Hang {
		c.Verdict = worst.Kind
	}
}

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
