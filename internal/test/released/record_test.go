package released

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var release = flag.String("release", "", "record the release that is checked out and built in this `folder`")

// recorded returns a file of testdata. With -release, describe writes it first.
func recorded(t *testing.T, name string, describe func(checkout string) []string) string {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *release != "" {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(describe(*release), "\n")+"\n"), 0o644))
	}
	text := read(t, path)
	require.NotEmpty(t, strings.TrimSpace(text), path)
	return text
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// missing is what was promised and is not present.
func missing(promised, present []string) []string {
	return slices.DeleteFunc(promised, func(promise string) bool { return slices.Contains(present, promise) })
}
