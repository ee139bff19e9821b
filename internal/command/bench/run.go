package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/ucm"
)

// Request is one run of the command.
type Request struct {
	Params Params
	// Launch says where the workers run. Nothing here loads the ledger, which would be timed too.
	Launch launch.Spec
	// Hosts names the host of each target. If there are more than two, they are measured in pairs.
	Hosts []string
	Gates Gates
	// Gbits shows bandwidth in Gb/s.
	Gbits bool
	Files *report.Files
}

// follower is the launcher's view of a run.
type follower struct {
	Request
	out io.Writer
	run *result.Run[Result]
	// plan and table are set by the first opening.
	plan  measure.Plan
	table table
}

// Run runs one side, or both if there is no Meeting. It prints each size as it is measured, and
// writes the reports even of a run that stopped.
func (r Request) Run(ctx context.Context) error {
	f := &follower{Request: r, out: r.Files.Terminal(), run: result.Start[Result]("bench", version.String())}
	play := f.launch
	if len(r.Hosts) > 2 {
		play = f.inPairs
	}
	err := play(ctx)
	f.run.Finish(err)
	f.printEnd()
	if err == nil {
		err = f.Gates.check(f.run.Results, f.Gbits)
	}
	failed := err != nil
	return errors.Join(err, f.Files.Write(report.Views{
		Run:  f.run,
		HTML: func(w io.Writer) error { return writeRunPage(w, f.run, f.Gbits, failed) },
	}))
}

// launch gives each of a pair's samples new processes. Samples that shared them would share their
// luck with memory and cores, and so look more certain to diff than they are.
func (f *follower) launch(ctx context.Context) error {
	spec, params, launches := f.Launch, f.Params, 1
	params.Follow(&spec, f.out, &f.run.Environment, f.onNote)
	if params.Meeting == nil {
		launches, params.Plan.Count = params.Plan.Count, 1
	}
	defer func() {
		for i := range f.run.Results {
			f.run.Results[i].summarise()
		}
	}()
	for range launches {
		outcome, err := launch.Run(ctx, job, spec, params)
		if err == nil {
			err = judge.Err(outcome.Facts, judge.Rules{}, params.Names()...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) onNote(note worker.Note) {
	switch e, _ := worker.EventOf[event](note); {
	case e.Port != 0 && f.Params.Role(0) == ucm.Server:
		fmt.Fprintln(os.Stderr, "waiting for a client on TCP port", e.Port)
	case e.Opening != nil && f.table == nil:
		f.printOpening(*e.Opening)
	case e.Row != nil && f.table != nil:
		f.addRow(*e.Row)
	}
}

func (f *follower) printOpening(o opening) {
	f.plan, f.table = o.Plan, tableOf(o.Plan.Test, f.Gbits)
	if f.Params.Meeting == nil {
		f.plan.Count = f.Params.Plan.Count
	}
	facts := append(describe(f.plan), [2]string{"Server", o.Cards[ucm.Server].Place},
		[2]string{"Client", o.Cards[ucm.Client].Place})
	if f.Launch.Targets[0].Software {
		facts = append(facts, [2]string{"Note", softwareNote})
	}
	fmt.Fprintln(f.out, f.table.rule())
	for _, fact := range facts {
		fmt.Fprintf(f.out, " %-7s: %s\n", fact[0], report.Line(fact[1]))
	}
	fmt.Fprintf(f.out, "%s\n%s\n", f.table.rule(), f.table.line(f.table.titles()))
}

const softwareNote = "these are figures of the software fabric, and say nothing of any hardware"

func (f *follower) addRow(r row) {
	figures := figuresOf(f.plan, r.Size, r.Samples)
	fmt.Fprintln(f.out, f.table.line(f.table.cells(r.Size, &figures)))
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
	fmt.Fprintln(f.out, f.table.rule())
	if f.plan.Count > 1 && !f.run.Partial {
		fmt.Fprintf(f.out, " Medians of %d samples\n", f.plan.Count)
		for _, r := range f.run.Results {
			fmt.Fprintln(f.out, f.table.line(f.table.cells(r.Bytes, &r.Figures)))
		}
		fmt.Fprintln(f.out, f.table.rule())
	}
}
