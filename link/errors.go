package link

import (
	"errors"
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/ucm"
)

var (
	// ErrNoExtension is returned by New for a provider without the InfiniBand extensions.
	ErrNoExtension = errors.New("IB extension not supported")
	// ErrRefused means that nothing listened on the peer's qualifier.
	ErrRefused = errors.New("the connection was refused")
	// ErrTimeout means that a wait lasted longer than the link's Timeout.
	ErrTimeout = errors.New("timed out")
)

// UnfitError means that the test cannot run with these options on this provider. It is no verdict
// on the provider.
type UnfitError struct{ Reason error }

// Unfitf returns an *UnfitError.
func Unfitf(format string, args ...any) error { return &UnfitError{fmt.Errorf(format, args...)} }

func (e *UnfitError) Error() string { return e.Reason.Error() }
func (e *UnfitError) Unwrap() error { return e.Reason }

// RegisterError is a failure to register memory.
type RegisterError struct {
	// Needed is the number of bytes that would then have been registered in all.
	Needed uint64
	Cause  error
}

func (e *RegisterError) Error() string {
	return fmt.Sprintf("register %d bytes of memory: %v", e.Needed, e.Cause)
}

func (e *RegisterError) Unwrap() error { return e.Cause }

// ConnectError is a failure to reach the peer's service point.
type ConnectError struct {
	Address   ucm.Address
	Qualifier uint64
	Cause     error
}

// Error leaves out the address and the qualifier, so that it is the same in every run.
func (e *ConnectError) Error() string { return e.Cause.Error() }
func (e *ConnectError) Unwrap() error { return e.Cause }

// Unexpected is the error for an event that came in place of what was awaited. It wraps ErrRefused
// if the event says so.
func Unexpected(event dapl.Event, awaited string) error {
	switch event.Number {
	// ucm reports a missing listener with the datagram event, also to a connected endpoint.
	case dapl.EventNonPeerRejected, dapl.EventUDReject:
		return fmt.Errorf("%w (%v)", ErrRefused, event)
	}
	return fmt.Errorf("got %v while waiting for %s", event, awaited)
}

// Expect is an error that names what differs, unless got is want.
func Expect[V comparable](what string, got, want V) error {
	if got == want {
		return nil
	}
	switch any(got).(type) {
	case uint32, uint64:
		return fmt.Errorf("%s is %#x, expected %#x", what, any(got), any(want))
	}
	return fmt.Errorf("%s is %v, expected %v", what, got, want)
}
