package launch

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// stops is what others have done to a worker with SIGSTOP and SIGCONT. The kernel keeps the latest of those for the
// parent, until the child ends.
type stops struct {
	// frozen is true while the launcher itself has it stopped.
	frozen bool
	// ever is true if someone else has stopped or continued it, and now if it is still stopped.
	ever, now bool
}

func (s *stops) look(pid int) {
	if changed(pid, unix.WCONTINUED) {
		s.ever, s.now = true, false
	} else if !s.frozen && changed(pid, unix.WSTOPPED) {
		s.ever, s.now = true, true
	}
}

// sent takes note of a signal of the launcher's own.
func (s *stops) sent(pid int, signal unix.Signal) {
	if signal != unix.SIGKILL {
		s.frozen = signal == unix.SIGSTOP
	}
	if signal == unix.SIGCONT {
		changed(pid, unix.WCONTINUED)
	}
}

// changed takes the news that a child has come into a state, if there is any.
func changed(pid, state int) bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, pid, &info, state|unix.WNOHANG, nil) == nil && info.Signo != 0
}

// watchedControl looks for stops a last time before it lets the worker exit.
type watchedControl struct {
	*os.File
	process *localProcess
}

func (p *localProcess) Control() io.ReadWriteCloser { return watchedControl{p.control, p} }

func (c watchedControl) Close() error {
	c.process.mu.Lock()
	if !c.process.reaped {
		c.process.stops.look(c.process.cmd.Process.Pid)
	}
	c.process.mu.Unlock()
	return c.File.Close()
}
