// Package scratch makes private working folders that do not outlive their owner: one that a
// killed process left behind is removed by the next run.
package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// RootVariable names the environment variable that moves Root.
const RootVariable = "DTESTX_TMPDIR"

// ErrFull is the remedy for a Root without room.
var ErrFull = errors.New("  fix: free some room for the working files, or move them with " + RootVariable)

// ownedPrefix starts the name of every folder that New makes, and that a sweep may remove.
const ownedPrefix = "run-"

// Dir is a private folder. Its owner holds a lock on it, which the kernel drops when the owner dies.
type Dir struct {
	// Path is the folder's absolute path.
	Path string

	lock *os.File
}

var sweepOnce sync.Once

// Root returns the user's private folder for working files, in memory where the host allows.
func Root() (string, error) {
	parent := os.Getenv(RootVariable)
	if parent == "" {
		parent = "/dev/shm"
		if unix.Access(parent, unix.W_OK|unix.X_OK) != nil {
			parent = os.TempDir()
		}
	}
	root, err := filepath.Abs(filepath.Join(parent, fmt.Sprintf("dtestx-%d", os.Getuid())))
	if err != nil {
		return "", err
	}
	if err := MakePrivate(root); err != nil {
		return "", fmt.Errorf("no folder for working files (set %s): %w", RootVariable, err)
	}
	return root, nil
}

// New makes a folder below Root, whose name includes kind.
func New(kind string) (*Dir, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	sweepOnce.Do(func() { Sweep(root) })
	// A sweep must not see the folder between its creation and its lock.
	guard, err := Lock(root, unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer func() { _ = guard.Close() }()
	path, err := os.MkdirTemp(root, ownedPrefix+kind+"-")
	if err != nil {
		return nil, err
	}
	lock, err := Lock(path, unix.LOCK_SH)
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return &Dir{Path: path, lock: lock}, nil
}

// Close removes the folder and all that it holds. It is idempotent.
func (d *Dir) Close() error {
	if d == nil || d.lock == nil {
		return nil
	}
	err := errors.Join(os.RemoveAll(d.Path), d.lock.Close())
	d.lock = nil
	return err
}

// Sweep removes the folders below root on which no process holds a lock. Any process may keep a
// folder alive by holding a shared flock on it.
func Sweep(root string) {
	guard, err := Lock(root, unix.LOCK_EX|unix.LOCK_NB)
	if err != nil {
		return // Another process is at work here; a later run sweeps.
	}
	defer func() { _ = guard.Close() }()
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ownedPrefix) {
			continue
		}
		path := filepath.Join(root, entry.Name())
		if orphan, err := Lock(path, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			_ = os.RemoveAll(path)
			_ = orphan.Close()
		}
	}
}

// MakePrivate creates dir if need be, and checks that nobody else owns it or can write to it.
func MakePrivate(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() || info.Mode().Perm()&0o022 != 0 {
		return fmt.Errorf("%s is not a private folder of this user", dir)
	}
	return nil
}

// Lock opens a folder and takes a flock of the kind how on it, which lasts until the file is closed.
func Lock(path string, how int) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(file.Fd()), how)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), file.Close())
	}
	return file, nil
}
