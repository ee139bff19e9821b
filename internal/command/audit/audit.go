package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/daplbuild"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// caseName is what known findings call an audit.
const caseName = "audit/program"

// Request is one run of the command.
type Request struct {
	Program
	// Out, if set, is the archive that keeps the records.
	Out string
	// Merge, if set, has the folders to report on in place of running anything.
	Merge []string
	Judge judge.Judge
	Files *report.Files
}

// Result is the one element of the JSON's results.
type Result struct {
	// Verdict is "pass", "known", "fixed", "fail", "nothing-seen" or "unfinished".
	Verdict string `json:"verdict"`
	// CommandStatus is absent after --merge.
	CommandStatus *int `json:"command_status,omitempty"`
	// Failures are the findings as every command signs them.
	Failures []result.Failure `json:"failures,omitempty"`
	// Excused are those that a known finding excuses everywhere.
	Excused []result.Failure `json:"excused,omitempty"`
	balance.Report
	Records []ledger.Record `json:"records"`
}

// Run audits the program or the archives, and reports. The program's own status comes first.
func (r Request) Run(context.Context) (err error) {
	run := result.Start[Result]("audit", version.String())
	if r.Merge != nil {
		evidence, err := Collect(r.Merge...)
		if err != nil {
			return err
		}
		return r.report(run, evidence, launch.Evidence{}, nil)
	}
	dir, closeDir, err := recordFolder(r.Out)
	if err != nil {
		return err
	}
	defer func() {
		if unmoved := closeDir(); unmoved != nil {
			err = errors.Join(err, fmt.Errorf("the records stay in %s: %w", dir, unmoved))
		}
	}()
	stdout := os.Stdout
	if r.Files.UsesStdout() {
		os.Stdout = os.Stderr
	}
	status, evidence, faults, err := r.run(dir)
	if os.Stdout = stdout; err != nil {
		return err
	}
	return r.report(run, evidence, faults, &status)
}

func (r Request) report(run *result.Run[Result], evidence Evidence, faults launch.Evidence, status *int) error {
	found := Result{CommandStatus: status, Report: balance.Of(evidence.Records)}
	found.Records = append([]ledger.Record{}, evidence.Records...)
	if found.Processes = max(found.Processes, evidence.Started); r.Judge.Strict {
		found.Findings, found.Residue = append(found.Findings, found.Residue...), []balance.Finding{}
	}
	line, code := r.conclude(&found, faults)
	if status != nil && *status != 0 {
		if code == exit.Passed {
			found.Verdict, line = "fail", "no finding"
		}
		line, code = fmt.Sprintf("%s; the command ended with status %d", line, *status), *status
	}
	run.Strict, run.Results = r.Judge.Strict, []Result{found}
	run.Finish(nil)
	// The run may have taken hours: its result is not lost with the file.
	err := errors.Join(r.Files.Write(report.Views{Run: run}), found.WriteText(r.Files.Terminal()))
	_, unprinted := fmt.Fprintln(r.Files.Terminal(), "audit:", report.Line(line))
	return cmp.Or(err, unprinted, exit.Quiet(code))
}

// conclude has the judge take each process for a rank, and words the verdict.
func (r Request) conclude(found *Result, faults launch.Evidence) (line string, code int) {
	job := launch.Facts{Audited: true, Evidence: faults, Ranks: make([]launch.Report, max(len(found.Records), 1))}
	for i := range job.Ranks {
		job.Ranks[i].Finished, job.Ranks[i].Records = true, found.Records[i:min(i+1, len(found.Records))]
	}
	failures, noVerdict := judge.Failures(job, judge.Rules{Residue: r.Judge.Strict})
	judged := result.Case{Case: caseName, Failures: failures}
	var provider harness.Provider
	if len(found.Libraries) == 1 { // Among several, a finding could excuse the wrong one.
		provider = harness.Provider{Kind: datconf.KindOf(found.Libraries[0]), Library: found.Libraries[0]}
		provider.Traits = daplbuild.TraitsOf(provider.Library)
	}
	r.Judge.Conclude(provider, &judged)
	found.Verdict, found.Failures, found.Excused = "fail", judged.Failures, judged.Excused
	switch failed := r.Judge.Status(judged) != nil; {
	case noVerdict != nil:
		found.Verdict = "nothing-seen"
		return "nothing was audited: " + whyNothing(found.Report, r.Merge != nil), exit.CannotRun
	case r.strayLibrary(found.Records) != "":
		found.Verdict = "nothing-seen"
		return "no verdict: the program loaded " + r.strayLibrary(found.Records) + ", which is not of --build", exit.CannotRun
	case failed && len(found.Findings) > 0:
		return "FAILED, " + report.Plural(len(found.Findings), "finding"), exit.Failed
	case r.Merge == nil && launch.LeftRunning() && slices.ContainsFunc(found.Records, unfinished):
		found.Verdict = "unfinished"
		return "no verdict: a process that opened a device outlives the command; wait for it there", exit.CannotRun
	case failed:
		return "FAILED, never fired: " + strings.Join(faults.Unfired(), ", "), exit.Failed
	}
	if found.Verdict = string(judged.Verdict); judged.Verdict == result.Known {
		return "only known findings: " + judged.Reason, exit.Passed
	}
	return "clean", exit.Passed
}

// strayLibrary returns a libdat2 or a provider that was loaded in place of the build's, as an RPATH can have it.
func (r Request) strayLibrary(records []ledger.Record) string {
	if r.Build == nil || r.Merge != nil {
		return ""
	}
	for _, record := range records {
		for _, library := range append(slices.Clone(record.Libraries), record.DATLibrary) {
			// A file that is gone was a link in the working folder.
			if path, err := filepath.EvalSymlinks(library); library != "" && err == nil && !r.Build.Holds(path) {
				return library
			}
		}
	}
	return ""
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
