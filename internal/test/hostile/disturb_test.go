//go:build hostile

package hostile

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

const (
	// pastDeadlines is longer than any deadline of an impatient command.
	pastDeadlines = 3500 * time.Millisecond
	// promptly is how long a command may take to end, on a busy machine.
	promptly = 15 * time.Second
)

// running is a command that has started.
type running struct {
	*os.Process
	user  user
	ended chan struct{}
}

// outlives reports whether the command is still there after that long.
func (r *running) outlives(span time.Duration) bool {
	select {
	case <-r.ended:
		return false
	case <-time.After(span):
		return true
	}
}

func (r *running) workers() (pids []int) {
	for pid, parent := range r.user.processes() {
		if parent == r.Pid {
			pids = append(pids, pid)
		}
	}
	return pids
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // It may have ended.
	}
}

// interrupt signals the command, and with all its workers too, as a batch system does.
func interrupt(moment time.Duration, signal syscall.Signal, all bool) func(*testing.T, *running) {
	return func(t *testing.T, r *running) {
		if !r.outlives(moment) {
			return
		}
		if _ = r.Signal(signal); all {
			signalAll(r.workers(), signal)
		}
		if !assert.False(t, r.outlives(promptly), "it does not end") {
			_ = r.Kill()
		}
	}
}

// hasStarted reports whether a child has become a worker. Until then it may share the command's signal handlers.
func hasStarted(pid int) bool {
	arguments, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return bytes.Contains(arguments, []byte("\x00__"))
}

// killWorker goes on until it has hit one whose work was not yet done.
func killWorker(moment time.Duration, signal syscall.Signal) func(*testing.T, *running) {
	return func(_ *testing.T, r *running) {
		for pause := moment; r.outlives(pause); {
			pause = 10 * time.Millisecond
			workers := r.workers()
			if i := slices.IndexFunc(workers, hasStarted); i >= 0 {
				signalAll(workers[i:i+1], signal)
				pause = time.Second
			}
		}
	}
}

// suspend stops the command, and with all its workers too.
func suspend(moment, span time.Duration, all bool) func(*testing.T, *running) {
	return func(_ *testing.T, r *running) {
		if !r.outlives(moment) {
			return
		}
		var workers []int
		if _ = r.Signal(syscall.SIGSTOP); all {
			workers = r.workers()
		}
		signalAll(workers, syscall.SIGSTOP)
		r.outlives(span)
		signalAll(workers, syscall.SIGCONT)
		_ = r.Signal(syscall.SIGCONT)
	}
}

// oneCore is a program that starts another on the first core that this process may use.
func oneCore() []string {
	var cores unix.CPUSet
	core := 0
	for unix.SchedGetaffinity(0, &cores) == nil && !cores.IsSet(core) {
		core++
	}
	return []string{"taskset", "-c", strconv.Itoa(core)}
}

// starve leaves a command on oneCore about a hundredth of it.
func starve(moment time.Duration) func(*testing.T, *running) {
	return func(t *testing.T, r *running) {
		if !r.outlives(moment) {
			return
		}
		pin := oneCore()
		hog := testenv.Command(t, pin[0], append(pin[1:], "sh", "-c", "while :; do :; done")...)
		require.NoError(t, hog.Start())
		_ = unix.Setpriority(unix.PRIO_USER, r.user.id, 19) // It may have ended.
		r.outlives(pastDeadlines)
		_ = unix.Setpriority(unix.PRIO_USER, r.user.id, 0)
		_ = hog.Process.Kill()
		_ = hog.Wait()
	}
}
