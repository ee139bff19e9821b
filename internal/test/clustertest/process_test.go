//go:build cluster

package clustertest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

// startDaemon returns once the daemon has logged ready. It is killed when the test ends.
func startDaemon(t *testing.T, ready, program string, args ...string) {
	daemon := testenv.Command(t, program, args...)
	log, err := daemon.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() })
	awaitLine(t, log, ready)
}

// awaitLine reads up to a line that holds text, and discards all that follows.
func awaitLine(t *testing.T, output io.Reader, text string) {
	var seen strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return
		}
		seen.WriteString(lines.Text() + "\n")
	}
	require.Failf(t, "the output ended early", "no line with %q in:\n%s", text, &seen)
}

// processes lists those whose first argument starts with argument, and that have all the
// variables. One of these must be unique to the test, so that only its own are found.
func processes(argument string, variables ...string) []int {
	var found []int
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		environ, _ := os.ReadFile(path + "/environ")
		cmdline, _ := os.ReadFile(path + "/cmdline")
		has := strings.Split(string(environ), "\x00")
		_, args, _ := strings.Cut(string(cmdline), "\x00")
		var pid int
		if _, err := fmt.Sscanf(path, "/proc/%d", &pid); err == nil && strings.HasPrefix(args, argument) &&
			!slices.ContainsFunc(variables, func(variable string) bool { return !slices.Contains(has, variable) }) {
			found = append(found, pid)
		}
	}
	return found
}
