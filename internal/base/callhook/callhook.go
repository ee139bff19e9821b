// Package callhook lets the suite watch and reroute the DAT calls of a process, without an exported name in the
// bindings.
package callhook

import "sync/atomic"

// Hook holds a value whose methods take the bindings' types, which this package cannot name.
type Hook struct{ value atomic.Pointer[any] }

var (
	// Observer needs the methods that dapl/observer.go lists.
	Observer Hook
	// Relay needs those of dapl/relay.go.
	Relay Hook
)

// Set installs a value until stop is called.
func (h *Hook) Set(value any) (stop func()) {
	h.value.Store(&value)
	return func() { h.value.CompareAndSwap(&value, nil) }
}

// Get returns the value, or nil.
func (h *Hook) Get() *any { return h.value.Load() }
