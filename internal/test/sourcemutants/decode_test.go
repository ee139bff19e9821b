package sourcemutants

import (
	"path/filepath"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/stretchr/testify/require"
)

// decodeAll reads each TOML file of a folder of testdata, and refuses keys that it does not know.
func decodeAll[F any](t *testing.T, folder string) []F {
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*.toml"))
	require.NoError(t, err)
	files := make([]F, len(paths))
	for i, path := range paths {
		keys, err := toml.DecodeFile(path, &files[i])
		require.NoError(t, err, path)
		require.Empty(t, keys.Undecoded(), path)
	}
	return files
}
