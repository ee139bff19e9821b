package testenv

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// ListenFirst is a program that runs its arguments so that no stock client among their processes
// connects before its server listens, over TCP, rdmacm or DAT. Put it after `sim --` or `audit --`.
func ListenFirst(t testing.TB) string {
	t.Helper()
	path := script(t, "listen-first.sh")
	ran := Run(t, Command(t, path, "true")) // The first run compiles, which an audit should not see.
	require.Zero(t, ran.Status, "%s", ran)
	return path
}

// TwoSides is a program with the arguments SERVER CLIENT FLAGS..., each side our dtestx or the C one.
// It fails if either side does. A C client needs ListenFirst.
func TwoSides(t testing.TB) string { return script(t, "two-sides.sh") }

func script(t testing.TB, name string) string {
	return filepath.Join(Root(t), "internal", "test", "testenv", "testdata", name)
}
