package launch

import (
	"errors"
	"os/exec"
	"runtime"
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
	spawner() <- func() { started <- cmd.Start() }
	return <-started
}

// awaitState waits until a child is in one of the states, and leaves it to be reaped: until then
// its id cannot pass to another process, and so is safe to signal.
func awaitState(pid, states int) {
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, pid, &info, states|unix.WNOWAIT, nil), unix.EINTR) {
		continue
	}
}
