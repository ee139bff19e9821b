// Command dtestx tests uDAPL providers, on RDMA hardware or on its own software fabric.
package main

import (
	"fmt"
	"os"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result/report"
)

func main() {
	worker.MainIfWorker()
	remote.MainIfAgent()
	logrus.SetFormatter(logLine{})
	ctx := exit.OnSignal()
	err := forBisect(os.Args, exit.QuietIfUnread(run(ctx, os.Args)))
	printError(err)
	os.Exit(exit.Status(err))
}

func printError(err error) {
	if message := exit.Message(err); message != "" {
		fmt.Fprintln(os.Stderr, programName()+":", report.Text(message))
	}
}
