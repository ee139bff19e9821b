package judge

import (
	"cmp"
	"errors"
	"slices"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
)

// LedgerStep is the step of what the ledger finds.
const LedgerStep = "ledger"

// ErrNoDevice means that the job found nothing wrong, but that the ledger cannot vouch for it.
var ErrNoDevice = errors.New("the ledger saw no device in use, so it cannot vouch for this provider")

// Rules say what a job was meant to do. The zero value suits a command's own test.
type Rules struct {
	// Skipped says that the job gave up for a reason that is no failure.
	Skipped bool
	// Failed says that the job's result holds failures of its own, for which the host may account too.
	Failed bool
	// LeavesOpen says that it ends with an adapter open on purpose, and MayOpenNothing that it can
	// pass without ever opening one.
	LeavesOpen, MayOpenNothing bool
	// OptionalFaults lets injected faults go unfired.
	OptionalFaults bool
	// OnlyEndings leaves out what the ledger holds against a rank, for a job that only asks whether
	// the provider opens.
	OnlyEndings bool
	// Residue counts the heap, descriptors and threads that a provider kept as failures.
	Residue bool
	// Leftovers does so for a case, with signatures that known findings can tell apart.
	Leftovers bool
	// SignSteps makes the step part of the signature of a crash or a hang. Cases name their steps for
	// that. The commands' steps only tell of progress, and would give one bug several signatures.
	SignSteps bool
}

// Failures lists all that went wrong in a job, beginning with the rank that failed first. An error
// means that there is no verdict.
func Failures(job launch.Facts, rules Rules) ([]result.Failure, error) {
	failures, err := failuresOf(job, rules)
	if len(failures) > 0 || err != nil || rules.Failed {
		if cause := hostsFault(job); cause != nil {
			return nil, cause
		}
	}
	return failures, err
}

func failuresOf(job launch.Facts, rules Rules) ([]result.Failure, error) {
	var failures []result.Failure
	completed, crashes := job.Completed(), 0
	for _, report := range job.Ranks {
		if crashedEarly(report) {
			crashes++
		}
	}
	for _, rank := range byBlame(job) {
		report := job.Ranks[rank]
		if report.Err != nil && exit.Status(report.Err) == exit.CannotRun {
			return nil, &CannotRun{Rank: rank, Cause: report.Err}
		}
		peerCrashed := crashes > 1 || crashes == 1 && !crashedEarly(report)
		found := slices.Concat(reported(report, peerCrashed), rules.ending(report), rules.audited(report, completed))
		for _, failure := range found {
			failure.Rank = rank
			for _, record := range report.Records {
				failure.Blocks = append(failure.Blocks, record.Blocks...)
			}
			failures = append(failures, failure)
		}
	}
	switch {
	case rules.Skipped:
	case !completed && !slices.ContainsFunc(job.Ranks, stoppedItself):
		cause := "no rank finished"
		if job.Failure != nil {
			cause = job.Failure.Error()
		}
		failures = append(failures, OfTheRun("the case did not run to its end", cause))
	case len(failures) == 0 && job.Audited && !rules.vouched(job.Records()):
		return nil, ErrNoDevice
	case completed && !rules.OptionalFaults:
		for _, spec := range job.Unfired() {
			failures = append(failures, OfTheRun("the fault "+spec+" never fired", ""))
		}
	}
	return failures, nil
}

// CannotRun is a rank's word that the host or the request, and not the provider, kept it from running.
type CannotRun struct {
	Rank  int
	Cause error
	// Outside means that someone killed or stopped that rank.
	Outside bool
}

func (e *CannotRun) Error() string { return e.Cause.Error() }
func (e *CannotRun) Unwrap() error { return e.Cause }

// OfTheRun is a failure of the run as a whole, which no known finding can excuse.
func OfTheRun(what, actual string) result.Failure {
	return result.Failure{Kind: result.Fail, Rank: result.NoRank, What: what, Actual: actual, Signature: what}
}

func byBlame(job launch.Facts) (ranks []int) {
	for rank := range job.Ranks {
		if job.Failure != nil && job.Failure.Rank == rank {
			ranks = slices.Insert(ranks, 0, rank)
		} else {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// stoppedItself reports whether a rank's own failure accounts for an early end of the job.
func stoppedItself(report launch.Report) bool {
	fatal := slices.ContainsFunc(report.Failures, func(f result.Failure) bool { return f.Fatal })
	return fatal || report.Fate == worker.Hung || died(report)
}

// reported returns the failures that a rank found itself. If another rank crashed, what stopped
// this one is left out: whether it saw the peer vanish before it was told so is a race.
func reported(report launch.Report, peerCrashed bool) (failures []result.Failure) {
	for _, f := range report.Failures {
		if !f.Fatal || !peerCrashed {
			f.Kind, f.What = result.Fail, cmp.Or(f.What, "a call failed")
			failures = append(failures, f)
		}
	}
	return failures
}

// ending returns the hang or the crash of a rank, if it had one.
func (r Rules) ending(report launch.Report) []result.Failure {
	failure := result.Failure{Kind: result.Crash, Step: report.Step, What: "crash", Actual: report.Ending()}
	switch crash := crashOf(report); {
	case report.Fate == worker.Hung:
		failure.Kind, failure.What = result.Hang, result.Sign("hang", report.StuckIn)
		failure.Actual, failure.Backtrace = "", report.Stacks
	case crash != nil:
		failure.Actual, failure.Backtrace = crash.Signal+" "+crash.Site(), crash.String()
	case !report.Crashed():
		return nil
	case report.KilledFromOutside:
		failure.Actual += " from outside"
	}
	if failure.Signature = result.Sign(failure.What, failure.Actual); r.SignSteps {
		failure.Signature = result.Sign(failure.Step, failure.Signature)
	}
	return []result.Failure{failure}
}

// crashedEarly reports whether a rank's crash may be what stopped the others.
func crashedEarly(report launch.Report) bool {
	return !report.Finished && !report.Regrouped && died(report)
}

func died(report launch.Report) bool { return report.Crashed() || crashOf(report) != nil }

// crashOf returns the ledger's record of a fatal signal in the worker or in a child of it.
func crashOf(report launch.Report) *ledger.Crash {
	for _, record := range report.Records {
		if record.Crash != nil {
			return record.Crash
		}
	}
	return nil
}
