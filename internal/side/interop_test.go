package side

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/exit"
	"github.com/daplharness/dtestx/internal/testenv"
)

const (
	cTool    = "/usr/bin/dtestx"
	twoSides = "testdata/two-sides.sh"
)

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

func interoperate(server, client, flags string) func(*testing.T) {
	return func(t *testing.T) {
		ran := inSim(t, append([]string{twoSides, program(t, server), program(t, client)}, strings.Fields(flags)...)...)
		require.Zero(t, ran.Status, "%s", ran)
		passed := connectedPassed
		if strings.Contains(flags, " -u") {
			passed = udPassed
		}
		assert.Equal(t, 2, strings.Count(ran.Stdout, passed), "%s", ran)
		assert.Equal(t, server != client, strings.Contains(ran.Stdout, "The peer is the C dtestx"), "%s", ran)
	}
}

func TestWithTheCTool(t *testing.T) {
	t.Parallel()
	sleepers := map[string]func(*testing.T){}
	for _, sides := range [][2]string{{"ours", "C"}, {"C", "ours"}, {"C", "C"}} {
		name := sides[0] + " serves " + sides[1] + " "
		for _, provider := range []string{"soft-ucm", "soft-scm", "soft-cma"} {
			sleepers[name+provider] = interoperate(sides[0], sides[1], "-P "+provider)
		}
		for _, flags := range []string{"soft-ucm -u", "soft-ucm -u -m", "soft-scm -u", "soft-scm -u -m"} {
			t.Run(name+flags, interoperate(sides[0], sides[1], "-P "+flags))
		}
	}
	t.Run("ours serves ours", interoperate("ours", "ours", "-P soft-scm -u"))
	atOnce(t, sleepers)
}

// wrapped returns a program that runs another with more flags.
func wrapped(t *testing.T, program, flags string) string {
	path := t.TempDir() + "/wrapped"
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\nexec '"+program+"' \"$@\" "+flags+"\n"), 0o700))
	return path
}

func TestACPeerWithOtherOptions(t *testing.T) {
	t.Parallel()
	ours, c := program(t, "ours"), program(t, "C")
	larger, datagrams := wrapped(t, c, "-b 70000"), wrapped(t, c, "-u")
	atOnce(t, map[string]func(*testing.T){
		"its size is used": func(t *testing.T) {
			ran := inSim(t, twoSides, ours, larger, "-P", "soft-ucm")
			require.Zero(t, ran.Status, "%s", ran)
			assert.Contains(t, ran.Stdout, "Using the peer's buffer size, 70000 bytes")
		},
		"its test is named": func(t *testing.T) {
			// The C client would wait for ever, so it is the one in the background.
			script := `(until grep -qs ':3DD4 0*:0000 0A' /proc/net/tcp /proc/net/tcp6; do sleep 0.01; done; exec "$2" -c -h 127.0.0.1 -P soft-ucm) &
				"$1" -P soft-ucm; status=$?; kill $!; exit $status`
			ran := inSim(t, "sh", "-c", script, "sh", ours, datagrams)
			assert.Equal(t, exit.CannotRun, ran.Status, "%s", ran)
			assert.Contains(t, ran.Stderr, "the peer runs the UD test, and this side the connected test")
		},
	})
}
