package pair

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/session/contact"
)

// outputLines is how much of the end of a worker's output a failure shows.
const outputLines = 10

// goTraceback is the line after which a dying worker's output is the Go runtime's. The JSON has it.
var goTraceback = regexp.MustCompile(`(?m)^(SIG[A-Z]+|fatal error|panic): .*`)

// judge turns an outcome into a verdict, and an error unless that is a pass. If the error's status
// says that the test could not run, there is no verdict.
func (f *follower) judge(outcome *launch.Outcome[ending]) (*Result, error) {
	verdict := f.describe(outcome)
	var echoes []result.Failure
	for _, rank := range ranksByBlame(outcome) {
		report, trouble := outcome.Ranks[rank], outcome.Results[rank].Trouble
		switch {
		case trouble != nil && trouble.Echo && f.Params.Meeting == nil:
			echoes = append(echoes, trouble.failure(rank))
			if trouble.Own != "" {
				verdict.Failures = append(verdict.Failures, result.Failure{Rank: rank, Step: trouble.Step, What: trouble.Own})
			}
		case report.Err != nil && exit.Status(report.Err) == exit.CannotRun && len(verdict.Failures) == 0:
			return nil, exit.CannotRunf("%s%v%s", f.prefix(rank), report.Err, f.lastOutput(report, rank))
		case trouble != nil && trouble.Step != ledgerStep:
			verdict.Failures = append(verdict.Failures, trouble.failure(rank))
		}
		verdict.Failures = append(verdict.Failures, f.seenFromOutside(report, rank)...)
	}
	if len(verdict.Failures) == 0 {
		verdict.Failures = echoes
	}
	if err := outcome.Err(); err != nil && len(verdict.Failures) == 0 {
		verdict.Failures = []result.Failure{{Rank: result.NoRank, What: err.Error()}}
	}
	if len(verdict.Failures) == 0 && verdict.Ledger != nil && !verdict.Ledger.SawDevice() {
		return nil, exit.CannotRunf("the ledger saw no device in use, so it cannot vouch for this provider; --no-audit runs without it")
	}
	for _, spec := range outcome.Unfired() {
		verdict.Failures = append(verdict.Failures, result.Failure{Rank: result.NoRank, What: "the fault " + spec + " never fired"})
	}
	verdict.Conclude()
	return verdict, f.complain(verdict.Failures, outcome)
}

// ranksByBlame puts the rank that failed first at the front.
func ranksByBlame(outcome *launch.Outcome[ending]) []int {
	ranks := []int{0, 1}[:len(outcome.Ranks)]
	if outcome.Failure != nil && outcome.Failure.Rank == 1 {
		slices.Reverse(ranks)
	}
	return ranks
}

func (t *trouble) failure(rank int) result.Failure {
	return result.Failure{Kind: result.Fail, Rank: rank, Step: t.Step, What: t.What}
}

// seenFromOutside is what a rank could not report itself: a hang, its death, the ledger's findings.
func (f *follower) seenFromOutside(report launch.Report, rank int) []result.Failure {
	var failures []result.Failure
	death := result.Failure{Kind: result.Crash, Rank: rank, Step: f.steps[rank], What: "the process died", Actual: report.Ending()}
	died := report.Crashed()
	for _, finding := range balance.Of(report.Records).Findings {
		_, places, _ := strings.Cut(finding.Text, "\n")
		switch {
		case finding.Kind == balance.Crash:
			died = true
		case finding.Kind != balance.LeftOpen || report.Finished:
			failures = append(failures, result.Failure{Rank: rank, Step: ledgerStep, What: finding.Signature, Backtrace: places})
		}
	}
	for _, record := range report.Records {
		if crash := record.Crash; crash != nil {
			death.Actual, death.Backtrace = crash.Signal+" "+crash.Site(), crash.String()
		}
	}
	switch {
	case report.Fate == worker.Hung:
		what := fmt.Sprintf("a call into the provider has not returned after %v", f.Params.Timeout+contact.StuckMargin)
		return append(failures, result.Failure{Kind: result.Hang, Rank: rank, Step: f.steps[rank], What: what, Backtrace: report.Stacks})
	case died:
		return append(failures, death)
	}
	return failures
}

// complain words the failures for the user. It is nil if there are none.
func (f *follower) complain(failures []result.Failure, outcome *launch.Outcome[ending]) error {
	if len(failures) == 0 {
		return nil
	}
	var lines []string
	for _, failure := range failures {
		parts := slices.DeleteFunc([]string{failure.Step, failure.What, failure.Actual}, func(part string) bool { return part == "" })
		lines = append(lines, f.prefix(failure.Rank)+strings.Join(parts, ": "))
		if failure.Kind == result.Hang { // The ledger's report has the other backtraces.
			lines = append(lines, strings.TrimRight(failure.Backtrace, "\n"))
		}
	}
	text := strings.Join(lines, "\n")
	for rank, report := range outcome.Ranks {
		text += f.lastOutput(report, rank)
	}
	return exit.Failf("%s", text)
}

// prefix names the side where there are two.
func (f *follower) prefix(rank int) string {
	if f.Params.Meeting != nil || rank == result.NoRank {
		return ""
	}
	return f.role(rank).String() + ": "
}

// lastOutput is the end of what the provider printed, unless the user has seen it.
func (f *follower) lastOutput(report launch.Report, rank int) string {
	output := report.Output
	if at := goTraceback.FindStringIndex(output); at != nil {
		output = output[:at[1]]
	}
	output = strings.TrimSpace(output)
	if output == "" || f.Params.Verbose {
		return ""
	}
	lines := strings.Split(output, "\n")
	lines = lines[max(len(lines)-outputLines, 0):]
	return fmt.Sprintf("\nthe %v's output, from process %d on %s:\n  %s",
		f.role(rank), report.PID, cmp.Or(report.Host, "its host"), strings.Join(lines, "\n  "))
}
