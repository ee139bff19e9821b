package pair

import (
	"io"
	"strings"

	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// Result is a case's result, with what only these tests have.
type Result struct {
	result.Case
	Options Test     `json:"options,omitzero"`
	Sides   []Record `json:"sides,omitempty"`
	// Ledger covers the sides that ran here. It is nil under --no-audit.
	Ledger *balance.Report `json:"ledger,omitempty"`
}

// describe fills in all of a result but its failures and verdict.
func (f *follower) describe(outcome *launch.Outcome[ending]) *Result {
	described := &Result{
		Case:    result.Case{Provider: f.Launch.Targets[0].Name, Case: f.test.caseName(), Faults: outcome.Faults},
		Options: f.test,
	}
	if f.Launch.Fabric.Trace {
		described.Trace = cmtrace.Results(outcome.Trace)
	}
	if f.Launch.Audit {
		described.Ledger = new(balance.Of(outcome.Records()))
	}
	for rank, report := range outcome.Ranks {
		record := outcome.Results[rank].Record
		record.Role = f.role(rank).String() // A side that crashed has left no record.
		log := result.RankLog{Rank: rank, Role: record.Role, Host: report.Host, Settings: report.Settings, Output: report.Output}
		log.Command = report.Command
		for _, row := range balance.Of(report.Records).Table {
			counts := result.Resource{Kind: string(row.Resource), Made: int(row.Made), Freed: int(row.Freed)}
			counts.Peak, counts.Left = int(row.Peak), int(row.Live)
			log.Ledger = append(log.Ledger, counts)
		}
		described.Sides, described.Ranks = append(described.Sides, record), append(described.Ranks, log)
	}
	return described
}

// withSkips follows a result with one for each test that was skipped.
func (r *Result) withSkips() []Result {
	results := []Result{*r}
	for _, test := range r.Sides[0].Tests {
		if test.Skipped != "" {
			name := r.Area() + "/" + strings.ReplaceAll(strings.ToLower(test.Test), "_", "-")
			results = append(results, Result{Case: result.Case{Provider: r.Provider, Case: name, Verdict: result.Skip, Reason: test.Skipped}})
		}
	}
	return results
}

// write writes the reports. With no verdict they say why the run stopped, and so replace the
// reports of an earlier run.
func (f *follower) write(verdict *Result) error {
	full := &result.Run[Result]{
		Schema: f.run.Schema, Command: f.run.Command, Arguments: f.run.Arguments, Started: f.run.Started, Seconds: f.run.Seconds,
		Partial: f.run.Partial, Stopped: f.run.Stopped, Environment: f.run.Environment, Results: []Result{},
	}
	if verdict != nil {
		full.Results = verdict.withSkips()
	}
	for _, each := range full.Results {
		f.run.Results = append(f.run.Results, each.Case)
	}
	return f.Files.WriteViews(report.Views{
		JSON:  full.WriteJSON,
		JUnit: func(w io.Writer) error { return report.WriteJUnit(w, f.run) },
	})
}
