package ledger

/*
#include "c/record.h"

static int arm(struct control *c, struct fault *f) { return c->arm(f); }
static void inspect(struct control *c, int slot, int disarm, struct fault *f) { c->inspect(slot, disarm, f); }
*/
import "C"

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/daplharness/dtestx/internal/preload/fault"
)

// Targets of a fault, beside the name of a function.
const (
	// Alloc is an allocation by the provider's own code.
	Alloc = "alloc"
	// AnyCall is any verbs or rdmacm call but those that poll or wait for events, whose number
	// depends on timing. AnyRelease is those of them that destroy an object, and AnySetup the rest.
	AnyCall    = "any"
	AnySetup   = "setup"
	AnyRelease = "release"
	// AnySystem is a call by the provider's own code that sets up a socket, a pipe or a thread, or a writev.
	AnySystem = "system"
)

// cannotFail lists the wrapped functions that return nothing.
var cannotFail = []string{"rdma_destroy_qp", "rdma_destroy_event_channel"}

// Fault fails one call, which then does not reach the device.
type Fault struct {
	// Function is one of Targets.
	Function string `json:"function"`
	// Nth counts matching calls from 1, from the moment when the fault is armed.
	Nth int `json:"nth"`
	// Errno is the error. Zero means ENOMEM, or EIO for a call that destroys or polls.
	Errno syscall.Errno `json:"errno,omitempty"`
	// KeepErrno reports the error by the return value alone, as drivers do on the data path. It
	// leaves errno at 0, so that the outcome does not depend on what failed earlier.
	KeepErrno bool `json:"keep_errno,omitempty"`
}

// FaultCount is what became of a fault.
type FaultCount struct {
	Fault
	// Seen is the number of matching calls while it was armed.
	Seen  int64 `json:"seen"`
	Fired int64 `json:"fired"`
	// Hit is the function that was failed. At is its caller, in a Record only.
	Hit string `json:"hit,omitempty"`
	At  *Site  `json:"at,omitempty"`
}

// Targets lists what a fault can name.
func Targets() []string {
	neverFails := func(name string) bool { return slices.Contains(cannotFail, name) }
	return slices.DeleteFunc(slices.Clone(targetNames), neverFails)
}

// CheckFaults refuses faults that the ledger cannot inject.
func CheckFaults(calls []fault.Call) error {
	if len(calls) > C.MAX_FAULTS {
		return fmt.Errorf("%d call faults, but the ledger takes at most %d", len(calls), C.MAX_FAULTS)
	}
	for _, call := range calls {
		if _, err := faultOf(call).target(); err != nil {
			return err
		}
	}
	return nil
}

func faultOf(call fault.Call) Fault {
	return Fault{Function: call.Function, Nth: call.Nth, KeepErrno: call.KeepErrno}
}

func (f Fault) target() (int, error) {
	if !slices.Contains(Targets(), f.Function) {
		return 0, fmt.Errorf("the ledger cannot fail %q; it can fail %s", f.Function, strings.Join(Targets(), ", "))
	}
	if f.Nth < 1 {
		return 0, fmt.Errorf("cannot fail call %d of %s: calls count from 1", f.Nth, f.Function)
	}
	return slices.Index(targetNames, f.Function), nil
}

func faultCountOf(c C.struct_fault) FaultCount {
	count := FaultCount{
		Fault: Fault{nameAt(targetNames, int(c.target)), int(c.nth), syscall.Errno(c.error), c.keep_errno != 0},
		Seen:  int64(c.seen), Fired: int64(c.fired),
	}
	if count.Fired > 0 {
		count.Hit = nameAt(targetNames, int(c.hit))
	}
	return count
}

// Armed is a fault that waits in this process. It is not safe for concurrent use.
type Armed struct {
	control *C.struct_control
	slot    C.int
	final   *FaultCount
}

// Arm starts counting calls towards f, on every thread of this process.
func Arm(f Fault) (*Armed, error) {
	target, err := f.target()
	if err != nil {
		return nil, err
	}
	return arm(&C.struct_fault{target: C.uint16_t(target), nth: C.int64_t(f.Nth),
		error: C.int32_t(f.Errno), keep_errno: flag(f.KeepErrno)})
}

func arm(raw *C.struct_fault) (*Armed, error) {
	c, err := control()
	if err != nil {
		return nil, err
	}
	slot := C.arm(c, raw)
	if slot < 0 {
		return nil, fmt.Errorf("%d call faults and holds are armed already", C.MAX_FAULTS)
	}
	return &Armed{control: c, slot: slot}, nil
}

// Disarm ends the fault and says what became of it. It is idempotent.
func (a *Armed) Disarm() FaultCount {
	if a.final == nil {
		var raw C.struct_fault
		C.inspect(a.control, a.slot, 1, &raw)
		a.final = new(faultCountOf(raw))
	}
	return *a.final
}
