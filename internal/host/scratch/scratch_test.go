package scratch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASweepRemovesOnlyOrphans(t *testing.T) {
	t.Setenv(RootVariable, t.TempDir())
	held, err := New("held")
	require.NoError(t, err)
	orphan, err := New("orphan")
	require.NoError(t, err)
	require.NoError(t, orphan.lock.Close()) // As the kernel does when the owner is killed.

	Sweep(filepath.Dir(held.Path))
	assert.DirExists(t, held.Path)
	assert.NoDirExists(t, orphan.Path)

	require.NoError(t, held.Close())
	assert.NoDirExists(t, held.Path)
	assert.NoError(t, held.Close())
}

func TestAFolderThatOthersCanWriteIsRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o777))
	assert.ErrorContains(t, MakePrivate(dir), "not a private folder")
}
