package judge

import (
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
)

// Unchecked says what the verdict on a job does not cover.
func Unchecked(job launch.Facts) (gaps []string) {
	for rank, report := range job.Ranks {
		whose := ""
		if len(job.Ranks) > 1 {
			whose = fmt.Sprintf("rank %d: ", rank)
		}
		if step, stopped := stopOf(report); stopped && step == "" {
			gaps = append(gaps, whose+"the rest of the case")
		} else if stopped {
			gaps = append(gaps, fmt.Sprintf("%sthe rest of the case, from the step %q on", whose, step))
		}
		if why := unbalanced(report); why != "" {
			gaps = append(gaps, whose+"the ledger's balance, since "+why)
		}
	}
	return gaps
}

// stopOf returns the step at which a rank's own failure ended the job.
func stopOf(report launch.Report) (step string, stopped bool) {
	if at := slices.IndexFunc(report.Failures, func(f result.Failure) bool { return f.Fatal }); at >= 0 {
		return report.Failures[at].Step, true
	}
	return report.Step, stoppedItself(report)
}

// unbalanced says why the ledger cannot tell all of a rank's leaks, if it cannot.
func unbalanced(report launch.Report) string {
	open := slices.ContainsFunc(report.Records, func(record ledger.Record) bool { return record.IAsOpen > 0 })
	switch {
	case died(report):
		return "the process crashed"
	case !open:
		return ""
	case report.Fate == worker.Hung:
		return "the process hung"
	case report.Fate == worker.Killed:
		return "the case killed the process"
	}
	return "an adapter stayed open"
}
