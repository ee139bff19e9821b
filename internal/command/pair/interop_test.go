package pair

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

const cTool = "/usr/bin/dtestx"

// inSim runs a command in a sim and a network of its own, where the C tool's ports are free.
func inSim(t *testing.T, command ...string) testenv.Ran {
	t.Helper()
	cmd := testenv.Command(t, testenv.Binary(t), append([]string{"sim", "--"}, command...)...)
	return testenv.Run(t, testenv.Netns(cmd))
}

// program is the path of "C" or of "ours".
func program(t *testing.T, name string) string {
	if name == "C" {
		require.FileExists(t, cTool, "install dapl2-utils")
		return cTool
	}
	return testenv.Binary(t)
}

// wrapped returns a program that runs the C tool with a planted delay, if any, and more flags.
func wrapped(t *testing.T, delay, flags string) string {
	script := fmt.Sprintf("#!/bin/sh\nPLANTED_BUG=%s LD_PRELOAD=\"$LD_PRELOAD:%s\" exec %s \"$@\" %s\n", delay, planter(t),
		program(t, "C"), flags)
	path := filepath.Join(t.TempDir(), "wrapped")
	require.NoError(t, os.WriteFile(path, []byte(script), 0o700))
	return path
}

func interoperate(server, client, flags string, says ...string) func(*testing.T) {
	return func(t *testing.T) {
		command := append([]string{testenv.TwoSides(t), server, client}, strings.Fields(flags)...)
		if client != program(t, "ours") { // Ours has to cope with a late server by itself.
			command = append([]string{testenv.ListenFirst(t)}, command...)
		}
		ran := inSim(t, command...)
		require.Zero(t, ran.Status, "%s", ran)
		passed := connectedPassed
		if strings.Contains(flags, " -u") {
			passed = udPassed
		}
		assert.Equal(t, 2, strings.Count(ran.Stdout, passed), "%s", ran)
		for _, text := range says {
			assert.Contains(t, ran.String(), text)
		}
	}
}

func TestWithTheCTool(t *testing.T) {
	t.Parallel()
	ours, c := program(t, "ours"), program(t, "C")
	lateServer, larger := wrapped(t, "late-server", ""), wrapped(t, "", "-b 70000")
	const recognised, retried = "The peer is the C dtestx", "the server does not listen yet"
	tests := map[string]func(*testing.T){
		"a late server":      interoperate(lateServer, ours, "-v -P soft-ucm", retried),
		"a late UD server":   interoperate(lateServer, ours, "-v -P soft-ucm -u -m", retried),
		"a late server of C": interoperate(lateServer, c, "-P soft-ucm"),
		"a larger C buffer":  interoperate(ours, larger, "-P soft-ucm", "Using the peer's buffer size, 70000 bytes"),
	}
	for _, flags := range []string{"soft-ucm", "soft-scm", "soft-cma", "soft-ucm -u", "soft-ucm -u -m", "soft-scm -u",
		"soft-scm -u -m"} {
		tests["ours serves C on "+flags] = interoperate(ours, c, "-P "+flags, recognised)
		tests["C serves ours on "+flags] = interoperate(c, ours, "-P "+flags, recognised)
		tests["C serves C on "+flags] = interoperate(c, c, "-P "+flags)
	}
	atOnce(t, tests)
}

func TestACClientWithAnotherTest(t *testing.T) {
	// The C client would wait for ever, so it is the one in the background.
	const script = `"$2" -c -h 127.0.0.1 -P soft-ucm -u &
		"$1" -P soft-ucm --timeout=1m; status=$?; kill $!; exit $status`
	ran := inSim(t, testenv.ListenFirst(t), "sh", "-c", script, "sh", program(t, "ours"), program(t, "C"))
	assert.Equal(t, exit.CannotRun, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stderr, "the peer runs the UD test, and this side the connected test")
}
