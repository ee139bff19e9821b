package dapl

// #include "api.h"
import "C"

import (
	"context"
	"errors"
	"time"

	"github.com/daplharness/dtestx/internal/base/callhook"
)

// relay lets the suite put the two ends of a connection in two processes. While one is installed, Open and all that
// follows from it give stand-ins, whose calls the relay makes on real objects, here or elsewhere.
type relay interface {
	// Call calls the method of that name for a stand-in, and stores all that it returns but the error. It passes each
	// new object among the results to adopt, which makes it a stand-in.
	Call(standIn Handle, method string, arguments, results []any, adopt adopter) error
	// Open is Call for OpenWith. It gets the function that opens a real adapter.
	Open(name string, options OpenOptions, open func(string, OpenOptions) (*IA, error), adopt adopter) (*IA, error)
	// Direct is told that a handle is about to be given to the provider of this process.
	Direct(handle Handle, function string)
	// Registering and Unmapping are told of the whole of a Memory.
	Registering(memory []byte)
	Unmapping(memory []byte)
}

type adopter = func(made Object, handle Handle)

// currentRelay is nil in all but the suite's workers.
func currentRelay() relay {
	if r := callhook.Relay.Get(); r != nil {
		return (*r).(relay)
	}
	return nil
}

func adoptInto(adapter *object) adopter {
	return func(made Object, handle Handle) {
		b := made.base()
		b.h, b.adapter, b.standIn = C.handle(handle), adapter, true
	}
}

func (o *object) relayInto(results []any, method string, arguments ...any) error {
	if o.Closed() {
		return closedError(method)
	}
	return currentRelay().Call(o.Handle(), method, arguments, results, adoptInto(o.root()))
}

// relay is for a method that returns only an error, and relayed for one that returns a value too.
func (o *object) relay(method string, arguments ...any) error {
	return o.relayInto(nil, method, arguments...)
}

func relayed[R any](o Object, method string, arguments ...any) (result R, err error) {
	err = o.base().relayInto([]any{&result}, method, arguments...)
	return result, err
}

// usedDirectly is for the calls that are not relayed.
func (o *object) usedDirectly(function string) {
	if o != nil && o.standIn {
		currentRelay().Direct(o.Handle(), function)
	}
}

func openRelayed(name string, options OpenOptions) (*IA, error) {
	ia, err := currentRelay().Open(name, options, open, adoptInto(nil))
	if err == nil {
		ia.async, err = relayed[*EVD](ia, "AsyncEVD")
	}
	return ia, err
}

func listenRelayed(ia *IA, method string, arguments ...any) (*PSP, error) {
	psp, err := relayed[*PSP](ia, method, arguments...)
	if err == nil {
		psp.qualifier, err = relayed[uint64](psp, "Qualifier")
	}
	return psp, err
}

func (ia *IA) createLMRRelayed(r Region, start uint64) (*LMR, error) {
	lmr, err := relayed[*LMR](ia, "CreateLMR", r)
	if err == nil {
		lmr.start = start
		lmr.registration, err = relayed[Registration](lmr, "Registration")
	}
	return lmr, err
}

func (evd *EVD) waitRawRelayed(timeout time.Duration, threshold int) (event Event, more int, err error) {
	err = evd.relayInto([]any{&event, &more}, "WaitRaw", timeout, threshold)
	return event, more, err
}

func (evd *EVD) waitRelayed(ctx context.Context) (event Event, err error) {
	err = evd.waitInSlices(ctx, "dat_evd_wait", func(timeout C.DAT_TIMEOUT) C.DAT_RETURN {
		event, _, err = evd.waitRawRelayed(time.Duration(timeout)*time.Microsecond, 1)
		return C.DAT_RETURN(Code(err))
	}, func() {})
	return event, err
}

func (evd *EVD) pollRelayed(event *Event) (bool, error) {
	taken, err := evd.Dequeue()
	if err == nil {
		*event = taken
	} else if errors.Is(err, ErrQueueEmpty) {
		return false, nil
	}
	return err == nil, err
}
