package split

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/daplharness/dtestx/dapl"
)

// The topics of this package's own questions.
const (
	topicCall  = "call"
	topicMap   = "map"
	topicUnmap = "unmap"
	topicSync  = "sync"
)

// call is a method of the bindings, and what to call it on. With "Misuse." in front it is a method of dapl.Misuse,
// whose first argument is the object.
type call struct {
	Object    dapl.Handle
	Method    string
	Arguments values
}

const methodOpen = "Open"

type outcome struct {
	Results values
	Failure failure
}

// end makes calls on the real objects of one process.
type end struct {
	open func(dapl.OpenOptions) (*dapl.IA, error)

	mu      sync.Mutex
	objects map[dapl.Handle]dapl.Object
}

func (e *end) do(c call) outcome {
	function, first := e.function(c)
	types := slices.Collect(function.Type().Ins())[len(first):]
	arguments := append(first, c.Arguments.unpack(types, e.resolve, untranslated)...)
	invoke := function.Call
	if function.Type().IsVariadic() {
		invoke = function.CallSlice
	}
	results, err := invoke(arguments), error(nil)
	if last := len(results) - 1; results[last].Type() == reflect.TypeFor[error]() {
		err, _ = results[last].Interface().(error)
		results = results[:last]
	}
	return outcome{pack(results, e.keep, untranslated), failureOf(err)}
}

// function returns what to call, and the arguments that go ahead of the call's own.
func (e *end) function(c call) (reflect.Value, []reflect.Value) {
	if c.Method == methodOpen {
		return reflect.ValueOf(e.open), nil
	}
	object := reflect.ValueOf(e.find(c.Object))
	if name, misuse := strings.CutPrefix(c.Method, "Misuse."); misuse {
		return reflect.ValueOf(dapl.Misuse{}).MethodByName(name), []reflect.Value{object}
	}
	return object.MethodByName(c.Method), nil
}

func (e *end) find(handle dapl.Handle) dapl.Object {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.objects[handle]
}

func (e *end) keep(object dapl.Object) reference {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.objects[object.Handle()] = object
	if lmr, is := object.(*dapl.LMR); is {
		return reference{Handle: lmr.Handle(), Keys: new(lmr.Registration())}
	}
	return reference{Handle: object.Handle()}
}

func (e *end) resolve(empty dapl.Object, r reference) dapl.Object {
	if !r.Raw {
		return e.find(r.Handle)
	}
	switch empty.(type) { // These are all that a call takes as arguments.
	case *dapl.PZ:
		return dapl.As[dapl.PZ](r.Handle)
	case *dapl.EVD:
		return dapl.As[dapl.EVD](r.Handle)
	case *dapl.CNO:
		return dapl.As[dapl.CNO](r.Handle)
	case *dapl.LMR:
		return dapl.As[dapl.LMR](r.Handle)
	case *dapl.SRQ:
		return dapl.As[dapl.SRQ](r.Handle)
	}
	return dapl.As[dapl.EP](r.Handle)
}
