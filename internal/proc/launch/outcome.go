package launch

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/worker"
)

// Report is how one rank ended.
type Report struct {
	Remains
	// Finished is true if the job returned, and Err is what it returned.
	Finished bool
	Err      error
	// Fate is what the rank asked for. It is Hung also if the rank ran past the timeout.
	Fate worker.Fate
	// Stacks are the native stacks of a rank that hung.
	Stacks string
	// Cut is true if the launcher killed the rank because there was no point in waiting.
	Cut    bool
	Mapped worker.Mapped
}

// Crashed reports whether the process ended badly, and not by our hand.
func (r Report) Crashed() bool {
	if r.Cut || r.Fate != "" {
		return false
	}
	return !r.Finished || r.Signal != 0 || r.Status != 0
}

// Ending says how the process ended.
func (r Remains) Ending() string {
	if r.Signal != 0 {
		return "killed by " + unix.SignalName(r.Signal)
	}
	return fmt.Sprintf("exit status %d", r.Status)
}

// Outcome is how a job ended.
type Outcome[R any] struct {
	// Results and Ranks are indexed by rank. A rank that did not finish has the zero result.
	Results []R
	Ranks   []Report
	// Failure is the first failure in the group, if there was one.
	Failure *harness.RankError
	Evidence
}

// Records returns the ledger's records of all ranks.
func (o *Outcome[R]) Records() []ledger.Record {
	var records []ledger.Record
	for _, rank := range o.Ranks {
		records = append(records, rank.Records...)
	}
	return records
}

// Err is the first thing that went wrong, with its exit status, or nil if every rank succeeded.
// It judges neither the ledger's records nor the faults.
func (o *Outcome[R]) Err() error {
	if o.Failure != nil {
		if err := o.Ranks[o.Failure.Rank].err(o.Failure.Rank); err != nil {
			return err
		}
	}
	var errs []error
	for rank, report := range o.Ranks {
		errs = append(errs, report.err(rank))
	}
	if err := errors.Join(errs...); err != nil || o.Failure == nil {
		return err
	}
	return &exit.Error{Status: exit.Failed, Cause: o.Failure}
}

func (r Report) err(rank int) error {
	switch {
	case r.Err != nil:
		return r.Err
	case r.Fate == worker.Hung:
		return exit.Failf("rank %d (process %d on %s) hung", rank, r.PID, r.Host)
	case r.Crashed():
		return exit.Failf("rank %d (process %d on %s) died: %s", rank, r.PID, r.Host, r.Ending())
	}
	return nil
}
