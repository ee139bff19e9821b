package launch

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/daplbuild"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
)

// Foreign is somebody else's program, to run with our libraries preloaded.
type Foreign struct {
	Args []string
	// Fabric, if set, puts it on a software fabric, with the soft provider names.
	Fabric *softib.Fabric
	// Ledger, if set, puts it under the ledger.
	Ledger *ledger.Options
	// Build, if set, takes the place of the installed libdat2 and providers.
	Build *daplbuild.Build
	// Verbose leaves the providers' logging on.
	Verbose bool
}

// Run runs the program on our standard streams, passes signals on to it, and returns its exit
// status, or 128+N if signal N ended it. From here on signals no longer end this process.
func (f Foreign) Run() (int, error) {
	dir, err := scratch.New("command")
	if err != nil {
		return 0, err
	}
	defer func() { _ = dir.Close() }()
	env, err := f.environment(dir.Path)
	if err != nil {
		return 0, err
	}
	// As a subreaper we inherit what the command leaves running, and so can wait for it.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	received := takeSignals()
	cmd := exec.Command(f.Args[0], f.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, env.list()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := spawn(cmd); err != nil {
		return 0, fmt.Errorf("cannot run the command: %w", err)
	}
	return supervise(cmd.Process, received), nil
}

func (f Foreign) environment(dir string) (environment, error) {
	env := callersEnvironment()
	var soft []datconf.Entry
	if f.Fabric != nil {
		if _, err := env.preload(softib.Library, ledger.Library); err != nil {
			return nil, err
		}
		env.add(f.Fabric.Env())
		env.stayOnLoopback()
		if !f.Verbose {
			env.silenceProviders()
		}
		soft = SoftEntries()
	}
	if _, inSim := os.LookupEnv(softib.Variable); inSim && f.Build != nil {
		soft = SoftEntries()
	}
	if soft != nil || f.Build != nil {
		if err := useSimRegistry(env, dir, soft, f.Build); err != nil {
			return nil, err
		}
	}
	if f.Build != nil {
		if err := useBuild(env, dir, f.Build); err != nil {
			return nil, err
		}
	}
	if f.Ledger != nil {
		if _, err := env.preload(ledger.Library); err != nil {
			return nil, err
		}
		env.add(ledger.Env(*f.Ledger))
	}
	if f.Build == nil {
		return env, nil
	}
	return env, env.useSanitizers(f.Ledger != nil, append(slices.Sorted(maps.Values(f.Build.Providers)), f.Build.DAT)...)
}

func takeSignals() <-chan os.Signal {
	received := make(chan os.Signal, 8)
	for _, taken := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2} {
		if !signal.Ignored(taken) {
			signal.Reset(taken)
			signal.Notify(received, taken)
		}
	}
	return received
}

// supervise returns the command's status once it and its descendants have ended. Descendants that
// outlast the grace period are left alone: they may be daemons.
func supervise(command *os.Process, received <-chan os.Signal) int {
	ended, childless := make(chan int, 1), make(chan struct{})
	go reap(command.Pid, ended, childless)
	for {
		select {
		case next := <-received:
			if !fromTerminal(next) {
				_ = command.Signal(next)
			}
		case status := <-ended:
			select {
			case <-childless:
			case <-received:
			case <-time.After(grace):
				logrus.Warnf("the command ended %v ago, but left processes running", grace)
			}
			return status
		}
	}
}

// LeftRunning reports, after Foreign.Run, whether any descendant of the command still runs.
func LeftRunning() bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

func reap(command int, ended chan<- int, childless chan<- struct{}) {
	defer close(childless)
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return
		case pid == command && status.Signaled():
			ended <- exit.OfSignal(status.Signal())
		case pid == command:
			ended <- status.ExitStatus()
		}
	}
}

// fromTerminal reports whether the terminal has sent the signal to the command as well.
func fromTerminal(received os.Signal) bool {
	if received != unix.SIGINT && received != unix.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = terminal.Close() }()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}
