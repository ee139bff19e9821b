package pair

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

const (
	loopback = "127.0.0.1"
	// patient keeps a busy machine from failing a test.
	patient = "--timeout=1m"
)

// process is a running dtestx.
type process struct {
	t    *testing.T
	cmd  *exec.Cmd
	done chan struct{}

	mu     sync.Mutex
	output strings.Builder
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *process) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// await returns the submatches of pattern once the output has it.
func (p *process) await(pattern string) []string {
	p.t.Helper()
	for expression, ended := regexp.MustCompile(pattern), false; ; {
		if match := expression.FindStringSubmatch(p.text()); match != nil {
			return match
		}
		require.False(p.t, ended, "it ended without printing %q:\n%s", pattern, p.text())
		select {
		case <-p.done:
			ended = true
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// ends waits for the process, and checks its exit status and what it says.
func (p *process) ends(status int, says ...string) {
	p.t.Helper()
	<-p.done
	assert.Equal(p.t, status, p.cmd.ProcessState.ExitCode(), "%s", p.text())
	for _, text := range says {
		assert.Contains(p.t, p.text(), text)
	}
	if status != 0 {
		assert.NotRegexp(p.t, `IB extension test .* PASSED`, p.text())
	}
}

// stage is where separately started sides meet.
type stage struct {
	t   *testing.T
	env []string
}

// newStage makes a fabric with those wire faults.
func newStage(t *testing.T, faults string) stage {
	t.Helper()
	plan, err := fault.Parse(faults)
	require.NoError(t, err)
	fabric, err := softib.Create(softib.Options{Faults: plan.Wire})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, fabric.Close()) })
	return stage{t, fabric.Env()}
}

func (s stage) with(env ...string) stage { return stage{s.t, slices.Concat(s.env, env)} }

func (s stage) run(program string, args ...string) *process {
	s.t.Helper()
	p := &process{t: s.t, cmd: testenv.Command(s.t, program, args...), done: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(os.Environ(), s.env...), p, p
	require.NoError(s.t, p.cmd.Start())
	go func() {
		if err := p.cmd.Wait(); errors.Is(err, exec.ErrWaitDelay) {
			assert.Fail(s.t, "a child outlived the command")
		}
		close(p.done)
	}()
	s.t.Cleanup(func() { <-p.done }) // The test's context has ended by then, which kills it.
	return p
}

func (s stage) start(args ...string) *process { return s.run(testenv.Binary(s.t), args...) }

// server returns a server that is waiting, and its port.
func (s stage) server(args ...string) (*process, string) {
	s.t.Helper()
	p := s.start(append([]string{"-P", "soft-ucm", "--bind", loopback, "--port", "0", patient}, args...)...)
	return p, p.await(`waiting for a client on TCP port (\d+)\n`)[1]
}

func (s stage) client(port string, args ...string) *process {
	return s.start(append([]string{"-P", "soft-ucm", "-c", "-h", loopback, "--port", port, patient}, args...)...)
}

// atOnce runs subtests side by side, however few cores there are. It is for those that mostly sleep.
func atOnce(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}
