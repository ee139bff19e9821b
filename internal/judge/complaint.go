package judge

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
)

// outputLines is how much of the end of a worker's output a complaint shows.
const outputLines = 10

// Err is the verdict on a job that no known finding bears on, as an error with its exit status, or
// nil if it passed. names has a name for each rank, or is empty if there is no need to tell them apart.
func Err(job launch.Facts, rules Rules, names ...string) error {
	failures, err := Failures(job, rules)
	for i, f := range failures { // No report of the ledger follows.
		if f.Kind == result.Crash && f.Backtrace != "" {
			failures[i].Actual += "\n" + strings.TrimRight(f.Backtrace, "\n")
		}
	}
	return Complaint(job, failures, err, names...)
}

// Complaint words what Failures returned for a reader, with the end of what each worker printed.
func Complaint(job launch.Facts, failures []result.Failure, noVerdict error, names ...string) error {
	named := func(rank int, text string) string {
		if rank == result.NoRank || rank >= len(names) {
			return text
		}
		return names[rank] + ": " + text
	}
	var lines []string
	status := exit.Failed
	if errors.Is(noVerdict, ErrSuspended) { // What the workers printed of it would mislead.
		return noVerdict
	} else if cannot, ok := errors.AsType[*CannotRun](noVerdict); ok {
		status, lines = exit.CannotRun, []string{named(cannot.Rank, cannot.Error())}
	} else if len(failures) == 0 {
		return noVerdict
	}
	for _, f := range failures {
		parts := slices.DeleteFunc([]string{f.Step, f.What, f.Actual}, func(part string) bool { return part == "" })
		lines = append(lines, named(f.Rank, strings.Join(parts, ": ")))
		if f.Kind == result.Hang { // The ledger's report has the other backtraces.
			lines = append(lines, "a call into the provider has not returned:", strings.TrimRight(f.Backtrace, "\n"))
		}
	}
	for rank, report := range job.Ranks {
		if last := lastWords(report.Output); last != "" {
			lines = append(lines, named(rank, fmt.Sprintf("process %d on %s printed:\n  %s", report.PID, report.Host, last)))
		}
	}
	return &exit.Error{Status: status, Cause: errors.New(strings.Join(lines, "\n"))}
}

// beforeDump is a worker's output up to where that of a dying Go runtime begins.
func beforeDump(output string) string {
	if at := regexp.MustCompile(`(?m)^(SIG[A-Z]+|fatal error|panic): .*\n?`).FindStringIndex(output); at != nil {
		return output[:at[1]]
	}
	return output
}

// lastWords is the end of what a worker itself printed.
func lastWords(output string) string {
	lines := strings.Split(strings.TrimSpace(beforeDump(output)), "\n")
	return strings.Join(lines[max(len(lines)-outputLines, 0):], "\n  ")
}
