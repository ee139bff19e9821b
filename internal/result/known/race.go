package known

import (
	"fmt"
	"math"
	"slices"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
)

// Race is how often an intermittent match fires.
type Race struct {
	// Rate is the share of a case's runs.
	Rate float64
	// Assumed means that the file gives no rate.
	Assumed bool
}

// assumedRate is the rate of a race that has none.
const assumedRate = 0.5

// The bounds of Wald's sequential test, as odds that a race has grown.
const (
	// convincing odds are ever reached with a chance of at most 1 in that many, if the rate is as recorded.
	convincing = 1e6
	dismissed  = 0.1
	// maxRuns counts the first run too.
	maxRuns = 100
)

// grown is the rate that the test tells from the recorded one.
func (r Race) grown() float64 {
	if r.Assumed {
		return 1
	}
	return min(2*r.Rate+0.3, (3+r.Rate)/4)
}

// odds says how much likelier the count is if the race has grown.
func (r Race) odds(fired, runs int) float64 {
	return math.Pow(r.grown()/r.Rate, float64(fired)) * math.Pow((1-r.grown())/(1-r.Rate), float64(runs-fired))
}

// settled reports whether more runs would be wasted on showing that the race has grown.
func (r Race) settled(fired, runs int) bool {
	return r.odds(fired, runs) < dismissed || r.odds(fired+maxRuns-runs, maxRuns) < convincing
}

// suspect is a race that fired in a case's first run.
type suspect struct {
	listing
	fired int
}

// CheckRates reruns a judged case in which a race fired, and fails it if the race fires clearly more often
// than its rate, or if a rerun fails. rerun returns the judged result of the nth rerun, from 1.
func (s *Set) CheckRates(provider harness.Provider, c *result.Case, rerun func(n int) (result.Case, error)) error {
	if c.Verdict != result.Known {
		return nil
	}
	listed, _ := s.listings(provider, c)
	var suspects []*suspect
	for _, failure := range c.Failures {
		blamed := blame(listed, failure)
		if blamed.Race != nil && !slices.ContainsFunc(suspects, func(s *suspect) bool { return s.Race == blamed.Race }) {
			suspects = append(suspects, &suspect{blamed, 1})
		}
	}
	for runs := 1; ; runs++ {
		for _, s := range suspects {
			if s.Race.odds(s.fired, runs) >= convincing {
				s.convict(c, listed, runs)
				return nil
			}
		}
		suspects = slices.DeleteFunc(suspects, func(s *suspect) bool { return s.Race.settled(s.fired, runs) })
		if len(suspects) == 0 {
			return nil
		}
		again, err := rerun(runs)
		if err != nil {
			return err
		}
		c.Seconds, c.Reruns = c.Seconds+again.Seconds, runs
		if again.Verdict.Fails(false) {
			again.Seconds, again.Reruns = c.Seconds, runs
			again.Reason += fmt.Sprintf(" (in rerun %d, after the race %s fired)", runs, suspects[0].finding.ID)
			*c = again
			return nil
		}
		for _, s := range suspects {
			if slices.ContainsFunc(again.Failures, func(f result.Failure) bool { return blame(listed, f).Race == s.Race }) {
				s.fired++
			}
		}
	}
}

// blame returns the most lenient match that accounts for a failure, so that a later file can raise a rate.
func blame(listed []listing, failure result.Failure) (blamed listing) {
	for _, l := range listed {
		switch {
		case !l.covers(failure):
		case l.Race == nil:
			return l
		case blamed.Race == nil || l.Race.Rate > blamed.Race.Rate:
			blamed = l
		}
	}
	return blamed
}

// convict takes the race's excuse away from the case's failures.
func (s *suspect) convict(c *result.Case, listed []listing, runs int) {
	var unexcused []result.Failure
	for i, failure := range c.Failures {
		if blame(listed, failure).Race == s.Race {
			c.Failures[i].Finding, unexcused = "", append(unexcused, failure)
		}
	}
	advice := fmt.Sprintf("far above its rate of %v", s.Race.Rate)
	if s.Race.Assumed {
		advice = `so it is no race: if that is expected, take "intermittent" off its match, ` +
			`or give the match a "rate" in a file of version 2`
	}
	worst := result.Worst(unexcused)
	c.Verdict = worst.Kind
	c.Reason = fmt.Sprintf("%s (known finding %s fired in %d of %d runs, %s)", worst, s.finding.ID, s.fired, runs, advice)
}
