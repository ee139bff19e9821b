package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite"
)

// attempt is all that is known of one run of a case.
type attempt struct {
	*launch.Outcome[bool]

	ranks      []rankEvents
	figures    map[string]float64
	skip       string
	sweepEnded bool
}

// rankEvents is what one rank reported.
type rankEvents struct {
	step     string
	stuckIn  string
	failures []suite.Failure
}

func (a *attempt) record(rank int, event suite.Event) {
	events := &a.ranks[rank]
	switch {
	case event.Step != nil:
		events.step = *event.Step
	case event.Failure != nil:
		events.failures = append(events.failures, *event.Failure)
	case event.Figure != nil:
		a.figures[event.Figure.Name] += event.Figure.Value
	case event.Hung != "":
		events.stuckIn = event.Hung
	case event.Skip != "":
		a.skip = cmp.Or(a.skip, event.Skip)
	case event.SweepEnd:
		a.sweepEnded = true
	}
}

// completed reports whether every rank ran to its end, or met the fate that the case planned.
func (a *attempt) completed() bool {
	for rank, report := range a.Ranks {
		if !a.Results[rank] && report.Fate != worker.Killed && report.Fate != worker.Frozen {
			return false
		}
	}
	return slices.Contains(a.Results, true)
}

func (a *attempt) anyFaultFired() bool {
	for _, record := range a.Records() {
		if slices.ContainsFunc(record.Faults, func(f ledger.FaultCount) bool { return f.Fired > 0 }) {
			return true
		}
	}
	return len(a.Unfired()) < len(a.Faults)
}

// logs describes each rank. Without output it leaves out their commands and what they printed.
func (a *attempt) logs(output bool) []result.RankLog {
	logs := make([]result.RankLog, len(a.Ranks))
	for rank, report := range a.Ranks {
		logs[rank] = result.RankLog{Rank: rank, Host: report.Host, Settings: report.Settings}
		if !output {
			continue
		}
		judged := balance.Of(report.Records)
		logs[rank].Command, logs[rank].Output = report.Command, report.Output
		for _, note := range judged.Notes {
			logs[rank].Output += fmt.Sprintf("ledger: %s\n", note)
		}
		for _, row := range judged.Table {
			logs[rank].Ledger = append(logs[rank].Ledger, result.Resource{
				Kind: string(row.Resource), Made: int(row.Made), Freed: int(row.Freed), Peak: int(row.Peak), Left: int(row.Live),
			})
		}
	}
	return logs
}
