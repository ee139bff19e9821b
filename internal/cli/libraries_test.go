package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/host/solib"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// prefix returns an installation that has copies of libdat2 and scm.
func prefix(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "lib"), 0o755))
	for _, name := range []string{solib.DAT, "libdaploscm.so.2"} {
		installed, _ := solib.Find(name)
		content, err := os.ReadFile(installed)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "lib", name), content, 0o644))
	}
	return dir
}

func TestABuildIsTestedWithItsOwnLibrariesAndNoOthers(t *testing.T) {
	dir, path := prefix(t), filepath.Join(t.TempDir(), "check.json")
	for _, ran := range []func() testenv.Ran{
		func() testenv.Ran {
			return testenv.Dtestx(t, "check", "--build", dir, "--run", oneCase, "--json", path)
		},
		func() testenv.Ran { return nested(t, "sim --build "+dir, "check --run "+oneCase+" --json "+path) },
	} {
		require.Zero(t, ran().Status)
		providers := storedRun(t, path).Environment.Providers
		require.Len(t, providers, 1)
		assert.Equal(t, dir+"/lib/libdaploscm.so.2", providers[0].Path)
		assert.Equal(t, dir+"/lib/libdat2.so.2", providers[0].DATLibrary)
	}
	ran := testenv.Dtestx(t, "pair", "--build", dir)
	assert.Equal(t, 2, ran.Status)
	assert.Contains(t, ran.Stderr, "has no libdaploucm, only libdaploscm")
}

func TestTheCToolLoadsTheBuild(t *testing.T) {
	dir := prefix(t)
	audit := []string{"audit", "--sim", "--build", dir, "--json", "-", "--"}
	query := []string{"/usr/bin/dtestx", "-q", "-P", "soft-scm"}
	ran := testenv.Dtestx(t, append(audit, query...)...)
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stdout, dir+"/lib/libdaploscm.so.2")

	ran = testenv.Dtestx(t, append(append(audit, "env", "-u", "LD_LIBRARY_PATH"), query...)...)
	assert.Equal(t, 2, ran.Status, "%s", ran)
	assert.Regexp(t, `loaded \S+libdat2.so.2, which is not of --build`, ran.Stderr)
}
