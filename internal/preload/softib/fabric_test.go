package softib_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/preload/softib"
)

func TestProfiles(t *testing.T) {
	const gid = "gid fe80::a02:c903:a1:1"
	want := map[string]string{
		"default":    "active, lid 1, " + gid + ", mtu 4096, 32768 pds, atomics 1/0, plain ah 1",
		"no-atomics": "active, lid 1, " + gid + ", mtu 4096, 32768 pds, atomics 0/22, plain ah 1",
		"small":      "active, lid 1, " + gid + ", mtu 512, 32 pds, atomics 1/0, plain ah 1",
		"ethernet":   "active, lid 0, " + gid + ", mtu 1024, 32768 pds, atomics 1/0, plain ah 0",
		"short-gid":  "active, lid 1, gid fe80::2, mtu 4096, 32768 pds, atomics 1/0, plain ah 1",
		"port-down":  "down, lid 0, " + gid + ", mtu 4096, 32768 pds, atomics 1/0, plain ah 1",
		"no-sm":      "init, lid 0, " + gid + ", mtu 4096, 32768 pds, atomics 1/0, plain ah 1",
	}
	for _, profile := range softib.Profiles() {
		if slices.Contains([]string{"mlx4", "mlx5", "iwarp", "says-iwarp", "efa"}, profile.Name) {
			continue // TestAdapters, the case ia/query-iwarp and TestEFA check these.
		}
		fabric := newFabric(t, softib.Options{Profile: profile.Name})
		assert.Equal(t, profile.Name, fabric.Profile())
		assert.Equal(t, want[profile.Name], play(t, fabric.RankEnv(0), "describe", 0))
	}
	assert.ErrorContains(t, softib.CheckProfile("roce"), "use default, no-atomics")
}

func TestEthernetRoutesByGID(t *testing.T) {
	fabric := newFabric(t, softib.Options{Profile: "ethernet"})
	for _, name := range []string{"ud_numbers", "rc_numbers"} {
		assert.Equal(t, "statuses 0 0, arrived 1 2", play(t, fabric.Env(), name, 2))
	}
}

func TestRanksShareAndKeepLIDs(t *testing.T) {
	fabric := newFabric(t, softib.Options{RanksPerNode: 2})
	port := func(env []string) string { return play(t, env, "watch_port", 0) }
	first := port(fabric.RankEnv(0))
	assert.Equal(t, first, port(fabric.RankEnv(1)))
	assert.NotEqual(t, first, port(fabric.RankEnv(2)))
	assert.Equal(t, first, port(fabric.RankEnv(0)), "after a restart")
	assert.Equal(t, "statuses 0, arrived 1", play(t, fabric.RankEnv(0), "rc_numbers", 1), "two processes on a LID")

	unranked := []string{port(fabric.Env()), port(fabric.Env()), port(fabric.Env())}
	assert.Equal(t, unranked[0], unranked[1])
	assert.NotEqual(t, unranked[0], unranked[2])
	assert.NotContains(t, unranked, first)
}

func TestDefaultLastsUntilItsLastUser(t *testing.T) {
	t.Setenv(scratch.RootVariable, t.TempDir())
	first, err := softib.Default()
	require.NoError(t, err)
	second, err := softib.Default()
	require.NoError(t, err)
	assert.Equal(t, first.Dir(), second.Dir())
	assert.NotEqual(t, first.RankEnv(0), second.RankEnv(0), "two jobs are two nodes")

	require.NoError(t, first.Close())
	scratch.Sweep(filepath.Dir(second.Dir()))
	play(t, second.Env(), "rc_numbers", 1)
	require.NoError(t, second.Close())
	assert.NoDirExists(t, second.Dir())
}

func TestInherited(t *testing.T) {
	owner := newFabric(t, softib.Options{})
	t.Setenv(softib.Variable, owner.Dir())
	guest, ok := softib.Inherited()
	require.True(t, ok)
	require.NoError(t, guest.Arm(wires(t, "drop:rtu:1")...))
	require.NoError(t, guest.Close())
	assert.Len(t, owner.FaultCounts(), 1)
	require.NoError(t, owner.Close())
	assert.NoDirExists(t, owner.Dir())

	foreign := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(foreign, "control"), []byte("short"), 0o600))
	for _, dir := range []string{"", owner.Dir(), foreign} {
		t.Setenv(softib.Variable, dir)
		_, ok = softib.Inherited()
		assert.False(t, ok, dir)
	}
}

func TestCreateRefusesBadOptions(t *testing.T) {
	t.Setenv(scratch.RootVariable, t.TempDir())
	for _, options := range []softib.Options{{Profile: "roce"}, {RanksPerNode: -1}} {
		_, err := softib.Create(options)
		assert.Error(t, err)
	}
	root, err := scratch.Root()
	require.NoError(t, err)
	left, err := os.ReadDir(root)
	require.NoError(t, err)
	assert.Empty(t, left)
}
