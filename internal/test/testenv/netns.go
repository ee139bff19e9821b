package testenv

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// networkVariable names the test for which this process has its own network.
const networkVariable = "DTESTX_TEST_NETWORK"

// Netns makes cmd run in a new network namespace that has only loopback. It needs no root.
func Netns(cmd *exec.Cmd) *exec.Cmd {
	unshare := []string{"unshare", "--net"}
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-current-user", "--keep-caps")
	}
	cmd.Args = slices.Concat(unshare, []string{"sh", "-c", `ip link set lo up && exec "$@"`, "sh", cmd.Path}, cmd.Args[1:])
	if path, err := exec.LookPath("unshare"); err != nil {
		cmd.Err = err
	} else {
		cmd.Path = path
	}
	return cmd
}

// OwnNetwork runs the calling test again in a network namespace of its own, where fixed ports
// are free. It returns true in that run, and false once that run has passed:
//
//	if !testenv.OwnNetwork(t) {
//		return
//	}
func OwnNetwork(t *testing.T) bool {
	t.Helper()
	if os.Getenv(networkVariable) == t.Name() {
		return true
	}
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := Netns(Command(t, self, "-test.v", "-test.run="+strings.Join(levels, "/")))
	cmd.Env = append(os.Environ(), networkVariable+"="+t.Name(), binaryVariable+"="+Binary(t))
	ran := Run(t, cmd)
	require.Zero(t, ran.Status, "%s", ran)
	require.Contains(t, ran.Stdout, "--- PASS: "+t.Name(), "the test did not run in its namespace")
	t.Log(ran.Stdout)
	return false
}
