package exit

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// echoPeriod is how long a further signal counts as the same one: timeout(1) sends each to the process, and then
// to its group.
const echoPeriod = 200 * time.Millisecond

// OnSignal returns a context that ends, with Interrupted as its cause, at the first SIGINT,
// SIGTERM or SIGHUP, or write to a stdout that has lost its reader. A second of those three
// signals ends the process without waiting for its clean-up.
func OnSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	received, broken := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(received, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup stays in force.
		signal.Notify(received, syscall.SIGHUP)
	}
	signal.Notify(broken, syscall.SIGPIPE) // Dying of it would lose the reports and leave files.
	go func() {
		cancel(Interrupted((<-received).(syscall.Signal)))
		for first := time.Now(); ; {
			if again := <-received; time.Since(first) > echoPeriod {
				os.Exit(OfSignal(again.(syscall.Signal)))
			}
		}
	}()
	go func() {
		for range broken {
			if readerGone() { // Any socket raises the signal too.
				cancel(Interrupted(syscall.SIGPIPE))
			}
		}
	}()
	return ctx
}

// QuietIfUnread ends a command whose stdout has lost its reader as SIGPIPE would have: with no
// message. Any other error, and a failed test, stays as it is.
func QuietIfUnread(err error) error {
	status := Status(err)
	if (status == OfSignal(syscall.SIGPIPE) || status == CannotRun && errors.Is(err, syscall.EPIPE)) && readerGone() {
		return Quiet(OfSignal(syscall.SIGPIPE))
	}
	return err
}

func readerGone() bool {
	stdout := []unix.PollFd{{Fd: int32(unix.Stdout)}}
	for {
		if _, err := unix.Poll(stdout, 0); !errors.Is(err, unix.EINTR) {
			return stdout[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
}
