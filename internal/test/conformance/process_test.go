package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

const pollInterval = 20 * time.Millisecond

// process is a program that runs beside the test.
type process struct {
	t     *testing.T
	cmd   *exec.Cmd
	ended chan struct{}

	mu      sync.Mutex
	printed strings.Builder
}

// start runs a command line, split at blanks.
func start(t *testing.T, line string) *process {
	t.Helper()
	words := strings.Fields(line)
	return startCommand(t, testenv.Command(t, words[0], words[1:]...))
}

func startCommand(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	require.NoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.ended)
	}()
	t.Cleanup(func() {
		<-p.ended
		if t.Failed() {
			t.Logf("%s (%s):\n%s", cmd, cmd.ProcessState, p.output())
		}
	})
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.Write(text)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.String()
}

// await returns once ready holds, and fails if the process ends first.
func (p *process) await(ready func() bool) {
	p.t.Helper()
	for !ready() {
		select {
		case <-p.ended:
			require.True(p.t, ready(), "%s ended before it was ready", p.cmd)
		case <-time.After(pollInterval):
		}
	}
}

// awaitRDMA waits for a listener of the software fabric's connection manager. It is for clients
// that are meant to be refused; others run under testenv.ListenFirst.
func (p *process) awaitRDMA(port int) {
	p.t.Helper()
	p.await(func() bool {
		ports, err := os.Open(filepath.Join(os.Getenv(softib.Variable), "cm-ports"))
		if err != nil {
			return false
		}
		defer func() { _ = ports.Close() }()
		lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(port), Len: 1}
		require.NoError(p.t, unix.FcntlFlock(ports.Fd(), unix.F_GETLK, &lock))
		return lock.Type != unix.F_UNLCK
	})
}

// endsWith waits for the end, and demands an exit status and output that matches pattern.
func (p *process) endsWith(status int, pattern string) {
	p.t.Helper()
	<-p.ended
	require.Equal(p.t, status, p.cmd.ProcessState.ExitCode(), "%s", p.cmd)
	require.True(p.t, regexp.MustCompile(pattern).MatchString(p.output()), "%s did not print %q", p.cmd, pattern)
}

func (p *process) passes(pattern string) {
	p.t.Helper()
	p.endsWith(0, pattern)
}
