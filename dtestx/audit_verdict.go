package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// auditResult is the one element of the JSON's results.
type auditResult struct {
	// Verdict is "pass", "fail", "nothing-seen" or "unfinished".
	Verdict string `json:"verdict"`
	// CommandStatus is absent after --merge.
	CommandStatus *int `json:"command_status,omitempty"`
	balance.Report
	Records []ledger.Record `json:"records"`
}

// auditVerdict reports an audit.
type auditVerdict struct {
	files  report.Files
	strict bool
	run    *result.Run[auditResult]
	// leftRunning is true if the command's descendants had not all ended.
	leftRunning bool
}

// newAuditVerdict fails now, before the program has run, if the report could not be written.
func newAuditVerdict(c *cli.Context) (auditVerdict, error) {
	verdict := auditVerdict{files: reportFiles(c), strict: c.Bool("strict"), run: result.Start[auditResult]("audit", c.App.Version)}
	verdict.run.Arguments, verdict.run.Strict = os.Args[1:], verdict.strict
	return verdict, verdict.files.Check()
}

// give writes the reports, and returns the audit's outcome. The command's own status comes first.
func (v auditVerdict) give(evidence balance.Evidence, status *int, unfired []string) error {
	judged := evidence.Judge()
	if v.strict {
		judged.Findings, judged.Residue = append(judged.Findings, judged.Residue...), []balance.Finding{}
	}
	verdict, line, code := "pass", "audit: clean", exit.Passed
	switch {
	case len(judged.Findings) > 0:
		verdict, line, code = "fail", "audit: FAILED, "+report.Plural(len(judged.Findings), "finding"), exit.Failed
	case !judged.SawDevice():
		verdict, line, code = "nothing-seen", "audit: nothing was audited: "+whyNothing(judged, status == nil), exit.CannotRun
	case v.leftRunning && slices.ContainsFunc(evidence.Records, unfinished):
		verdict, line, code = "unfinished", "audit: no verdict: a process that opened a device outlives the command; wait for it there", exit.CannotRun
	case len(unfired) > 0:
		verdict, line, code = "fail", "audit: FAILED, never fired: "+strings.Join(unfired, ", "), exit.Failed
	case status != nil && *status != 0:
		verdict, line = "fail", "audit: no finding"
	}
	if status != nil && *status != 0 {
		line, code = fmt.Sprintf("%s; the command ended with status %d", line, *status), *status
	}

	v.run.Results = []auditResult{{verdict, status, judged, append([]ledger.Record{}, evidence.Records...)}}
	v.run.Finish(nil)
	if err := v.files.WriteViews(report.Views{JSON: v.run.WriteJSON}); err != nil {
		_ = v.print(judged, line) // The run may have taken hours: its result is not lost with the file.
		return err
	}
	if err := v.print(judged, line); err != nil {
		return err
	}
	return exit.Quiet(code)
}

func (v auditVerdict) print(judged balance.Report, lastLine string) error {
	out := textOutput(v.files)
	if err := judged.WriteText(out); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, lastLine)
	return err
}

func unfinished(record ledger.Record) bool {
	return record.Ending == ledger.Cut && len(record.Devices) > 0
}

func whyNothing(judged balance.Report, merged bool) string {
	switch {
	case judged.Processes > 0:
		return "no process opened a device"
	case merged:
		return "there are no records"
	}
	return "no process loaded the ledger (a static or set-user-ID program cannot)"
}
