package datconf

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "dat.conf")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o400))
	return path
}

func TestOverrideChoosesTheFile(t *testing.T) {
	path := write(t, sound)
	t.Setenv(OverrideVariable, path)
	file, err := Load()
	require.NoError(t, err)
	assert.Equal(t, path, file.Path)
	assert.True(t, file.Override)
	assert.Len(t, file.Named("rack-u"), 1)
}

func TestWhatIsNoRegistryIsRefused(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	for path, want := range map[string]string{
		"":                          "set but empty",
		pipe:                        "not a regular file",
		t.TempDir():                 "not a regular file",
		pipe + ".absent":            "no such file",
		write(t, sound+"\nELF\x00"): "line 2 holds a NUL",

		write(t, strings.Repeat("#", MaxBytes+1)):  "limit is 1 MiB",
		write(t, strings.Repeat("\n", MaxLines+1)): "limit is 10000",
	} {
		t.Setenv(OverrideVariable, path)
		_, err := Load()
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, OverrideVariable)
	}
}

func TestSearchPathsComeFromTheLibrary(t *testing.T) {
	paths := searchPaths("")
	assert.Equal(t, fallbackPath, paths[len(paths)-1], "libdat2 tries it last")
	assert.Equal(t, SystemPaths, searchPaths(write(t, "no library")))
}
