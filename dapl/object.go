package dapl

// #include "api.h"
// static DAT_RETURN set_context(handle h, uint64_t value) { return DAT.set_consumer_context(H(h), COOKIE(value)); }
// static DAT_RETURN get_context(handle h, uint64_t *value)
// { return DAT.get_consumer_context(H(h), (DAT_CONTEXT *)value); }
// static DAT_RETURN handle_type(handle h, DAT_HANDLE_TYPE *type) { return DAT.get_handle_type(H(h), type); }
import "C"

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
)

// Handle is the provider's name for an object (DAT_HANDLE). Events and queries refer to objects by
// their handles. Zero is DAT_HANDLE_NULL.
type Handle uintptr

func (h Handle) String() string { return fmt.Sprintf("%#x", uintptr(h)) }

// Object is what IA, PZ, EVD, CNO, EP, PSP, RSP, CR, LMR, RMR and SRQ have in common.
type Object interface {
	Handle() Handle
	Closed() bool
	HandleType() (HandleType, error)
	ConsumerContext() (uint64, error)
	SetConsumerContext(value uint64) error

	// base is nil for a nil object.
	base() *object
}

type object struct {
	h       C.handle
	adapter *object // closing it frees this object too; nil for an adapter, and after As
	closed  atomic.Bool
	standIn bool // its calls go to the relay
	// waits is held for reading during each slice of a Wait, and for writing by Close.
	waits sync.RWMutex
}

// Handle returns the object's handle, also after Close.
func (o *object) Handle() Handle { return Handle(o.h) }

// Closed reports whether the object or its adapter has been closed.
func (o *object) Closed() bool {
	return o.closed.Load() || o.adapter != nil && o.adapter.closed.Load()
}

// HandleType asks the provider what the object is (dat_get_handle_type).
func (o *object) HandleType() (HandleType, error) {
	if o.standIn {
		var kind HandleType
		err := o.relayInto([]any{&kind}, "HandleType")
		return kind, err
	}
	kind := ^C.DAT_HANDLE_TYPE(0)
	err := o.call("dat_get_handle_type", func() C.DAT_RETURN { return C.handle_type(o.h, &kind) })
	return HandleType(kind), err
}

// SetConsumerContext stores a value with the object (dat_set_consumer_context).
func (o *object) SetConsumerContext(value uint64) error {
	if o.standIn {
		return o.relay("SetConsumerContext", value)
	}
	return o.call("dat_set_consumer_context", func() C.DAT_RETURN { return C.set_context(o.h, C.uint64_t(value)) })
}

// ConsumerContext returns the value stored with the object (dat_get_consumer_context).
func (o *object) ConsumerContext() (uint64, error) {
	if o.standIn {
		var value uint64
		err := o.relayInto([]any{&value}, "ConsumerContext")
		return value, err
	}
	var value C.uint64_t
	err := o.call("dat_get_consumer_context", func() C.DAT_RETURN { return C.get_context(o.h, &value) })
	return uint64(value), err
}

// call makes a DAT call, unless the object or one of the arguments is closed.
func (o *object) call(function string, invoke func() C.DAT_RETURN, arguments ...Object) error {
	if o.Closed() {
		return closedError(function)
	}
	for _, argument := range arguments {
		if b := argument.base(); b != nil && b.Closed() {
			return closedError(function)
		}
	}
	for _, argument := range arguments {
		argument.base().usedDirectly(function)
	}
	o.usedDirectly(function)
	return check(function, invoke())
}

// callOn is call for an object that was given as an argument, and so may be nil.
func callOn(o Object, function string, invoke func() C.DAT_RETURN) error {
	if o == nil {
		return nilError(function, "object")
	}
	return cmp.Or(o.base(), As[IA](0).base()).call(function, invoke)
}

func nilError(function, argument string) error {
	return fmt.Errorf("%s: the %s is nil", function, argument)
}

func closedError(function string) error { return fmt.Errorf("%s: %w", function, ErrClosed) }

// free makes the call that ends the object, once. Only an adapter has flags.
func (o *object) free(function string, invoke func() C.DAT_RETURN, flags ...CloseFlags) error {
	o.waits.Lock()
	defer o.waits.Unlock()
	if o.Closed() {
		return nil
	}
	var err error
	switch {
	case o.standIn && len(flags) > 0:
		err = o.relay("CloseWith", flags[0])
	case o.standIn:
		err = o.relay("Close")
	default:
		err = check(function, announced(func(w observer) ending { return w.Freeing(function, o.Handle()) }, invoke))
	}
	o.closed.Store(err == nil)
	return err
}

// root is the adapter that objects made through o belong to.
func (o *object) root() *object {
	if o.adapter != nil {
		return o.adapter
	}
	return o
}

// handleOf is DAT_HANDLE_NULL for a nil object.
func handleOf(o Object) C.handle {
	if b := o.base(); b != nil {
		return b.h
	}
	return 0
}

// objectPointer is a pointer to one of the object types.
type objectPointer[T any] interface {
	*T
	Object
}

// create makes a DAT call that stores a new handle, and wraps that.
func create[T any, P objectPointer[T]](parent *object, function string, invoke func(*C.handle) C.DAT_RETURN,
	arguments ...Object) (*T, error) {
	var h C.handle
	if err := parent.call(function, func() C.DAT_RETURN { return invoke(&h) }, arguments...); err != nil {
		return nil, err
	}
	return wrap[T, P](h, parent.root()), nil
}

func wrap[T any, P objectPointer[T]](h C.handle, adapter *object) *T {
	made := new(T)
	b := P(made).base()
	b.h, b.adapter = h, adapter
	return made
}

// query makes a DAT call that fills a C struct, and converts that.
func query[Raw, Param any](o *object, function string, invoke func(*Raw) C.DAT_RETURN,
	convert func(*Raw) Param) (Param, error) {
	raw := newC[Raw]()
	defer freeC(raw)
	if err := o.call(function, func() C.DAT_RETURN { return invoke(raw) }); err != nil {
		var none Param
		return none, err
	}
	return convert(raw), nil
}
