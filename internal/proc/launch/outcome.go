package launch

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
)

// Report is how one rank ended.
type Report struct {
	Exit
	// Finished is true if the job returned, and Err is what it returned.
	Finished bool
	Err      error
	// Fate is what the rank asked for. It is Hung also if the rank ran past the timeout.
	Fate worker.Fate
	// Step is the last that it began, and Failures what it saw go wrong itself.
	Step     string
	Failures []result.Failure
	// StuckIn is the call in which a rank hung, if it could say, and Stacks are its native stacks.
	StuckIn, Stacks string
	// Provider is the build that it opened with Rank.Open.
	Provider *result.ProviderInfo
	// Regrouped is true if it outlived the failure of its group, and went on to clean up.
	Regrouped bool
	// Cut is true if the launcher killed the rank because there was no point in waiting.
	Cut bool
	// KilledFromOutside is true if a signal ended it that came neither from the launcher nor from a bug.
	KilledFromOutside bool
	Mapped            worker.Mapped
}

// Crashed reports whether the process ended badly, and not by our hand.
func (r Report) Crashed() bool {
	if r.Cut || r.Fate != "" {
		return false
	}
	return !r.Finished || r.Signal != 0 || r.Status != 0
}

// Ending says how the process ended.
func (r Exit) Ending() string {
	switch {
	case r.Signal != 0:
		return "killed by " + unix.SignalName(r.Signal)
	case r.Debugged:
		return "ended under the debugger"
	case r.Problem != "":
		return r.Problem
	}
	return fmt.Sprintf("exit status %d", r.Status)
}

// Outcome is how a job ended.
type Outcome[R any] struct {
	// Results are indexed by rank. A rank that did not finish has the zero result.
	Results []R
	Facts
}

// Facts are what a judge needs to know of a job.
type Facts struct {
	Ranks []Report
	// Failure is the first failure in the group, if there was one.
	Failure *harness.RankError
	// Audited is true if the ranks ran under the ledger.
	Audited bool
	Evidence
}

// Records returns the ledger's records of all ranks.
func (f Facts) Records() []ledger.Record {
	var records []ledger.Record
	for _, rank := range f.Ranks {
		records = append(records, rank.Records...)
	}
	return records
}

// Suspended reports whether a rank or the launcher was, at some time in the job.
func (f Facts) Suspended() bool {
	return slices.ContainsFunc(f.Ranks, func(r Report) bool { return r.Suspended })
}

// Completed reports whether every rank ran to its end, or met the fate that it asked for.
func (f Facts) Completed() bool {
	succeeded := func(r Report) bool { return r.Finished && r.Err == nil }
	return slices.ContainsFunc(f.Ranks, succeeded) && !slices.ContainsFunc(f.Ranks, func(r Report) bool {
		return !succeeded(r) && r.Fate != worker.Killed && r.Fate != worker.Frozen
	})
}
