package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// View is how a search or a replay is shown.
type View struct {
	Files   *report.Files
	Verbose bool
	// Command returns the command line that plays the replay at a path.
	Command func(path string) string
}

// Report runs the search, shows it, writes the report, and returns the verdict.
func (s Search) Report(ctx context.Context, v View) error {
	run := result.Start[*Tally]("explore", version.String())
	run.Seed, run.Strict, run.Environment.Providers = s.Seed, s.Strict, s.Subject.Info
	v.printf("%s\nExploring for %v with --seed %d\n", report.ProviderLine(s.Subject.Info[0]), s.For, s.Seed)
	tally, stopped := s.Run(ctx)
	run.Results = append(run.Results, tally)
	run.Finish(stopped)
	v.tally(tally, stopped != nil)
	err := errors.Join(stopped, v.Files.Write(report.Views{Run: run}))
	return cmp.Or(err, exit.FailedIf(len(tally.Failing()) > 0))
}

// Replay fails if the stored failure shows again, known or not, or if any other does that is not known.
func (s Stage) Replay(ctx context.Context, replay Replay, runs, jobs int, v View) error {
	v.printf("%s\n", report.ProviderLine(s.Subject.Info[0]))
	v.indented(report.Text(replay.Scenario.String()))
	run := result.Start[result.Case]("replay", version.String())
	run.Strict, run.Environment.Providers = s.Strict, s.Subject.Info
	r, stopped := s.Repeat(ctx, replay.Signature, replay.Scenario, runs, jobs)
	if run.Results = r.Outcomes; len(r.Outcomes) == 0 {
		return stopped
	}
	if run.Finish(stopped); r.Failed != nil {
		v.printf("%s\n", report.Detail(*r.Failed, v.Verbose))
	}
	v.overridden(r.Outcomes[0].Overridden)
	v.printf("Reproduced in %d of %s: %s\n", r.Reproduced, report.Plural(len(r.Outcomes), "run"), report.Line(r.Signature))
	return cmp.Or(errors.Join(stopped, v.Files.Write(report.ViewsOf(run))), exit.FailedIf(r.Failed != nil))
}

func (v View) printf(format string, args ...any) { fmt.Fprintf(v.Files.Terminal(), format, args...) }

// tally shows the end of a search. stopped says that it ended early.
func (v View) tally(tally *Tally, stopped bool) {
	counts := map[string]int{}
	for _, group := range tally.Groups {
		if !group.Fails {
			counts[group.Finding] += group.Count
		}
	}
	for _, finding := range slices.Sorted(maps.Keys(counts)) {
		v.printf("KNOWN %s, %s\n", finding, report.Plural(counts[finding], "time"))
	}
	v.overridden(tally.Overridden)
	failing := tally.Failing()
	for _, group := range failing {
		v.group(group)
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
	v.printf("%s: %s, %s; %s; %s\n", verdict, report.Plural(tally.Scenarios, "scenario"),
		report.Plural(tally.Sessions, "session"), faults, report.Plural(len(failing), "failing signature"))
}

func (v View) overridden(settings map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		v.printf("overridden: %s\n", report.Line(name+"="+settings[name]))
	}
}

func (v View) group(group *Group) {
	again := "not played again"
	if group.Runs > 0 {
		again = fmt.Sprintf("this failed in %d of %s", group.Reproduced, report.Plural(group.Runs, "run"))
	}
	v.printf("\nFAIL  %s\n      seen in %s; %s:\n",
		report.Line(group.sized()), report.Plural(group.Count, "scenario"), again)
	v.indented(report.Text(group.Scenario.String()))
	v.printf("      %s\n", v.Command(group.Replay))
	if v.Verbose {
		v.indented(report.Detail(group.Outcome, false))
	}
}

func (v View) indented(text string) {
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		v.printf("        %s\n", line)
	}
}
