package pair

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// queryTimeout is how long the open-query extension may take.
const queryTimeout = time.Minute

// Request is one run of the command.
type Request struct {
	Params Params
	// Launch says where the workers run.
	Launch launch.Spec
	// Hosts names the host of each target. If there are more than two, they are tested in pairs.
	Hosts []string
	Judge judge.Judge
	Files *report.Files
}

// Result is a case's result, with what only these tests have.
type Result struct {
	result.Case
	// Hosts are the server's and the client's, in a run on more than two.
	Hosts   string   `json:"hosts,omitempty"`
	Options Test     `json:"options,omitzero"`
	Sides   []Record `json:"sides,omitempty"`
	// Ledger covers the sides that ran here. It is nil under --no-audit.
	Ledger *balance.Report `json:"ledger,omitempty"`
}

// Run runs one side, or both if there is no Meeting. It prints the verdict and writes the reports,
// which say why if there is none, and returns an error with the exit status unless the test passed.
func (r Request) Run(ctx context.Context) error {
	run := result.Start[Result]("pair", version.String())
	if run.Strict = r.Judge.Strict; r.Params.Meeting != nil {
		run.Command = "side"
	}
	play := r.once
	if len(r.Hosts) > 2 {
		play = r.inPairs
	}
	err := play(ctx, run)
	var cases []result.Case
	for _, each := range run.Results {
		each.Case.Case = strings.TrimSpace(each.Case.Case + " " + each.Hosts)
		cases = append(cases, each.Case)
	}
	return errors.Join(err, r.Files.Write(report.Views{
		Run:   run,
		JUnit: func(w io.Writer) error { return report.WriteJUnit(w, result.WithResults(run, cases)) },
	}))
}

func (r Request) once(ctx context.Context, run *result.Run[Result]) error {
	verdict, err := r.launch(ctx, r.Files.Terminal(), &run.Environment)
	if verdict == nil {
		run.Finish(err)
		return err
	}
	run.Finish(nil)
	run.Results = verdict.withSkips()
	return errors.Join(err, r.print(verdict))
}

// launch returns the verdict, if there is one, and an error unless it lets the run pass.
func (r Request) launch(ctx context.Context, out io.Writer, env *result.Environment) (verdict *Result, err error) {
	if r.Params.Meeting != nil { // The peer would not come again.
		return r.attempt(ctx, out, env)
	}
	err = judge.Again("the test", func() error {
		verdict, err = r.attempt(ctx, out, env)
		return err
	})
	return verdict, err
}

func (r Request) attempt(ctx context.Context, out io.Writer, env *result.Environment) (*Result, error) {
	spec, verdict, started := r.Launch, &Result{Options: r.Params.Test}, time.Now()
	r.Params.Offers = r.Judge.Offers(spec.Targets)
	spec.Connections = 2 * r.Params.Test.Endpoints // Each side resolves each endpoint.
	r.Params.Follow(&spec, out, env, func(note worker.Note) {
		if said, _ := worker.EventOf[announcement](note); said.Test != nil {
			verdict.Options = *said.Test
		}
	})
	if spec.Verbose {
		spec.Output = report.Plain{Writer: os.Stderr}
	}
	outcome, err := launch.Run(ctx, job, spec, r.Params)
	if err != nil {
		return nil, err
	}
	failures, err := judge.Failures(outcome.Facts, judge.Rules{})
	complaint := judge.Complaint(outcome.Facts, failures, err, r.Params.Names()...)
	if errors.Is(err, judge.ErrNoDevice) {
		return nil, fmt.Errorf("%w; --no-audit runs without it", err)
	} else if err != nil {
		return nil, complaint
	}
	verdict.Case = result.Case{
		Provider: spec.Targets[0].Name, Case: verdict.Options.caseName(), Failures: failures,
		Seconds: time.Since(started).Seconds(),
		Ranks:   judge.Logs(outcome.Facts, true), Faults: outcome.Faults, Trace: cmtrace.Results(outcome.Trace),
	}
	if verdict.Sides = outcome.Results; spec.Audit {
		verdict.Ledger = new(balance.Of(outcome.Records()))
	}
	for rank := range verdict.Sides {
		role := r.Params.Role(rank).String()
		verdict.Sides[rank].Role, verdict.Ranks[rank].Role = role, role
	}
	if r.Judge.Conclude(spec.Targets[0].Provider, &verdict.Case); r.Judge.Status(verdict.Case) == nil {
		return verdict, nil
	}
	return verdict, complaint
}

// withSkips follows a result with one for each test that was skipped.
func (r *Result) withSkips() []Result {
	results := []Result{*r}
	for _, test := range r.Sides[0].Tests {
		if test.Skipped != "" {
			name := r.Area() + "/" + strings.ReplaceAll(strings.ToLower(test.Test), "_", "-")
			skipped := result.Case{Provider: r.Provider, Case: name, Verdict: result.Skip, Reason: test.Skipped}
			results = append(results, Result{Case: skipped})
		}
	}
	return results
}

// print shows the trace, the faults, the ledger's table and the result line.
func (r Request) print(verdict *Result) error {
	out := report.Plain{Writer: r.Files.Terminal()}
	if r.Launch.Fabric.Trace {
		if err := cmtrace.WriteLadder(out, verdict.Trace); err != nil {
			return err
		}
	}
	for _, fault := range verdict.Faults {
		fmt.Fprintf(out, "fault %s: fired %s\n", report.Line(fault.Spec), report.Plural(fault.Fired, "time"))
	}
	word, table := "PASSED", balance.Report.WriteTable
	switch {
	case verdict.Verdict.Fails(r.Judge.Strict):
		word, table = "FAILED", balance.Report.WriteText
	case verdict.Verdict == result.Known:
		word = "KNOWN: " + report.Line(verdict.Reason)
	}
	if verdict.Ledger != nil {
		if err := table(*verdict.Ledger, out); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(out, "IB extension test - %s test %s\n", verdict.Options.title(), word)
	return err
}

// Query prints a provider's attributes, by way of the open-query extension.
func Query(ctx context.Context, spec launch.Spec, out io.Writer) error {
	spec.Ranks, spec.Timeout = 1, queryTimeout
	outcome, err := launch.Run(ctx, queryJob, spec, struct{}{})
	if err != nil {
		return err
	}
	for _, line := range outcome.Results[0] {
		fmt.Fprintln(out, report.Line(line))
	}
	return judge.Err(outcome.Facts, judge.Rules{})
}
