package solib

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFindPrefersTheLibraryPath(t *testing.T) {
	installed, found := Find(DAT)
	require.True(t, found)
	assert.Contains(t, Strings(installed), "DAT_OVERRIDE")

	own := filepath.Join(t.TempDir(), DAT)
	require.NoError(t, os.Symlink(installed, own))
	t.Setenv("LD_LIBRARY_PATH", "/absent:"+filepath.Dir(own))
	path, _ := Find(DAT)
	assert.Equal(t, own, path)

	for _, name := range []string{"", "libabsent.so.1", "/absent/" + DAT, filepath.Dir(own)} {
		_, found = Find(name)
		assert.False(t, found, name)
	}
}
