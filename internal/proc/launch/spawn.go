package launch

import (
	"errors"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// spawner runs functions on one thread that never ends. The kernel sends a child its
// parent-death signal when the thread that started it ends, and Go may end any other.
var spawner = sync.OnceValue(func() chan<- func() {
	work := make(chan func())
	go func() {
		runtime.LockOSThread()
		for next := range work {
			next()
		}
	}()
	return work
})

func spawn(cmd *exec.Cmd) error {
	started := make(chan error)
	spawner() <- func() {
		if slices.ContainsFunc(cmd.Env, func(set string) bool { return strings.HasPrefix(set, asanVariable+"=") }) {
			defer fixAddresses()()
		}
		started <- cmd.Start()
	}
	return <-started
}

// fixAddresses turns off address randomisation for the children of this thread, until undo. Older
// AddressSanitizers cannot live with that of newer kernels.
func fixAddresses() (undo func()) {
	const ask, noRandomize = 0xffffffff, 0x40000
	before, _, _ := unix.Syscall(unix.SYS_PERSONALITY, ask, 0, 0)
	_, _, _ = unix.Syscall(unix.SYS_PERSONALITY, before|noRandomize, 0, 0)
	return func() { _, _, _ = unix.Syscall(unix.SYS_PERSONALITY, before, 0, 0) }
}

// awaitState waits until a child is in one of the states, and leaves it to be reaped: until then
// its id cannot pass to another process, and so is safe to signal.
func awaitState(pid, states int) {
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, pid, &info, states|unix.WNOWAIT, nil), unix.EINTR) {
		continue
	}
}
