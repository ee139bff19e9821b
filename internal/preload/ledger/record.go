package ledger

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/debuginfo"
)

// Ending is how a process ended, as far as its ledger knows.
type Ending string

// The endings.
const (
	Exited  Ending = "exited"
	Crashed Ending = "crashed"
	// Cut means that the process was killed, still runs, or left without telling the C library,
	// as a Go program does unless it calls Finish.
	Cut Ending = "cut"
)

// Record is what the ledger saw of one process.
type Record struct {
	Host    string `json:"host"`
	PID     int    `json:"pid"`
	Program string `json:"program"`
	Ending  Ending `json:"ending"`
	// Incomplete means that one of the ledger's tables overflowed, so something went unrecorded.
	Incomplete bool `json:"incomplete,omitempty"`
	// Shortage is the error with which the host, and no fault, last refused it a descriptor, a thread or a port.
	Shortage syscall.Errno `json:"shortage,omitempty"`

	// Providers are the registry names that were opened, and Libraries the providers' files.
	Providers  []string `json:"providers,omitempty"`
	Libraries  []string `json:"libraries,omitempty"`
	DATLibrary string   `json:"dat_library,omitempty"`
	Devices    []string `json:"devices,omitempty"`
	// IAsOpened counts calls of dat_ia_open, failed ones too. IAsOpen is how many IAs are still open.
	IAsOpened int64 `json:"ias_opened"`
	IAsOpen   int64 `json:"ias_open"`

	Counts      map[harness.Resource]harness.Count `json:"counts"`
	DeferredAHs int64                              `json:"deferred_ahs"`
	// Owners counts the live DAT objects by the verbs object that each may hold: zones under PD, and so on.
	// It errs upwards, since dat_ia_close takes none off. Other resources are absent.
	Owners map[harness.Resource]int64 `json:"owners,omitempty"`
	// Held is what was still live, by the site that made it.
	Held []Holding `json:"held,omitempty"`
	// Blocks are sizes of heap blocks that the provider made, freed or not: the latest of each site.
	Blocks []int64 `json:"blocks,omitempty"`
	// Alarms are the reports of sanitizers, but for one that ended the process: that is the Crash.
	Alarms []Alarm `json:"alarms,omitempty"`
	// Misuses are wrong calls. Troubles are failures reported by the device, oldest first.
	Misuses  []Incident   `json:"misuses,omitempty"`
	Troubles []Incident   `json:"troubles,omitempty"`
	Faults   []FaultCount `json:"faults,omitempty"`
	Crash    *Crash       `json:"crash,omitempty"`
}

// Frame is a place in the code.
type Frame struct {
	// Library is a path, or empty if the address was in no library.
	Library string `json:"library,omitempty"`
	// Offset is the address within the file, as addr2line takes it.
	Offset uint64 `json:"offset"`
	// Place has the function if the library has symbols, and the rest if it has debug information.
	debuginfo.Place
	// Provider is true in a provider's own code.
	Provider bool `json:"provider,omitempty"`
}

func (f Frame) String() string {
	if f.Library == "" {
		return fmt.Sprintf("%#x", f.Offset)
	}
	place := fmt.Sprintf("%s+%#x", filepath.Base(f.Library), f.Offset)
	if source := f.Place.String(); source != "" {
		place += " (" + source + ")"
	}
	return place
}

// Site is a call: who made it, and on whose behalf.
type Site struct {
	// During is the DAT call in progress, InProviderThread or InApplication.
	During string `json:"during"`
	Frame
}

func (s Site) String() string { return fmt.Sprintf("in %s, at %s", s.During, s.Frame) }

// Holding is what one site made and nobody freed.
type Holding struct {
	Resource harness.Resource `json:"resource"`
	Count    int64            `json:"count"`
	// Bytes is the size of heap blocks, in all.
	Bytes int64 `json:"bytes,omitempty"`
	Made  Site  `json:"made"`
	// Calls is how many calls of the DAT function in Made took any heap, there or elsewhere.
	Calls int64 `json:"calls,omitempty"`
}

// IncidentType says what happened.
type IncidentType string

// Misuses.
const (
	DoubleDestroy    IncidentType = "double-destroy"
	UseAfterDestroy  IncidentType = "use-after-destroy"
	DestroyInUse     IncidentType = "destroy-in-use"
	OutlivedEndpoint IncidentType = "outlived-endpoint"
	LockNotHeld      IncidentType = "lock-not-held"
	LockKept         IncidentType = "lock-kept"
	UseAfterFree     IncidentType = "use-after-free"
	DoubleFree       IncidentType = "double-free"
	Overrun          IncidentType = "overrun"
	StrayClose       IncidentType = "stray-close"
)

// Troubles.
const (
	FailedCall      IncidentType = "failed-call"
	InjectedFailure IncidentType = "injected-failure"
	ErrorCompletion IncidentType = "error-completion"
	AsyncEvent      IncidentType = "async-event"
	CMEvent         IncidentType = "cm-event"
)

// Incident is something that went wrong Count times at one site. The details are of the first time.
type Incident struct {
	Type  IncidentType `json:"type"`
	Count int64        `json:"count"`
	// Call is the verbs or rdmacm function.
	Call string `json:"call,omitempty"`
	// At is empty for a write to the heap that was found only afterwards.
	At Site `json:"at"`

	// The misused object.
	Resource harness.Resource `json:"resource,omitempty"`
	Handle   uint64           `json:"handle,omitempty"`
	Made     *Site            `json:"made,omitempty"`
	Freed    *Site            `json:"freed,omitempty"`

	// Code names the errno, the completion status or the event.
	Code string `json:"code,omitempty"`
	// Detail is a completion's vendor error, or an rdmacm event's status.
	Detail int64 `json:"detail,omitempty"`
	// Size is the bytes or entries that a failed call asked for, or the bytes of a misused heap block.
	Size uint64 `json:"size,omitempty"`
	// Memlock is RLIMIT_MEMLOCK in bytes when a call failed, or -1 if there was no limit.
	Memlock int64 `json:"memlock,omitempty"`
}

// Stack is the native stack of one thread, innermost frame first. It ends where Go code begins.
type Stack struct {
	Thread int     `json:"thread"`
	During string  `json:"during"`
	Frames []Frame `json:"frames"`
}

func (s Stack) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "thread %d, in %s:\n", s.Thread, s.During)
	for i, frame := range s.Frames {
		fmt.Fprintf(&text, "  #%d %s\n", i, frame)
	}
	return text.String()
}

// Crash is a fatal signal. A Go program may turn it into exit status 2.
type Crash struct {
	// Signal is its name, or else what AddressSanitizer found.
	Signal  string `json:"signal"`
	Address uint64 `json:"address"`
	Stack
	// Made is where the heap block at Address was made, if that is known.
	Made *Site `json:"made,omitempty"`
}

// Site says where the crash was in words that suit a signature, such as "in dat_ep_connect" or
// "in a provider thread". They are the same for every build of a provider, with or without symbols.
func (c *Crash) Site() string { return "in " + c.During }

// String is the backtrace.
func (c *Crash) String() string {
	if c.Signal == "SIGABRT" {
		return fmt.Sprintf("%s on %s", c.Signal, c.Stack)
	}
	text := fmt.Sprintf("%s at address %#x on %s", c.Signal, c.Address, c.Stack)
	if c.Made != nil {
		text += fmt.Sprintf("the block was made %s\n", c.Made)
	}
	return text
}
