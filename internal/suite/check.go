package suite

import (
	"errors"
	"fmt"
	"time"

	"github.com/daplharness/dtestx/internal/result"
)

// maxFailures is how many distinct failures a rank reports before it stops.
const maxFailures = 40

// Equal fails the case unless got is want, and goes on. The value got is part of the signature,
// so another wrong value is another failure.
func Equal[V comparable](t *T, what string, want, got V) bool {
	if want != got {
		actual := fmt.Sprint(got)
		t.fail(result.Failure{What: what, Expected: fmt.Sprint(want), Actual: actual}, "got "+actual)
	}
	return want == got
}

// Require is Equal, but stops the case.
func Require[V comparable](t *T, what string, want, got V) {
	if want != got {
		actual := fmt.Sprint(got)
		t.fail(result.Failure{What: what, Expected: fmt.Sprint(want), Actual: actual, Fatal: true}, "got "+actual)
	}
}

// Must stops the case if err is not nil. The error's text is part of the signature.
func (t *T) Must(err error) {
	if err != nil {
		t.fail(result.Failure{Expected: "success", Actual: err.Error(), Fatal: true}, err.Error())
	}
}

// NoError fails the case if err is not nil, and goes on.
func (t *T) NoError(what string, err error) bool {
	if err != nil {
		t.fail(result.Failure{What: what, Expected: "success", Actual: err.Error()}, err.Error())
	}
	return err == nil
}

// ErrorIs fails the case unless err is one of those allowed, and goes on.
func (t *T) ErrorIs(what string, err error, allowed ...error) bool {
	expected := ""
	for i, want := range allowed {
		if errors.Is(err, want) {
			t.checkSubtype(what, err)
			return true
		}
		if i > 0 {
			expected += " or "
		}
		expected += fmt.Sprint(want)
	}
	actual := "success"
	if err != nil {
		actual = err.Error()
	}
	t.fail(result.Failure{What: what, Expected: expected, Actual: actual}, "got "+actual)
	return false
}

// Mismatch fails the case and goes on. Only the step and what make the signature, so expected
// and actual may hold values that differ between runs.
func (t *T) Mismatch(what, expected, actual string) {
	t.fail(result.Failure{What: what, Expected: expected, Actual: actual}, "")
}

// Errorf fails the case and goes on. The formatted detail is not part of the signature.
func (t *T) Errorf(what, format string, args ...any) {
	t.fail(result.Failure{What: what, Actual: fmt.Sprintf(format, args...)}, "")
}

// Fatalf is Errorf, but stops the case.
func (t *T) Fatalf(what, format string, args ...any) {
	t.fail(result.Failure{What: what, Actual: fmt.Sprintf(format, args...), Fatal: true}, "")
}

// Leak fails the case for a leak of that amount, and goes on. A known finding sets a ceiling on it.
func (t *T) Leak(what string, amount float64) {
	t.fail(result.Failure{What: what, Expected: "0", Actual: fmt.Sprint(amount), Amount: amount}, "")
}

// Skipf stops the case on every rank, because of what the device or the set-up lacks, or what
// this kind of provider never had. Failures before it still count.
func (t *T) Skipf(format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	t.host.Emit(Event{Skip: reason})
	t.halt(fmt.Errorf("%w: skipped: %s", errStopped, reason))
}

// CannotRun stops the whole run with exit status 2: the fault is the machine's, not the provider's.
func (t *T) CannotRun(err error) { t.halt(err) }

// Returns runs call, and gives the verdict "hang" if it has not returned after Scale(limit). It
// finds a deadlock sooner than the case's timeout would.
func (t *T) Returns(what string, limit time.Duration, call func()) {
	done := t.spawn(call)
	select {
	case <-done:
	case <-t.after(t.Deadline(limit)).Done():
		if t.Context().Err() == nil {
			t.hang(what)
			<-t.Context().Done() // The runner takes this process's stacks first.
		}
	}
	t.haltIfStopped()
}

// fail signs a failure with that form of its actual value.
func (t *T) fail(failure result.Failure, actual string) {
	// Once the case is stopped, waits end early and peers vanish: nothing seen now means anything.
	t.haltIfStopped()
	t.mu.Lock()
	failure.Step = t.step
	failure.Signature = result.Sign(failure.Step, failure.What, actual)
	repeated := t.reported[failure.Signature]
	t.reported[failure.Signature] = true
	failure.Fatal = failure.Fatal || len(t.reported) >= maxFailures
	t.mu.Unlock()
	if !repeated || failure.Fatal || failure.Amount != 0 {
		t.host.Report(failure)
	}
	if failure.Fatal {
		t.halt(fmt.Errorf("%w: %s", errStopped, failure.Signature))
	}
}
