package explore

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

// Text is the view for a terminal.
type Text struct {
	Out     io.Writer
	Verbose bool
	// Command returns the command line that plays the replay at a path.
	Command func(path string) string
}

// Tally shows the end of a search. stopped says that it ended early.
func (t Text) Tally(tally *Tally, stopped bool) {
	counts := map[string]int{}
	for _, group := range tally.Groups {
		if !group.Fails {
			counts[group.Finding] += group.Count
		}
	}
	for _, finding := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(t.Out, "KNOWN %s, %s\n", finding, report.Plural(counts[finding], "time"))
	}
	failing := tally.Failing()
	for _, group := range failing {
		t.group(group)
	}
	verdict := "PASSED"
	if len(failing) > 0 {
		verdict = "\nFAILED"
	} else if stopped {
		verdict = "STOPPED"
	}
	faults := "no faults"
	if tally.Faults > 0 {
		faults = fmt.Sprintf("%d of %d faults fired", tally.Fired, tally.Faults)
	}
	fmt.Fprintf(t.Out, "%s: %s, %s; %s; %s\n", verdict, report.Plural(tally.Scenarios, "scenario"),
		report.Plural(tally.Sessions, "session"), faults, report.Plural(len(failing), "failing signature"))
}

func (t Text) group(group *Group) {
	again := "not played again"
	if group.Runs > 0 {
		again = fmt.Sprintf("this failed in %d of %s", group.Reproduced, report.Plural(group.Runs, "run"))
	}
	fmt.Fprintf(t.Out, "\nFAIL  %s\n      seen in %s; %s:\n", report.Line(group.Signature), report.Plural(group.Count, "scenario"), again)
	t.Scenario(group.Scenario)
	fmt.Fprintf(t.Out, "      %s\n", t.Command(group.Replay))
	if t.Verbose {
		t.indented(report.Detail(group.Outcome, false))
	}
}

// Scenario shows a scenario.
func (t Text) Scenario(s scenario.Scenario) { t.indented(report.Text(s.String())) }

// Repeats shows the end of a replay.
func (t Text) Repeats(r Repeats) {
	if r.Failed != nil {
		fmt.Fprintln(t.Out, report.Detail(*r.Failed, t.Verbose))
	}
	fmt.Fprintf(t.Out, "Reproduced in %d of %s: %s\n", r.Reproduced, report.Plural(len(r.Outcomes), "run"), report.Line(r.Signature))
}

func (t Text) indented(text string) {
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		fmt.Fprintln(t.Out, "        "+line)
	}
}
