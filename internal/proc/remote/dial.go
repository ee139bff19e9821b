package remote

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/result"
)

//go:embed bootstrap.sh
var bootstrap string

// The lines that the bootstrap prints.
const (
	needsBinary = "dtestx-needs-binary "
	starting    = "dtestx-starting"
)

const ownBinary = "/proc/self/exe"

// Dial starts an agent on a host.
func (l Launcher) Dial(ctx context.Context, host string) (*Host, error) {
	words, err := l.command(host)
	if err != nil {
		return nil, err
	}
	if l.Binary != "" && !filepath.IsAbs(l.Binary) { // The dtestx on a PATH may be the C one.
		return nil, fmt.Errorf("--remote-binary %q: give an absolute path", l.Binary)
	}
	carrier, err := startCarrier(words)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", host, err)
	}
	ctx, cancel := awake.WithTimeout(ctx, l.Timeout,
		fmt.Errorf("no answer within %v (--launch-timeout)", l.Timeout))
	defer cancel()
	defer context.AfterFunc(ctx, carrier.kill)()

	stdout := bufio.NewReader(carrier.stdout)
	if err := l.bootstrap(carrier.stdin, stdout); err != nil {
		said := carrier.hangUp()
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		} else if errors.Is(err, io.EOF) || errors.Is(err, unix.EPIPE) {
			err = errors.New(said)
		}
		return nil, fmt.Errorf("cannot reach %s: %w", host, err)
	}
	return greet(ctx, host, newArmour(stdout, carrier.stdin), forwardedEnv(), carrier.hangUp)
}

// bootstrap has the remote shell become an agent, and sends it the binary if it asks.
func (l Launcher) bootstrap(stdin io.Writer, stdout *bufio.Reader) error {
	binary, err := os.Open(ownBinary)
	if err != nil {
		return err
	}
	defer func() { _ = binary.Close() }()
	info, err := binary.Stat()
	if err != nil {
		return err
	}
	build, err := result.BuildID(ownBinary)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(stdin, "binary=%s build=%s size=%d\n%s", shellescape.Quote(l.Binary), shellescape.Quote(build),
		info.Size(), bootstrap)
	for err == nil {
		var line []byte
		if line, err = stdout.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull) {
			err = nil
		}
		text := strings.TrimSpace(string(line))
		if strings.HasSuffix(text, starting) {
			return nil
		}
		if _, machine, asks := strings.Cut(text, needsBinary); asks {
			if machine != ownMachine() {
				return fmt.Errorf("it is %.32s, and this binary is for %s: install dtestx there, and give --remote-binary", machine,
					ownMachine())
			}
			_, err = io.Copy(stdin, binary)
		}
	}
	return err
}

func ownMachine() string {
	var name unix.Utsname
	_ = unix.Uname(&name)
	return unix.ByteSliceToString(name.Machine[:])
}

// forwardedEnv is what of the caller's environment ssh would leave behind, and the providers read.
func forwardedEnv() []string {
	var env []string
	for _, assignment := range os.Environ() {
		name, value, _ := strings.Cut(assignment, "=")
		if name == datconf.OverrideVariable && value != "" {
			value, _ = filepath.Abs(value)
		}
		if strings.HasPrefix(name, "DAPL_") || strings.HasPrefix(name, "DAT_") {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// dialsAtOnce bounds the launchers that start side by side.
const dialsAtOnce = 32

// Hosts are the hosts of a run. A nil one is this machine.
type Hosts []*Host

// DialAll starts an agent on each host. Close the hosts, also after an error.
func (l Launcher) DialAll(ctx context.Context, names []string) (Hosts, error) {
	hosts, errs := make(Hosts, len(names)), make([]error, len(names))
	var dials errgroup.Group
	dials.SetLimit(dialsAtOnce)
	for i, name := range names {
		dials.Go(func() error {
			hosts[i], errs[i] = l.Dial(ctx, name)
			return nil
		})
	}
	return hosts, errors.Join(dials.Wait(), errors.Join(errs...))
}

// Names are those of the hosts that are not this machine.
func (h Hosts) Names() (names []string) {
	for _, host := range h {
		if host != nil {
			names = append(names, host.Name)
		}
	}
	return names
}

// Close ends the agents.
func (h Hosts) Close() {
	var closing sync.WaitGroup
	for _, host := range h {
		if host != nil {
			closing.Go(host.Close)
		}
	}
	closing.Wait()
}
