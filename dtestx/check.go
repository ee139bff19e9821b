package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	_ "github.com/daplharness/dtestx/internal/cases"
	"github.com/daplharness/dtestx/internal/command/check"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/suite"
)

func init() { register(checkCommand) }

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:  "check",
		Usage: "run the regression suite",
		Description: `Each case runs in fresh processes, under the ledger. A verdict of fail, crash or hang is exit 1.

Examples:
   dtestx check                                        all three providers, on the software fabric
   dtestx check -P soft-ucm --provider-lib ./libdaploucm.so.2 --junit check.xml
   dtestx check -P ofa-v2-mlx4_0-1u --html check.html  on hardware
   dtestx check -P ofa-v2-mlx4_0-1u --hosts a,b        between two hosts, over ssh
   dtestx check --run '^ud/' --repeat 20               look for flaky cases
   dtestx check --list`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringSliceFlag{Name: "provider", Aliases: []string{"P"}, Usage: "test the provider `NAME`; may be repeated (default: every soft one)"},
			&cli.StringFlag{Name: "run", Usage: "run the cases whose names match `REGEX`"},
			&cli.StringFlag{Name: "skip", Usage: "leave out the cases whose names match `REGEX`"},
			&cli.BoolFlag{Name: "list", Usage: "list the cases and their rules, and run nothing"},
			&cli.BoolFlag{Name: "thorough", Usage: "add the long sweeps"},
			&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Value: defaultJobs(), DefaultText: "4 a core, at most 32", Usage: "run `N` cases at once"},
			&cli.IntFlag{Name: "repeat", Value: 1, Usage: "run each case `N` times, and name the flaky ones"},
			&cli.BoolFlag{Name: "fail-fast", Usage: "stop at the first failure"},
			&cli.StringFlag{Name: "write-known", TakesFile: true, Usage: "draft known findings for this run's failures in `FILE`"},
			&cli.BoolFlag{Name: "bisect", Usage: "exit as git bisect run expects: 125 when there is no verdict"},
			&cli.BoolFlag{Name: "v", Usage: "print every case, and leave the providers' logging on"},
			traceFlag(),
		}, judgingFlags(), libraryFlags(), reportFlags("json", "junit", "html"), fabricFlags(), hostFlags(), checkRoleFlags()),
		Action: runCheck,
	}
}

// defaultJobs is well above the number of cores, because many cases mostly wait on timers.
func defaultJobs() int { return min(4*runtime.NumCPU(), 32) }

func runCheck(c *cli.Context) error {
	if err := checkRole(c); err != nil {
		return err
	}
	files := reportFiles(c)
	if err := errors.Join(files.Check(c.String("write-known")), files.Spare(c.StringSlice("known")...)); err != nil {
		return err
	}
	if c.Bool("s") {
		return runCheckServer(c, files)
	}
	cases, err := check.Select(c.String("run"), c.String("skip"), c.Bool("thorough"))
	if err != nil {
		return err
	}
	if c.Bool("list") {
		if files != (report.Files{}) || c.IsSet("write-known") {
			return exit.CannotRunf("--list runs nothing, so it writes no report")
		}
		return listCases(os.Stdout, cases)
	}
	open := openSides
	if c.IsSet("h") {
		open = callCheckServer
	}
	where, err := open(c)
	if err != nil {
		return err
	}
	defer where.Close()

	run, err := runSuite(c, cases, where, files)
	if c.IsSet("h") {
		if unheard := where[1].Conclude(remote.Verdict{Run: run, Error: exit.Message(err)}); err == nil {
			err = unheard
		}
	}
	if err != nil {
		return err
	}
	return check.Verdict(run.Results, run.Strict)
}

// runSuite runs the cases and writes the reports. With an error, the run is nil or no verdict.
func runSuite(c *cli.Context, cases []suite.Case, where *sides, files report.Files) (*result.Run[result.Case], error) {
	plan, err := checkPlan(c, cases, where)
	if err != nil {
		return nil, err
	}
	run := result.Start[result.Case]("check", version.String())
	run.Arguments, run.Seed, run.Strict = os.Args[1:], plan.Settings.Seed, plan.Strict
	for _, subject := range plan.Subjects {
		run.Environment.Providers = append(run.Environment.Providers, subject.Info...)
	}
	terminal := report.NewTerminal(textOutput(files), c.Bool("v"))
	terminal.Begin(run, plan.Total(), os.Stderr)
	var stopped error
	run.Results, stopped = plan.Run(c.Context, terminal.Add)
	run.Finish(stopped)
	terminal.End(run)

	unwritten := files.Write(run)
	if plan.Conditions.Trace {
		unwritten = errors.Join(unwritten, writeTraces(textOutput(files), run.Results))
	}
	if draft := c.String("write-known"); draft != "" {
		unwritten = errors.Join(unwritten, report.WriteFile(draft, func(w io.Writer) error { return plan.Known.WriteDraft(w, run) }))
	}
	if errors.Is(stopped, check.ErrFailFast) {
		stopped = nil
	}
	return run, errors.Join(stopped, unwritten)
}

func listCases(out io.Writer, cases []suite.Case) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, c := range cases {
		fmt.Fprintf(table, "%s\t%s [%s]\n", c.Name, c.Rule, c.Basis)
	}
	return table.Flush()
}

// cannotTell makes git bisect run skip a commit. It would take exit status 2 for "bad".
const cannotTell = 125

// forBisect applies --bisect to the end of any run, even one whose flags were refused.
func forBisect(args []string, err error) error {
	asked := slices.Contains(args, "--bisect") || slices.Contains(args, "--bisect=true")
	if asked && args[1] == "check" && exit.Status(err) == exit.CannotRun {
		return &exit.Error{Status: cannotTell, Cause: err}
	}
	return err
}
