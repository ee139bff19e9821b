// Package loadhook lets a worker look at the loaded libraries at the one moment when the provider
// is sure to be among them: libdat2 unloads it again with the last dat_ia_close.
package loadhook

import "sync/atomic"

var hook atomic.Pointer[func()]

// Set makes Opened call observe, once.
func Set(observe func()) { hook.Store(&observe) }

// Opened is called by the bindings after each successful open of a provider.
func Opened() {
	if observe := hook.Swap(nil); observe != nil {
		(*observe)()
	}
}
