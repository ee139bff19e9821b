package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/known"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/session/rendezvous"
)

// reportFlags returns the flags of those formats.
func reportFlags(formats ...report.Format) (flags []cli.Flag) {
	what := map[report.Format]string{
		report.JSON: "the results as JSON", report.JUnit: "JUnit XML", report.HTML: "a self-contained HTML page",
		report.Draft: "a draft of known findings for the new failures",
	}
	for _, format := range formats {
		flags = append(flags, file(string(format), "write "+what[format]+" to `FILE` (- for stdout)"))
	}
	return flags
}

// reports returns the files of reportFlags, and notes a mistake if one cannot be had.
func (c *call) reports() *report.Files {
	c.check(c.ending.refused)
	return c.ending.files
}

// ending makes every report that was asked for tell of this run, however it ends.
type ending struct {
	files *report.Files
	// refused says why a report cannot be written.
	refused error
	// outcome is set by the first end.
	outcome *error
}

// claimReports takes over the reports that a line names, even one that has mistakes.
func claimReports(line commandLine) *ending {
	command := cmp.Or(strings.Join(line.command, ""), "side")
	e := &ending{files: &report.Files{}}
	// The ranks of a mesh share their flags, and often their folder. Only the first reports.
	place, _ := rendezvous.Detect(os.Getenv)
	if line.Last("help", "version") != "" || command == "mesh" && place != nil && place.Rank != 0 {
		return e
	}
	e.files.Empty = func(cause error) report.Views {
		run := result.Start[result.Case](command, version.String())
		run.Finish(cause)
		views := report.ViewsOf(run)
		views.Draft = func(w io.Writer) error { return new(known.Set).WriteDraft(w, run) }
		return views
	}
	for _, format := range report.Formats {
		path := cmp.Or(line.lenient.Value(string(format)), line.perftestReport(format))
		if path == "" {
			continue
		}
		err := line.spare(command, path)
		if err == nil {
			err = e.files.Claim(format, path)
		}
		e.refused = cmp.Or(e.refused, err)
	}
	return e
}

// inputFlags name files that a command reads.
var inputFlags = []string{
	"known", "replay", "provider-lib", "dat-lib", "peer-provider-lib", "peer-dat-lib", "remote-binary",
}

// spare refuses a report at a path that holds something else of the user's.
func (l commandLine) spare(command, path string) error {
	self, _ := os.Executable()
	inputs, operands := []string{self, os.Getenv(datconf.OverrideVariable)}, l.lenient.Operands
	if command != "bench" { // Its operand names a test.
		inputs = append(inputs, operands...)
	}
	for _, option := range l.lenient.Options {
		if slices.Contains(inputFlags, option.Name) {
			inputs = append(inputs, option.Value)
		}
	}
	if hostFile, named := strings.CutPrefix(l.lenient.Value("hosts"), "@"); named {
		inputs = append(inputs, hostFile)
	}
	// In "diff --json OLD NEW", the flag has swallowed an operand.
	short := command == "diff" && len(operands) < 2 || command == "audit" && len(operands) == 0 && l.Last("merge") == ""
	switch {
	case slices.ContainsFunc(inputs, func(input string) bool { return sameFile(path, input) }):
		return exit.CannotRunf("the report would replace %s, which is an input: give it another file", report.Line(path))
	case known.IsUsersFile(path):
		return exit.CannotRunf("the report would replace the findings in %s: give it another file", report.Line(path))
	case short && holdsOtherThan(command, path):
		return exit.CannotRunf("the report would replace %s, which may be an input", report.Line(path))
	}
	return nil
}

// sameFile reports whether two paths lead to one regular file, or would if it were there.
func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return a != "-" && filepath.Clean(a) == filepath.Clean(b)
	}
	second, err := os.Stat(b)
	return err == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

// holdsOtherThan reports whether path is a regular file, but not the results of that command.
func holdsOtherThan(command, path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	held, err := result.Open(path)
	return err != nil || held.Command != command
}

// end closes the reports, prints the error, and returns the outcome of the command. Only the first call counts.
func (e *ending) end(err error) error {
	if e.outcome != nil {
		return *e.outcome
	}
	// A failed test stays one if the reader has merely stopped reading.
	if lost := report.Stdout.Err(); err == nil || !errors.Is(lost, syscall.EPIPE) {
		err = withLoss(err, lost)
	}
	// An error with no message stands for a verdict that the results hold.
	conclusive := exit.Status(err) == exit.Failed || exit.Message(err) == ""
	err = exit.QuietIfUnread(withLoss(err, e.files.Close(err, conclusive)))
	printError(err)
	e.outcome = &err
	return err
}

// withLoss turns any outcome but a signal into "could not run" if output was lost.
func withLoss(err, lost error) error {
	if lost == nil || exit.Status(err) > exit.CannotRun && exit.Message(err) != "" {
		return err
	}
	switch told := exit.Message(err); {
	case told == "":
		err = lost
	case !strings.Contains(told, lost.Error()):
		err = errors.Join(err, lost)
	}
	return &exit.Error{Status: exit.CannotRun, Cause: err}
}
