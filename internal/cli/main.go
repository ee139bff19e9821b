// Package cli is the command line: it reads the flags, hands them to a package below internal/command,
// and turns the outcome into an exit status. Each command has a file of its own.
package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/base/exit"
	_ "github.com/daplharness/dtestx/internal/cases" // The built-in suite.
	"github.com/daplharness/dtestx/internal/command/check"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result/report"
)

// cannotTell makes git bisect run skip a commit. It would take exit status 2 for "bad".
const cannotTell = 125

// Main is the whole program, and does not return.
func Main() {
	remote.Edition = check.Edition
	worker.MainIfWorker()
	remote.MainIfAgent()
	logrus.SetFormatter(logLine{})
	ctx, app := exit.OnSignal(), newApp()
	line, err := parse(app, os.Args[1:])
	ending := claimReports(line)
	if app.Metadata[typedKey], app.Metadata[endingKey] = line.Line, ending; err == nil {
		err = app.RunContext(ctx, line.arguments())
	}
	err = ending.end(err)
	if bisect, _ := strconv.ParseBool(line.Value("bisect")); bisect && exit.Status(err) == exit.CannotRun {
		os.Exit(cannotTell)
	}
	os.Exit(exit.Status(err))
}

func printError(err error) {
	if message := exit.Message(err); message != "" {
		fmt.Fprintln(os.Stderr, programName()+":", report.Text(message))
	}
}

// logLine formats the command's own log as "dtestx: warning: text key=value".
type logLine struct{}

func (logLine) Format(entry *logrus.Entry) ([]byte, error) {
	line := fmt.Sprintf("%s: %s: %s", programName(), entry.Level, entry.Message)
	for _, key := range slices.Sorted(maps.Keys(entry.Data)) {
		line += fmt.Sprintf(" %s=%v", key, entry.Data[key])
	}
	return []byte(report.Text(line) + "\n"), nil
}
