package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"text/tabwriter"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/known"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/suite"
)

// Output says where the results of a run go.
type Output struct {
	Files   *report.Files
	Verbose bool
	// Server, if set, is the other side, which gets the results too.
	Server *remote.Host
}

// Report runs the plan, shows its progress, writes the reports, and returns the verdict.
func (p *Plan) Report(ctx context.Context, out Output) error {
	// The heap is small, and each case turns much of it over.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	run := result.Start[result.Case]("check", version.String())
	run.Seed, run.Strict = p.Settings.Seed, p.Strict
	for _, subject := range p.Subjects {
		run.Environment.Providers = append(run.Environment.Providers, subject.Info...)
	}
	terminal := report.NewTerminal(out.Files.Terminal(), out.Verbose)
	total := p.Total()
	if p.Hunt != nil || p.Conditions.Wrap.Wrapper != nil {
		total = 0 // A hunt ends when it can, and a wrapper needs the screen.
	}
	terminal.Begin(run, total, os.Stderr)
	var err error
	run.Results, err = p.Run(ctx, terminal.Add)
	if err == nil && p.Status(run.Results...) == nil {
		err = requireCrossing(run.Results)
	}
	run.Finish(err)
	fixed := p.withdrawals(run)
	terminal.Advice = advice(fixed)
	terminal.End(run)
	if errors.Is(err, ErrFailFast) {
		err = nil
	}
	views := report.ViewsOf(run)
	views.Draft = func(w io.Writer) error { return p.Known.WriteDraft(w, run, fixed...) }
	err = errors.Join(err, out.Files.Write(views))
	if p.Conditions.Trace {
		err = errors.Join(err, writeTraces(out.Files.Terminal(), run.Results))
	}
	status := cmp.Or(out.Share(run, err), p.Status(run.Results...))
	if p.Hunt != nil {
		return p.concludeHunt(report.Plain{Writer: out.Files.Terminal()}, run.Results, status)
	}
	return status
}

// advice offers the lines that withdraw findings.
func advice(fixed []known.Withdrawal) (text string) {
	if len(fixed) > 0 {
		text = fmt.Sprintf("# Fixed. Keep these lines in a file for --known, so that the bugs fail the run if they return.\n"+
			"version = %d\n", known.Version)
	}
	for _, withdrawal := range fixed {
		text += "\n" + withdrawal.String()
	}
	return text
}

// Share tells the server, if there is one, how the run ended. It returns err, or why it could not.
func (o Output) Share(run *result.Run[result.Case], err error) error {
	if o.Server == nil {
		return err
	}
	return cmp.Or(err, o.Server.Conclude(remote.Verdict{Run: run, Error: exit.Message(err)}))
}

// List prints the cases and their rules.
func List(out io.Writer, cases []suite.Case) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, c := range cases {
		fmt.Fprintf(table, "%s\t%s [%s]\n", c.Name, c.Rule, c.Basis)
	}
	return table.Flush()
}

// writeTraces prints the ladder of each case that has one.
func writeTraces(out io.Writer, results []result.Case) error {
	traced := false
	for _, c := range results {
		if len(c.Trace) == 0 {
			continue
		}
		traced = true
		fmt.Fprintf(out, "\n%s on %s: %s\n", c.Case, report.Line(c.Provider), c.Verdict)
		if err := cmtrace.WriteLadder(out, c.Trace); err != nil {
			return err
		}
	}
	if !traced {
		return cmtrace.WriteLadder(out, nil)
	}
	return nil
}
