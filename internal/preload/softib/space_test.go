package softib_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// simOnTmpfs runs a scenario on a fabric whose file system has only that size.
func simOnTmpfs(t *testing.T, size string, scenario ...string) testenv.Ran {
	t.Helper()
	if *sanitizer != "" {
		t.Skip("dtestx sim loads the plain library")
	}
	made, err := build()
	require.NoError(t, err)
	dir := t.TempDir()
	args := slices.Concat([]string{"--mount", "sh", "-c", `mount -t tmpfs -o "size=$0" tmpfs "$1" && shift && exec "$@"`,
		size, dir, testenv.Binary(t), "sim", "--", made.scenarios}, scenario)
	if os.Getuid() != 0 {
		args = append([]string{"--map-root-user"}, args...)
	}
	cmd := testenv.Command(t, "unshare", args...)
	cmd.Env = append(os.Environ(), scratch.RootVariable+"="+dir)
	return testenv.Run(t, cmd)
}

func TestLargeTransfersNeedLittleSpace(t *testing.T) {
	t.Parallel()
	ran := simOnTmpfs(t, "320k", "sender_leaves", "0")
	assert.Zero(t, ran.Status, "%s", ran)
}

func TestNoSpaceIsAnError(t *testing.T) {
	t.Parallel()
	ran := simOnTmpfs(t, "128k", "one_sided", "0")
	assert.Equal(t, 2, ran.Status)
	assert.Contains(t, ran.Stderr, scratch.RootVariable)
}
