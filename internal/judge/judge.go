// Package judge turns what the ranks of a job did, what the ledger saw, and the known findings into
// a verdict. Every command uses it, so that one fault has one kind and one signature everywhere.
package judge

import (
	"slices"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/known"
	"github.com/daplharness/dtestx/internal/result/offer"
)

// Judge holds the user's choices that bear on a verdict.
type Judge struct {
	// Known may be nil, for no findings.
	Known *known.Set
	// Strict makes a known finding fail the run.
	Strict bool
}

// Conclude gives a result its verdict: from its failures, and then from the known findings.
func (j Judge) Conclude(provider harness.Provider, c *result.Case) {
	c.Conclude()
	if j.Known != nil {
		j.Known.Judge(provider, c)
	}
}

// Excuses reports whether a case's failures, if it has any, are all of bugs that show everywhere.
func (j Judge) Excuses(provider harness.Provider, name string, failures []result.Failure) bool {
	c := result.Case{Case: name, Failures: slices.Clone(failures)}
	if len(failures) > 0 {
		j.Conclude(provider, &c)
	}
	return len(c.Failures) == 0
}

// Offers are what the provider of a job's targets must offer.
func (j Judge) Offers(targets []*launch.Target) offer.Terms {
	if j.Known == nil {
		return offer.Terms{}
	}
	return j.Known.Offers(targets[0].Provider)
}

// Status is the end of a whole run, as an error with its exit status, or nil if it passed.
func (j Judge) Status(results ...result.Case) error {
	tally := result.Count(results)
	switch {
	case tally.Fails(j.Strict):
		return exit.Quiet(exit.Failed)
	case len(results) == 0:
		return exit.CannotRunf("nothing ran")
	case tally[result.Skip] == len(results):
		return exit.CannotRunf("nothing ran: every selected case was skipped (%s)", results[0].Reason)
	}
	return nil
}
