package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/ucm"
)

// outputLines is how much of the end of a worker's output a failure shows.
const outputLines = 10

// Request is one run of the command.
type Request struct {
	Params Params
	// Launch says where the workers run. Nothing here loads the ledger, which would be timed too.
	Launch launch.Spec
	Gates  Gates
	// Gbits shows bandwidth in Gb/s.
	Gbits bool
	Out   io.Writer
	Files report.Files
}

// follower is the launcher's view of a run.
type follower struct {
	Request
	run *result.Run[Result]
	// plan and table are set by the first opening.
	plan  measure.Plan
	table table
}

// Run runs one side, or both if there is no Meeting. It prints each size as it is measured, and
// writes the reports even of a run that stopped.
func Run(ctx context.Context, request Request) error {
	f := &follower{Request: request, run: result.Start[Result]("bench", version.String())}
	f.run.Arguments = os.Args[1:]
	err := f.launch(ctx)
	f.run.Finish(err)
	for i := range f.run.Results {
		f.run.Results[i].summarise()
	}
	f.printEnd()
	if err == nil {
		err = f.Gates.check(f.run.Results, f.Gbits)
	}
	failed := err != nil
	return errors.Join(err, f.Files.WriteViews(report.Views{
		JSON: f.run.WriteJSON,
		HTML: func(w io.Writer) error { return writeRunPage(w, f.run, f.Gbits, failed) },
	}))
}

// launch gives each of a pair's samples new processes. Samples that shared them would share their
// luck with memory and cores, and so look more certain to diff than they are.
func (f *follower) launch(ctx context.Context) error {
	spec, params, launches := f.Launch, f.Params, 1
	spec.Ranks, spec.OnEvent = 1, f.onEvent
	if params.Meeting == nil {
		spec.Ranks, launches, params.Plan.Count = 2, params.Plan.Count, 1
	}
	for range launches {
		outcome, err := launch.Run(ctx, job, spec, params)
		if err != nil {
			return err
		}
		if err := outcome.Err(); err != nil {
			return fmt.Errorf("%w%s", err, lastWords(outcome.Ranks))
		}
	}
	return nil
}

// lastWords is what the providers printed, up to any Go traceback.
func lastWords(ranks []launch.Report) (text string) {
	for _, rank := range ranks {
		output, _, _ := strings.Cut(rank.Output, "\ngoroutine ")
		if lines := strings.Split(strings.TrimSpace(output), "\n"); lines[0] != "" {
			text += fmt.Sprintf("\nprocess %d on %s printed:\n  %s", rank.PID, rank.Host, strings.Join(lines[max(len(lines)-outputLines, 0):], "\n  "))
		}
	}
	return text
}

func (f *follower) onEvent(_ int, encoded json.RawMessage) {
	var e event
	switch err := json.Unmarshal(encoded, &e); {
	case err != nil:
		logrus.Warn("garbled event: ", err)
	case e.Notice != "":
		fmt.Fprintln(os.Stderr, report.Line(e.Notice))
	case e.Provider != nil:
		f.addProvider(*e.Provider)
	case e.Opening != nil && f.table == nil:
		f.printOpening(*e.Opening)
	case e.Row != nil && f.table != nil:
		f.addRow(*e.Row)
	}
}

func (f *follower) addProvider(info result.ProviderInfo) {
	if profile := f.Launch.Fabric.Profile; info.Software && profile != "" {
		info.Hardware = profile
	}
	line, known := report.ProviderLine(info), &f.run.Environment.Providers
	if !slices.ContainsFunc(*known, func(p result.ProviderInfo) bool { return report.ProviderLine(p) == line && p.Host == info.Host }) {
		*known = append(*known, info)
		fmt.Fprintln(f.Out, line)
	}
}

func (f *follower) printOpening(o opening) {
	f.plan, f.table = o.Plan, tableOf(o.Plan.Test, f.Gbits)
	if f.Params.Meeting == nil {
		f.plan.Count = f.Params.Plan.Count
	}
	facts := append(describe(f.plan), [2]string{"Server", o.Cards[ucm.Server].Place}, [2]string{"Client", o.Cards[ucm.Client].Place})
	if f.Launch.Targets[0].Software {
		facts = append(facts, [2]string{"Note", softwareNote})
	}
	fmt.Fprintln(f.Out, f.table.rule())
	for _, fact := range facts {
		fmt.Fprintf(f.Out, " %-7s: %s\n", fact[0], report.Line(fact[1]))
	}
	fmt.Fprintf(f.Out, "%s\n%s\n", f.table.rule(), f.table.line(f.table.titles()))
}

const softwareNote = "these are figures of the software fabric, and say nothing of any hardware"

func (f *follower) addRow(r row) {
	figures := figuresOf(f.plan, r.Size, r.Samples)
	fmt.Fprintln(f.Out, f.table.line(f.table.cells(r.Size, &figures)))
	i := slices.IndexFunc(f.run.Results, func(known Result) bool { return known.Bytes == r.Size })
	if i < 0 {
		i = len(f.run.Results)
		f.run.Results = append(f.run.Results, Result{
			Provider: f.Launch.Targets[0].Name, Test: f.plan.Test, Bytes: r.Size, Settings: settingsOf(f.plan, r.Size),
		})
	}
	f.run.Results[i].Samples = append(f.run.Results[i].Samples, figures)
}

func (f *follower) printEnd() {
	if f.table == nil {
		return
	}
	fmt.Fprintln(f.Out, f.table.rule())
	if f.plan.Count > 1 && !f.run.Partial {
		fmt.Fprintf(f.Out, " Medians of %d samples\n", f.plan.Count)
		for _, r := range f.run.Results {
			fmt.Fprintln(f.Out, f.table.line(f.table.cells(r.Bytes, &r.Figures)))
		}
		fmt.Fprintln(f.Out, f.table.rule())
	}
}

// Gates fail a run in which any size is too slow. Zero is no gate.
type Gates struct {
	// MinBandwidth is in the table's unit, and MaxLatency in microseconds.
	MinBandwidth, MaxLatency float64
}

// Fit refuses a gate on a figure that the test does not have.
func (g Gates) Fit(test measure.Test) error {
	switch bandwidth := test.Kind() == measure.Bandwidth; {
	case g.MinBandwidth > 0 && !bandwidth:
		return exit.CannotRunf("%s measures no bandwidth, so it takes no --min-bw", test)
	case g.MaxLatency > 0 && bandwidth:
		return exit.CannotRunf("%s measures no latency, so it takes no --max-lat", test)
	}
	return nil
}

func (g Gates) check(results []Result, gbits bool) error {
	var missed []string
	for _, r := range results {
		h := headlineOf(r.Test).inGbits(gbits)
		if got := h.of(&r.Figures); got < g.MinBandwidth {
			missed = append(missed, fmt.Sprintf("%s: %s %s is below --min-bw %g", r.subject(), number(got), h.unit, g.MinBandwidth))
		}
		if g.MaxLatency > 0 && r.Median > g.MaxLatency {
			missed = append(missed, fmt.Sprintf("%s: %s us is above --max-lat %g", r.subject(), number(r.Median), g.MaxLatency))
		}
	}
	if len(missed) > 0 {
		return exit.Failf("%s", strings.Join(missed, "\n"))
	}
	return nil
}
