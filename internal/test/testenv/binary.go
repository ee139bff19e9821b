// Package testenv gives tests the built command, the software fabric, a C compiler and networks
// of their own. Whatever is missing fails the test; nothing is skipped.
package testenv

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/preload/native"
)

// binaryVariable hands the built command to a test's child process.
const binaryVariable = "DTESTX_TEST_BINARY"

// Root is the repository's folder.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	require.NoError(t, err)
	return root
}

var findRoot = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(module))), err
})

// Binary returns the path of dtestx, built from the present sources.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildBinary()
	require.NoError(t, err)
	return path
}

var buildBinary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv(binaryVariable); path != "" {
		return path, nil
	}
	root, err := findRoot()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, ".cache", "test")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	// Test packages run side by side. One links the binary, and the rest find it up to date.
	lock, err := scratch.Lock(dir, unix.LOCK_EX)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	path := filepath.Join(dir, "dtestx")
	build := exec.Command("go", "build", "-o", path, "./dtestx")
	build.Dir, build.Env = root, append(os.Environ(), "LD_PRELOAD=")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build dtestx: %w\n%s", err, output)
	}
	return path, dependOnSources(root)
})

// dependOnSources lists every folder, which makes `go test` drop its cached result when a file
// in any of them changes.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}

// CC compiles a C program, given its sources and then its flags, and returns its path.
func CC(t testing.TB, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), strings.TrimSuffix(filepath.Base(args[0]), ".c"))
	compiler := append(native.Compiler(), "-std=gnu11", "-g", "-O1", "-pthread", "-D_GNU_SOURCE",
		"-Wall", "-Wextra", "-Werror", "-o", path)
	cmd := exec.Command(compiler[0], append(compiler[1:], args...)...)
	cmd.Env = append(os.Environ(), "LD_PRELOAD=")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}
