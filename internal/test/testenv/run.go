package testenv

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// commandLimit ends a command that hangs, long before `go test` would give up on the package.
const commandLimit = 5 * time.Minute

// Ran is how a command ended.
type Ran struct {
	Status         int
	Stdout, Stderr string
}

func (r Ran) String() string { return r.Stdout + r.Stderr }

// limitVariable gives the commands of a long lane more than commandLimit.
const limitVariable = "DTESTX_TEST_LIMIT"

// Command prepares a program that is killed, with its process group, when the test ends.
func Command(t testing.TB, program string, args ...string) *exec.Cmd {
	limit, _ := time.ParseDuration(os.Getenv(limitVariable))
	ctx, cancel := context.WithTimeout(t.Context(), max(limit, commandLimit))
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Run runs a command to its end. The status is -1 if a signal ended it.
func Run(t testing.TB, cmd *exec.Cmd) Ran {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(t, err, "%s%s", &stdout, &stderr)
	}
	return Ran{Status: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// Dtestx runs the built command to its end.
func Dtestx(t testing.TB, args ...string) Ran {
	t.Helper()
	return Run(t, Command(t, Binary(t), args...))
}
