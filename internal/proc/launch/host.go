package launch

import (
	"io"
	"syscall"
	"time"

	"github.com/daplharness/dtestx/internal/host/setting"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/worker"
)

// Host is a machine on which workers start.
type Host interface {
	// Start starts a worker and sends it the order's request. It copies the worker's output to
	// live, unless that is nil.
	Start(order Order, live io.Writer) (Process, error)
}

// Order is all that a host needs to start one worker.
type Order struct {
	Request worker.Request `json:"request"`
	// Entry is the worker's whole dat.conf.
	Entry string `json:"entry"`
	// Settings win over the host's environment.
	Settings map[string]string `json:"settings,omitempty"`
	// Keep says which of the host's own settings stay.
	Keep    setting.Keep `json:"keep,omitempty"`
	Verbose bool         `json:"verbose,omitempty"`
	// Descriptors is how many the worker needs for its connections.
	Descriptors int `json:"descriptors,omitempty"`
	// Fabric holds the variables that join a software fabric. It is empty on hardware.
	Fabric     []string     `json:"fabric,omitempty"`
	Audit      bool         `json:"audit,omitempty"`
	CallFaults []fault.Call `json:"call_faults,omitempty"`
	Wrapper    Wrapper      `json:"wrapper,omitempty"`
}

// Process is a running worker.
type Process interface {
	// Control is the worker's control stream. The worker exits when it is closed.
	Control() io.ReadWriteCloser
	// Kill returns once the process is dead, and Freeze once all of its threads have stopped.
	Kill()
	Freeze()
	Thaw()
	// Stacks returns the native stacks of the live process, or says why there are none.
	Stacks() string
	// Starved is the longest that one of its threads has waited for a processor, or zero if that is not known.
	Starved() time.Duration
	// Wait waits for the process to end, and releases what it held. Call it once.
	Wait() Exit
}

// Exit is how a worker's process ended, and what it left.
type Exit struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Command is how it was started, with the variables that choose its libraries.
	Command string `json:"command,omitempty"`
	// Status is the exit status, unless Signal ended the process.
	Status int            `json:"status"`
	Signal syscall.Signal `json:"signal,omitempty"`
	// Debugged means that it ran under a debugger, whose own status says nothing and is left out.
	Debugged bool `json:"debugged,omitempty"`
	// Suspended means that someone else stopped it for a while, or what started it. With Stopped, it still was
	// when the launcher gave up on it.
	Suspended bool `json:"suspended,omitempty"`
	Stopped   bool `json:"stopped,omitempty"`
	// Output is its stdout and stderr, with the middle left out if they were long.
	Output string `json:"output"`
	// Settings are the DAPL_* variables with which it ran.
	Settings map[string]string `json:"settings,omitempty"`
	// Overridden are the host's own that it ran without, or with other values.
	Overridden map[string]string `json:"overridden,omitempty"`
	// Records are the ledger's, for the worker and its children. Problem says why there are none.
	Records []ledger.Record `json:"records,omitempty"`
	Problem string          `json:"problem,omitempty"`
}
