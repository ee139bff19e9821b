package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/base/exit"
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
	// Only, if set, prints that one figure of each row in place of the table.
	Only  Output
	Files *report.Files
}

// follower is the launcher's view of a run.
type follower struct {
	Request
	// out gets the table, and bare what Only asks for.
	out, bare io.Writer
	run       *result.Run[Result]
	// plan and table are set by the first opening.
	plan  measure.Plan
	table table
	// measuring is true once there are figures that an interruption would lose.
	measuring atomic.Bool
	// suspended is true if a suspension may have spoilt a figure. The followers of many hosts share it.
	suspended *atomic.Bool
}

// windDown is how long interrupted sides have to end their round and report it.
const windDown = 5 * time.Second

// Run runs one side, or both if there is no Meeting. It prints each size as it is measured, and
// writes the reports even of a run that stopped.
func (r Request) Run(ctx context.Context) error {
	f := &follower{Request: r, out: r.Files.Terminal(), run: result.Start[Result]("bench", version.String())}
	if f.suspended = new(atomic.Bool); r.Only != "" {
		f.out, f.bare = io.Discard, f.out
	}
	play := f.launch
	if len(r.Hosts) > 2 {
		play = f.inPairs
	}
	err := play(ctx)
	f.run.Finish(err)
	f.printEnd()
	if err == nil {
		if err = f.Gates.check(f.run.Results, f.Gbits); exit.Status(err) == exit.Failed && f.suspended.Load() {
			err = exit.CannotRunf("%v\n%w", err, judge.ErrSuspended)
		}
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
	lasting, cut := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cut(nil)
	defer context.AfterFunc(ctx, func() {
		if f.measuring.Load() {
			time.Sleep(windDown)
		}
		cut(context.Cause(ctx))
	})()
	spec.Stop = ctx.Done()
	sample := func() error {
		before := slices.Clone(f.run.Results)
		outcome, err := launch.Run(lasting, job, spec, params)
		if ctx.Err() != nil || err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if err = judge.Err(outcome.Facts, judge.Rules{}, params.Names()...); errors.Is(err, judge.ErrSuspended) {
			f.run.Results = before
		} else if err == nil && outcome.Suspended() && !f.suspended.Swap(true) {
			logrus.Warn("the run was suspended, so its figures may be too slow")
		}
		return err
	}
	if params.Meeting != nil { // The peer would not come again.
		return sample()
	}
	for range launches {
		if err := judge.Again("a sample", sample); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) onNote(note worker.Note) {
	switch e, _ := worker.EventOf[event](note); {
	case e.Port != 0 && f.Params.Role(0) == ucm.Server:
		fmt.Fprintln(os.Stderr, "waiting for a client on TCP port", e.Port)
	case e.Device != nil && f.run.Environment.AddProvider(*e.Device):
		fmt.Fprintln(f.out, report.ProviderLine(*e.Device))
	case e.Opening != nil && f.table == nil:
		f.printOpening(*e.Opening)
	case e.Row != nil && f.table != nil:
		f.addRow(*e.Row)
	}
}

func (f *follower) printOpening(o opening) {
	f.plan, f.table = o.Plan, tableOf(o.Plan.Test, f.Gbits)
	if f.measuring.Store(true); o.Plan.Via == measure.ViaBoth {
		f.table = overheadTable(o.Plan.Test, f.Gbits)
	}
	if f.Params.Meeting == nil {
		f.plan.Count = f.Params.Plan.Count
	}
	facts := append(describe(f.plan), [2]string{"Server", o.Places[ucm.Server]},
		[2]string{"Client", o.Places[ucm.Client]})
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
	if len(r.Turns) > 0 {
		figures = figuresOfTurns(f.plan, r.Size, r.Turns)
	}
	fmt.Fprintln(f.out, f.table.line(f.table.cells(r.Size, &figures)))
	if f.bare != nil {
		fmt.Fprintln(f.bare, f.Only.of(&figures, f.Gbits))
	}
	i := slices.IndexFunc(f.run.Results, func(known Result) bool { return known.Bytes == r.Size })
	if i < 0 {
		i = len(f.run.Results)
		provider := f.Launch.Targets[0].Name
		if f.plan.Via == measure.ViaVerbs {
			provider = verbsName
		}
		f.run.Results = append(f.run.Results, Result{
			Provider: provider, Test: f.plan.Test, Bytes: r.Size, Settings: settingsOf(f.plan, r.Size),
		})
	}
	samples := append(f.run.Results[i].Samples, figures)
	f.run.Results[i].Samples = samples[max(len(samples)-measure.MaxCount, 0):] // An endless run keeps its latest.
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
