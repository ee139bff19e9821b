package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/host/solib"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// nested runs one dtestx command inside another.
func nested(t *testing.T, outer, inner string) testenv.Ran {
	return testenv.Dtestx(t, append(append(strings.Fields(outer), "--", testenv.Binary(t)), strings.Fields(inner)...)...)
}

func useDATConf(t *testing.T, text string) {
	path := filepath.Join(t.TempDir(), "dat.conf")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	t.Setenv("DAT_OVERRIDE", path)
}

func TestAnOuterCallFaultReachesTheWorkers(t *testing.T) {
	ran := nested(t, "sim --fault fail:ibv_reg_mr:3", "pair")
	assert.Equal(t, 1, ran.Status)
	assert.Contains(t, ran.Stdout, "FAILED")
	assert.NotContains(t, ran.Stderr, "never fired")
}

func TestAFabricOfItsOwnKeepsTheSimsProfile(t *testing.T) {
	ran := nested(t, "sim --profile ethernet", "pair -u --trace")
	assert.Equal(t, 2, ran.Status)
	assert.Contains(t, ran.Stderr, "Ethernet")
	assert.Contains(t, ran.Stdout, "(software fabric, ethernet)")
}

func TestAnAuditOfACheckIsClean(t *testing.T) {
	ran := nested(t, "audit", "check -P soft-scm --run "+oneCase)
	assert.Zero(t, ran.Status, "%s", ran)
}

func TestARepairAndAFallBackAreEachWarnedOfOnce(t *testing.T) {
	useDATConf(t, `lab u2.0 nonthreadsafe default /no/libdaploucm.so.2 dapl.2.0 "soft0 1" ""`+"\n"+
		`lab u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 “soft0 1” ""`+"\n")
	ran := nested(t, "sim", "pair -P lab")
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Equal(t, 1, strings.Count(ran.Stderr, "dat.conf:2"), ran.Stderr)
	assert.Equal(t, 1, strings.Count(ran.Stderr, "lab is the duplicate on line 2"), ran.Stderr)
}

func TestARenamedProviderKeepsItsKind(t *testing.T) {
	installed, found := solib.Find("libdaploscm.so.2")
	require.True(t, found)
	renamed := filepath.Join(t.TempDir(), "libdaploucm.so.2")
	require.NoError(t, os.Symlink(installed, renamed))
	ran := testenv.Dtestx(t, "pair", "-P", "soft-ucm", "--provider-lib", renamed)
	assert.Equal(t, 2, ran.Status)
	assert.Contains(t, ran.Stderr, "is a scm provider, but soft-ucm is ucm")
}
