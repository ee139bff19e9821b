// Package audit runs other people's programs: on a software fabric for `sim`, and under the ledger
// for `audit`.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/daplbuild"
	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
)

// Program is a command line, and what to run it on.
type Program struct {
	Args []string
	// Sim puts it on a private software fabric, made with Fabric.
	Sim        bool
	Fabric     softib.Options
	CallFaults []fault.Call
	// Build, if set, takes the place of the installed libdat2 and providers.
	Build *daplbuild.Build
	// Verbose leaves the providers' logging on.
	Verbose bool
}

// run returns the program's exit status, and what its ledgers and the fabric saw. It runs under the
// ledger if there is a folder for the records.
func (p Program) run(records string) (status int, evidence Evidence, faults launch.Evidence, err error) {
	command := launch.Foreign{Args: p.Args, Build: p.Build, Verbose: p.Verbose}
	if records != "" {
		command.Ledger = &ledger.Options{Dir: records, Faults: p.CallFaults}
	}
	if p.Sim {
		if command.Fabric, err = softib.Create(p.Fabric); err != nil {
			return 0, evidence, faults, err
		}
		defer func() { _ = command.Fabric.Close() }()
	}
	if status, err = command.Run(); err == nil && records != "" {
		evidence, err = Collect(records)
	}
	if err == nil {
		faults, err = launch.Gather(command.Fabric, p.CallFaults, evidence.Records)
	}
	return status, evidence, faults, err
}

// Simulate runs the program, and judges nothing but that its faults fired.
func (p Program) Simulate(context.Context) error {
	var records string
	if len(p.CallFaults) > 0 {
		dir, err := scratch.New("ledger")
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }()
		records = dir.Path
	}
	status, _, faults, err := p.run(records)
	if err == nil && p.Fabric.Trace { // Standard output is the program's.
		err = cmtrace.WriteLadder(os.Stderr, cmtrace.Results(faults.Trace))
	}
	if unfired := strings.Join(faults.Unfired(), ", "); err == nil && unfired != "" {
		return &exit.Error{Status: max(status, exit.Failed), Cause: fmt.Errorf("never fired: %s", unfired)}
	}
	return cmp.Or(err, exit.Quiet(status))
}
