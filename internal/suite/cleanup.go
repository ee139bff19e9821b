package suite

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"time"

	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/internal/suite/threads"
)

const cleanUpStep = "clean up"

// After a stop, the case's goroutines have not come back if the process rests or spins for comeBackLimit without
// them. A clean-up has hung if it frees nothing, and stays in one call, while the process twice rests for restLimit
// or spins for spinLimit.
const (
	comeBackLimit = 400 * time.Millisecond
	restLimit     = time.Second
	spinLimit     = 200 * time.Millisecond
)

// Cleanup registers a function to run, last first, once every rank has finished the case. It may fail the case.
// It runs after a fatal failure or a skip too, unless a call of this rank is stuck in the provider; there it
// cannot meet the other ranks.
func (t *T) Cleanup(clean func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleanups = append(t.cleanups, clean)
}

func (t *T) nextCleanup() (clean func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(t.cleanups) - 1; last >= 0 {
		clean, t.cleanups = t.cleanups[last], t.cleanups[:last]
	}
	return clean
}

// cleanUpAfterStop runs the clean-ups that are left, each as a stretch of its own, so that the ledger can be judged.
func (t *T) cleanUpAfterStop() {
	t.book.Interrupt()
	t.book.Compare()
	if !t.cameBack() || t.IsSplit() && t.relay.Gone() {
		return
	}
	t.host.Regroup()
	t.Step(cleanUpStep)
	for clean := t.nextCleanup(); clean != nil; clean = t.nextCleanup() {
		if !t.cleansUp(clean) {
			return
		}
	}
	t.book.Compare()
}

// cleansUp reports whether a clean-up has ended, be it by a failure. If not, it reports the hang.
func (t *T) cleansUp(clean func()) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = t.play(context.Background(), clean) // What stopped it has been reported.
	}()
	ended := func() bool {
		select {
		case <-done:
			return t.running.Load() == 0
		default:
			return false
		}
	}
	select {
	case <-done:
	case <-time.After(comeBackLimit): // Watching costs processor time, and few clean-ups need it.
	}
	freed, since, stuckIn := t.book.Progress(), awake.Now(), ""
	late := func() bool { return awake.Since(since) > t.Deadline(patience) }
	for {
		moved := func() bool { return ended() || t.book.Progress() > freed }
		threads.Await(t.Scale(restLimit), t.Scale(spinLimit), func() bool { return moved() || late() })
		switch call := t.callInProgress(); {
		case ended():
			return true
		case moved():
			freed, since, stuckIn = t.book.Progress(), awake.Now(), ""
		case call != "" && call == stuckIn || late():
			t.hang(call)
			return false
		default:
			stuckIn = call
		}
	}
}

// cameBack waits until the case's goroutines have ended, and no other is in the provider.
func (t *T) cameBack() bool {
	limit := t.Scale(comeBackLimit)
	return threads.Await(limit, limit, func() bool { return t.running.Load() == 0 && t.callInProgress() == "" })
}

// hang reports a stuck call, from the process that it is in.
func (t *T) hang(call string) {
	if callHere() == "" && farCall(t, Nothing{}) != "" {
		farHang(t, call)
		return
	}
	farAbandon(t, Nothing{}) // This process may never come to say that it has finished.
	t.host.Hang(call)
}

var (
	farCall = AtFarEnd("call in progress", func(*T, Nothing) string { return callHere() })
	farHang = TellFarEnd("hang", func(t *T, call string) { t.host.Hang(call) })
)

// callInProgress names a DAT call that a goroutine is in, if one is.
func (t *T) callInProgress() string { return cmp.Or(callHere(), farCall(t, Nothing{})) }

// callHere is that for this process. The bindings name their C functions after the calls.
func callHere() string {
	for size := 1 << 16; ; size *= 4 {
		stacks := make([]byte, size)
		if n := runtime.Stack(stacks, true); n < size {
			_, rest, found := bytes.Cut(stacks[:n], []byte("/dapl._Cfunc_"))
			if name, _, _ := bytes.Cut(rest, []byte("(")); found {
				return "dat_" + string(name)
			}
			return ""
		}
	}
}
