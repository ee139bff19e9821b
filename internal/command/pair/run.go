package pair

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/ucm"
)

// queryTimeout is how long the open-query extension may take.
const queryTimeout = time.Minute

// Request is one run of the command.
type Request struct {
	Params Params
	// Launch says where the workers run. Run sets the number of ranks and follows them.
	Launch launch.Spec
	// Out receives the result lines.
	Out   io.Writer
	Files report.Files
}

// follower is the launcher's view of a run.
type follower struct {
	Request
	run  *result.Run[result.Case]
	test Test
	// steps holds the step that each rank is at.
	steps []string
}

// Run runs one side, or both if there is no Meeting. It prints the verdict and writes the reports,
// and returns an error with the exit status unless the test passed.
func Run(ctx context.Context, request Request) error {
	spec, command := request.Launch, "side"
	spec.Ranks, spec.Verbose = 1, request.Params.Verbose
	if request.Params.Meeting == nil {
		spec.Ranks, command = 2, "pair"
	}
	f := &follower{Request: request, test: request.Params.Test, steps: make([]string, spec.Ranks)}
	f.run = result.Start[result.Case](command, version.String())
	f.run.Arguments = os.Args[1:]
	spec.OnEvent = f.onEvent
	if spec.Verbose {
		spec.Output = plainText{os.Stderr}
	}
	outcome, err := launch.Run(ctx, job, spec, request.Params)
	if err != nil {
		f.run.Finish(err)
		return errors.Join(err, f.write(nil))
	}
	verdict, err := f.judge(outcome)
	if exit.Status(err) == exit.CannotRun {
		f.run.Finish(err)
		return errors.Join(err, f.write(nil))
	}
	f.run.Finish(nil)
	verdict.Seconds = f.run.Seconds
	return errors.Join(err, f.conclude(verdict), f.write(verdict))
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
	return outcome.Err()
}

func (f *follower) role(rank int) ucm.Role {
	if f.Params.Meeting != nil {
		return f.Params.Meeting.Role
	}
	return ucm.Role(rank)
}

func (f *follower) onEvent(rank int, encoded json.RawMessage) {
	var e event
	if err := json.Unmarshal(encoded, &e); err != nil {
		e.Warning = "garbled event: " + err.Error()
	}
	log := logrus.WithFields(logrus.Fields{"pid": e.PID, "role": f.role(rank).String()})
	switch {
	case e.Step != "":
		f.steps[rank] = e.Step
		if f.Params.Verbose {
			log.Info("step: ", e.Step)
		}
	case e.Line != "" && f.Params.Meeting == nil:
		fmt.Fprintf(f.Out, "%v: %s\n", f.role(rank), report.Line(e.Line))
	case e.Line != "":
		fmt.Fprintln(f.Out, report.Line(e.Line))
	case e.Warning != "":
		log.Warn(report.Text(e.Warning))
	case e.Detail != "":
		log.Info(report.Line(e.Detail))
	case e.Provider != nil:
		f.addProvider(*e.Provider)
	case e.Test != nil:
		f.test = *e.Test
	}
}

func (f *follower) addProvider(info result.ProviderInfo) {
	providers := &f.run.Environment.Providers
	if slices.ContainsFunc(*providers, func(known result.ProviderInfo) bool {
		return known.Provider == info.Provider && known.Host == info.Host && known.Path == info.Path && known.DATLibrary == info.DATLibrary
	}) {
		return
	}
	*providers = append(*providers, info)
	fmt.Fprintln(f.Out, report.ProviderLine(info))
}

// conclude prints the trace, the faults, the ledger's table and the result line.
func (f *follower) conclude(verdict *Result) error {
	if f.Launch.Fabric.Trace {
		if err := cmtrace.WriteLadder(f.Out, verdict.Trace); err != nil {
			return err
		}
	}
	for _, fault := range verdict.Faults {
		fmt.Fprintf(f.Out, "fault %s: fired %s\n", report.Line(fault.Spec), report.Plural(fault.Fired, "time"))
	}
	word, table := "PASSED", balance.Report.WriteTable
	if verdict.Verdict != result.Pass {
		word, table = "FAILED", balance.Report.WriteText
	}
	if verdict.Ledger != nil {
		if err := table(*verdict.Ledger, plainText{f.Out}); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(f.Out, "IB extension test - %s test %s\n", f.test.title(), word)
	return err
}

// plainText keeps what providers print from steering the terminal.
type plainText struct{ io.Writer }

func (p plainText) Write(text []byte) (int, error) {
	_, err := io.WriteString(p.Writer, report.Text(string(text)))
	return len(text), err
}
