// Package exit maps errors to the command's exit status.
package exit

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// Exit statuses.
const (
	Passed    = 0
	Failed    = 1
	CannotRun = 2
	// signalBase plus a signal's number is the status after that signal.
	signalBase = 128
)

// Error is an error with an exit status. With a nil Cause there is nothing more to print.
type Error struct {
	Status int
	Cause  error
}

func (e *Error) Error() string {
	if e.Cause == nil {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// Quiet ends the command with status and no message, since the verdict is already printed.
// It is nil for Passed.
func Quiet(status int) error {
	if status == Passed {
		return nil
	}
	return &Error{Status: status}
}

// FailedIf is Quiet(Failed) if failed is true, and otherwise nil.
func FailedIf(failed bool) error {
	if failed {
		return Quiet(Failed)
	}
	return nil
}

// Failf reports that a test ran and failed.
func Failf(format string, args ...any) error {
	return &Error{Status: Failed, Cause: fmt.Errorf(format, args...)}
}

// CannotRunf reports a usage or environment error: no verdict was reached.
func CannotRunf(format string, args ...any) error {
	return &Error{Status: CannotRun, Cause: fmt.Errorf(format, args...)}
}

// Interrupted is the cause with which a context ends when the process receives signal.
func Interrupted(signal syscall.Signal) error {
	return &Error{Status: OfSignal(signal), Cause: fmt.Errorf("interrupted by %s", unix.SignalName(signal))}
}

// OfSignal is the status that stands for death by signal.
func OfSignal(signal syscall.Signal) int { return signalBase + int(signal) }

// Status returns err's exit status. An error that carries none is CannotRun: only code that ran
// a test may say that it failed.
func Status(err error) int {
	if err == nil {
		return Passed
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Status
	}
	return CannotRun
}

// Message returns what there is to print of err: nothing for nil, or for a Quiet error.
func Message(err error) string {
	if coded, ok := errors.AsType[*Error](err); err == nil || ok && coded.Cause == nil {
		return ""
	}
	return err.Error()
}
