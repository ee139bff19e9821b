package daplbuild

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// folder makes empty files, and links that are given as NAME>TARGET.
func folder(t *testing.T, files string) string {
	top := filepath.Join(t.TempDir(), "a [build]")
	require.NoError(t, os.Mkdir(top, 0o755))
	for file := range strings.FieldsSeq(files) {
		name, target, isLink := strings.Cut(file, ">")
		path := filepath.Join(top, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, nil, 0o644))
		}
	}
	return top
}

func tree(at string) string {
	return at + "dat/udat/.libs/libdat2.so.2.0.0 " + at + "dapl/udapl/.libs/libdaploucm.so.2.0.0 "
}

func installed(at string) string { return at + "libdat2.so.2 " + at + "libdaploucm.so.2 " }

func TestEveryLayoutIsFound(t *testing.T) {
	for files, want := range map[string]string{
		tree(""):                               "dapl/udapl/.libs/libdaploucm.so.2.0.0",
		tree("") + installed("stage/usr/lib/"): "dapl/udapl/.libs/libdaploucm.so.2.0.0",
		tree("out/debug/") + "dat/udat/udat.c": "out/debug/dapl/udapl/.libs/libdaploucm.so.2.0.0",
		installed(""):                          "libdaploucm.so.2",
		installed("lib/") + "lib64>lib":        "lib/libdaploucm.so.2",
		installed("usr/local/lib/"):            "usr/local/lib/libdaploucm.so.2",
		installed("usr/lib/x86_64-linux-gnu/"): "usr/lib/x86_64-linux-gnu/libdaploucm.so.2",
		installed("") + "libdaploucm.so.3 libdaploucm.so>libdaploucm.so.3 libdaploucm.so.3T": "libdaploucm.so.3",
	} {
		top := folder(t, files)
		build, err := Find(top)
		require.NoError(t, err, files)
		got, err := build.Provider("/elsewhere/libdaploucm.so.2")
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(top, want), got)
		assert.Contains(t, build.DAT, "libdat2.so.2")
		_, err = build.Provider("libdaploscm.so.2")
		assert.ErrorContains(t, err, "has no libdaploscm, only libdaploucm")
	}
}

func TestAFolderWithoutOneBuildSaysWhy(t *testing.T) {
	for files, want := range map[string]string{
		"":                                       "there is no libdat2.so in it",
		"dat/udat/udat.c":                        "it is the source",
		"dat/udat/udat.c config.status":          "configured, but not built",
		"config.status dat/udat/.libs/libdat2.a": "only static libraries",
		"dat/udat/.libs/libdat2.so":              "has no provider",
		"libdaploucm.so.2":                       "has no libdat2",
		"libdat2.so>gone":                        "leads nowhere",
		tree("a/") + tree("b/"):                  "holds 2 builds",
		installed("lib/") + installed("lib32/"):  "holds 2 builds",
		installed("") + "libdat2.so.3":           "two versions of libdat2",
	} {
		_, err := Find(folder(t, files))
		assert.ErrorContains(t, err, want, files)
	}
	_, err := Find(filepath.Join(folder(t, "file"), "file"))
	assert.ErrorContains(t, err, "must be a folder")
}
