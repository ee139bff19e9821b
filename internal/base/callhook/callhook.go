// Package callhook lets the suite watch the DAT calls of a process, without an exported name in the bindings.
package callhook

import "sync/atomic"

// The observer's methods take the bindings' types, which this package cannot name.
var observer atomic.Pointer[any]

// Set installs an observer, which must have the methods that dapl/observer.go lists, until stop is called.
func Set(o any) (stop func()) {
	observer.Store(&o)
	return func() { observer.CompareAndSwap(&o, nil) }
}

// Get returns the observer, or nil.
func Get() *any { return observer.Load() }
