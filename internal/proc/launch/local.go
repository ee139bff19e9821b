package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/internal/base/frame"
	"github.com/daplharness/dtestx/internal/host/limit"
	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/host/setting"
	"github.com/daplharness/dtestx/internal/host/solib"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/worker"
)

// What any worker needs. Most of the address space is reserved, by Go and by malloc, and never used.
const (
	workersDescriptors = 16
	workersKiB         = 2 << 20
)

// Local is this machine.
type Local struct{}

type localProcess struct {
	cmd     *exec.Cmd
	control *os.File
	output  capture
	dir     *scratch.Dir
	audited bool
	wrapper Wrapper
	// overridden becomes that of the Exit.
	overridden setting.Values
	// release gives back the terminal, if the wrapper has it.
	release func()
	// suspended reports whether this process has been, since the worker started.
	suspended func() bool

	// mu keeps a signal from going to an id that has been reaped.
	mu     sync.Mutex
	reaped bool
	stops  stops
}

// Start implements Host.
func (Local) Start(order Order, live io.Writer) (Process, error) {
	err := cmp.Or(limit.Descriptors.Need(workersDescriptors+order.Descriptors), limit.AddressSpace.Need(workersKiB),
		limit.Ports.Need(order.Descriptors/2)) // It makes half of the connections, and accepts the others.
	if err != nil {
		return nil, err
	}
	dir, err := scratch.New("worker")
	if err != nil {
		return nil, err
	}
	p := &localProcess{dir: dir, audited: order.Audit, output: capture{live: live}}
	p.wrapper, p.release, p.suspended = order.Wrapper, func() {}, awake.Watch()
	env, err := p.prepare(&order)
	if err == nil {
		err = p.start(env, order.Request.Rank)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start a worker: %w", err), dir.Close())
	}
	// If the worker is dead already, the end of its stream and its Exit say so.
	_ = frame.Write(p.control, order.Request)
	return p, nil
}

// prepare makes the worker's environment, and notes in the request what it preloads.
func (p *localProcess) prepare(order *Order) (environment, error) {
	env := callersEnvironment()
	env.keep(order.Keep, order.Request.Provider)
	maps.Copy(env, order.Settings)
	p.overridden = setting.Overridden(setting.Of(os.Environ()), setting.Values(env), order.Request.Provider.Kind)
	if order.Request.Provider.Kind == harness.UCM && !order.Verbose {
		env.silenceProviders()
	}
	if order.Request.DATLibrary != "" {
		env[datLibraryVariable] = order.Request.DATLibrary
	}
	if order.Wrapper != nil {
		if err := env.suitValgrind(p.dir.Path); err != nil {
			return nil, err
		}
	}
	if len(order.Fabric) > 0 {
		path, err := env.preload(softib.Library, ledger.Library)
		if err != nil {
			return nil, err
		}
		env.add(order.Fabric)
		env.stayOnLoopback()
		order.Request.Preloads = append(order.Request.Preloads, path)
	}
	if order.Audit {
		path, err := env.preload(ledger.Library)
		if err != nil {
			return nil, err
		}
		env.useOneHeap()
		env.add(ledger.Env(ledger.Options{Dir: p.dir.Path, Faults: order.CallFaults}))
		order.Request.Preloads = append(order.Request.Preloads, path)
	}
	err := env.useSanitizers(order.Audit, order.Request.Provider.Library, cmp.Or(order.Request.DATLibrary, solib.DAT))
	if err != nil {
		return nil, err
	}
	return env, useRegistry(env, p.dir.Path, []byte(order.Entry))
}

func (p *localProcess) start(env environment, rank int) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	p.control = os.NewFile(uintptr(pair[0]), "control")
	far := os.NewFile(uintptr(pair[1]), "control")
	defer func() { _ = far.Close() }()
	p.cmd = &exec.Cmd{
		// This very binary, even if its file has been replaced since.
		Path: "/proc/self/exe", Args: []string{os.Args[0], worker.Command}, Env: env.list(),
		Stdout: &p.output, Stderr: &p.output, ExtraFiles: []*os.File{far}, WaitDelay: time.Second,
		// In a process group of its own, a worker leaves Ctrl-C to its launcher.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
	if p.wrapper != nil {
		if p.release, err = p.wrapper.wrap(p.cmd, rank); err != nil {
			return errors.Join(err, p.control.Close())
		}
	}
	if err := spawn(p.cmd); err != nil {
		p.release()
		return errors.Join(err, p.control.Close())
	}
	return nil
}

func (p *localProcess) Kill()   { p.signal(unix.SIGKILL, unix.WEXITED) }
func (p *localProcess) Freeze() { p.signal(unix.SIGSTOP, unix.WEXITED|unix.WSTOPPED|unix.WCONTINUED) }
func (p *localProcess) Thaw()   { p.signal(unix.SIGCONT, 0) }

// signal reaches the worker and any process that it forked, and waits for one of the states.
func (p *localProcess) signal(signal unix.Signal, states int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reaped {
		return
	}
	p.stops.look(p.cmd.Process.Pid)
	if pid := p.workerPID(); pid != p.cmd.Process.Pid {
		if signalBelow(pid, signal); signal != unix.SIGKILL {
			return
		}
	}
	_ = unix.Kill(-p.cmd.Process.Pid, signal)
	if p.stops.sent(p.cmd.Process.Pid, signal); states != 0 {
		awaitState(p.cmd.Process.Pid, states)
	}
}

func (p *localProcess) workerPID() int {
	if p.wrapper == nil {
		return p.cmd.Process.Pid
	}
	return workerBelow(p.cmd.Process.Pid)
}

func (p *localProcess) Stacks() string {
	if !p.audited {
		return "no stacks: they come from the ledger"
	}
	stacks, err := ledger.Stacks(p.dir.Path, p.workerPID())
	if err != nil {
		return "no stacks: " + err.Error()
	}
	return stacks
}

func (p *localProcess) Starved() time.Duration { return limit.Starved(p.workerPID()) }

func (p *localProcess) Wait() Exit {
	defer func() { _ = p.dir.Close() }()
	awaitState(p.cmd.Process.Pid, unix.WEXITED)
	p.Kill()
	p.mu.Lock()
	p.reaped = true
	p.mu.Unlock()
	_ = p.cmd.Wait() // The state below says it all.
	p.release()

	ended := Exit{PID: p.cmd.Process.Pid, Output: p.output.finish(), Settings: setting.Of(p.cmd.Env)}
	ended.Command, ended.Overridden = commandLine(p.cmd.Env, p.cmd.Args), p.overridden
	ended.Suspended, ended.Stopped = p.stops.ever || p.suspended(), p.stops.now
	ended.Host, _ = os.Hostname()
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		ended.Signal = status.Signal()
	} else if ended.Debugged = p.wrapper.Debugs(); !ended.Debugged {
		ended.Status = status.ExitStatus()
	}
	if p.audited {
		var err error
		if ended.Records, err = ledger.ReadDir(p.dir.Path); err != nil {
			ended.Problem = err.Error()
		}
	}
	return ended
}
