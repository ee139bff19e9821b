package softib

// #include "c/control.h"
import "C"

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/host/scratch"
)

// defaultName has the prefix of the folders that scratch.Sweep removes once nobody locks them.
var defaultName = fmt.Sprintf("run-fabric-default-v%d", C.SIB_VERSION)

// Default joins the user's shared fabric, on which separately started programs meet. It exists
// while any process holds a handle on it.
func Default() (*Fabric, error) {
	root, err := scratch.Root()
	if err != nil {
		return nil, err
	}
	scratch.Sweep(root)
	// The lock on the root keeps sweeps, and other processes that make or remove the fabric, away.
	guard, err := scratch.Lock(root, unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer func() { _ = guard.Close() }()
	dir := filepath.Join(root, defaultName)
	if err := scratch.MakePrivate(dir); err != nil {
		return nil, err
	}
	hold, err := scratch.Lock(dir, unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	if _, err = os.Stat(filepath.Join(dir, C.SIB_CONTROL_FILE)); errors.Is(err, fs.ErrNotExist) {
		err = writeFiles(dir, Options{})
	}
	if err != nil {
		return nil, errors.Join(err, hold.Close())
	}
	// A failed attach releases while the guard is held, so it must not wait for the guard.
	fabric, err := attach(dir, hold.Close)
	if err == nil {
		fabric.release = func() error { return errors.Join(removeIfLast(hold), hold.Close()) }
	}
	return fabric, err
}

func removeIfLast(hold *os.File) error {
	guard, err := scratch.Lock(filepath.Dir(hold.Name()), unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer func() { _ = guard.Close() }()
	// A refused upgrade drops the shared lock, so the last of several leavers always succeeds.
	if unix.Flock(int(hold.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return nil
	}
	return os.RemoveAll(hold.Name())
}
