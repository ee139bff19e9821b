package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite"
)

// failures lists all that went wrong. It is empty only if the case ran to its end or was skipped.
func (a *attempt) failures(c suite.Case) []result.Failure {
	var failures []result.Failure
	for rank, report := range a.Ranks {
		failures = append(failures, a.reported(rank)...)
		switch {
		case report.Fate == worker.Hung:
			failures = append(failures, a.ranks[rank].hang(rank, report))
		case report.Crashed() || crashOf(report) != nil:
			failures = append(failures, a.ranks[rank].crash(rank, report))
		}
		failures = append(failures, a.audited(rank, c)...)
	}
	switch {
	case a.skip != "" || a.completed() && c.OptionalFaults:
	case a.completed():
		for _, spec := range a.Unfired() {
			failures = append(failures, harnessFailure("the fault "+spec+" never fired", ""))
		}
	case !a.explained():
		cause := "no rank finished"
		if a.Failure != nil {
			cause = a.Failure.Error()
		}
		failures = append(failures, harnessFailure("the case did not run to its end", cause))
	}
	return failures
}

// explained reports whether some rank's own failure accounts for an early end.
func (a *attempt) explained() bool {
	for rank, report := range a.Ranks {
		fatal := slices.ContainsFunc(a.ranks[rank].failures, func(f suite.Failure) bool { return f.Fatal })
		if fatal || report.Fate == worker.Hung || report.Crashed() || crashOf(report) != nil {
			return true
		}
	}
	return false
}

// reported returns the failures that a rank found itself. If another rank crashed, what stopped
// this one is left out: whether it saw the peer vanish before it was told so is a race.
func (a *attempt) reported(rank int) []result.Failure {
	peerCrashed := false
	for other, report := range a.Ranks {
		peerCrashed = peerCrashed || other != rank && !report.Finished && (report.Crashed() || crashOf(report) != nil)
	}
	var failures []result.Failure
	for _, f := range a.ranks[rank].failures {
		if !f.Fatal || !peerCrashed {
			failures = append(failures, result.Failure{
				Kind: result.Fail, Rank: rank, Step: f.Step, What: cmp.Or(f.What, "a call failed"),
				Expected: f.Expected, Actual: f.Actual, Signature: f.Signature, Amount: f.Amount,
			})
		}
	}
	return failures
}

func (e rankEvents) hang(rank int, report launch.Report) result.Failure {
	what := "hang"
	if e.stuckIn != "" {
		what = "hang: " + e.stuckIn
	}
	return result.Failure{
		Kind: result.Hang, Rank: rank, Step: e.step, What: what, Signature: suite.Signature(e.step, what), Backtrace: report.Stacks,
	}
}

func (e rankEvents) crash(rank int, report launch.Report) result.Failure {
	failure := result.Failure{Kind: result.Crash, Rank: rank, Step: e.step, What: "crash", Actual: report.Ending()}
	if crash := crashOf(report); crash != nil {
		failure.Actual, failure.Backtrace = crash.Signal+" "+crash.Site(), crash.String()
	}
	failure.Signature = suite.Signature(e.step, failure.What, failure.Actual)
	return failure
}

// crashOf returns the ledger's record of a fatal signal in the worker or in a child of it.
func crashOf(report launch.Report) *ledger.Crash {
	for _, record := range report.Records {
		if record.Crash != nil {
			return record.Crash
		}
	}
	return nil
}

// audited returns what the ledger holds against a rank.
func (a *attempt) audited(rank int, c suite.Case) []result.Failure {
	var failures []result.Failure
	for _, finding := range balance.Of(a.Ranks[rank].Records).Findings {
		if finding.Kind == balance.Crash || finding.Kind == balance.LeftOpen && (c.LeavesOpen || !a.completed()) {
			continue
		}
		_, places, _ := strings.Cut(finding.Text, "\n")
		failure := result.Failure{
			Kind: result.Fail, Rank: rank, Step: "ledger", What: finding.Signature,
			Signature: suite.Signature("ledger", finding.Signature), Backtrace: places,
		}
		if finding.Kind == balance.Leak {
			failure.Amount = float64(finding.Count)
		}
		failures = append(failures, failure)
	}
	return failures
}

// harnessFailure is a failure of the run as a whole.
func harnessFailure(what, actual string) result.Failure {
	return result.Failure{Kind: result.Fail, Rank: result.NoRank, What: what, Actual: actual, Signature: what}
}
