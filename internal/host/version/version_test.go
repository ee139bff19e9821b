package version

import (
	"os"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommit(t *testing.T) {
	assert.Equal(t, "0123456789ab (modified)", commitOf(&debug.BuildInfo{Settings: []debug.BuildSetting{
		{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.modified", Value: "true"},
	}}))
	downloaded := debug.Module{Version: "v0.0.0-20260101000000-0123456789ab"}
	assert.Equal(t, "0123456789ab", commitOf(&debug.BuildInfo{Main: downloaded}))
	assert.Equal(t, unknown, commitOf(&debug.BuildInfo{Main: debug.Module{Version: "v1.0.0"}}))
}

func TestFullNamesLibdat2WithoutLoadingIt(t *testing.T) {
	assert.Regexp(t, `\nlibdat2 /\S+/libdat2\.so\.2\S* \(`, Full())
	maps, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	assert.NotContains(t, string(maps), "libdat2")
	assert.Equal(t, "not found", DAT("/absent/libdat2.so.2").String())
}
