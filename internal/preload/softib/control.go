package softib

// #include "c/control.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/host/scratch"
)

const (
	controlBytes = C.sizeof_struct_sib_control
	wireBytes    = int64(C.SIB_MAX_MEMBERS) * C.SIB_MAX_MEMBERS * C.SIB_RING_BYTES
)

// control is the mapped control file, which every process of a fabric shares.
type control C.struct_sib_control

// writeFiles lays out a new fabric in dir. The control file appears last, and whole.
func writeFiles(dir string, options Options) error {
	device, err := deviceFor(options.Profile)
	if err != nil {
		return err
	}
	header := &C.struct_sib_control{
		magic: C.SIB_MAGIC, version: C.SIB_VERSION, profile: device,
		seed: C.uint64_t(options.Seed), ranks_per_node: C.uint32_t(max(options.RanksPerNode, 1)),
	}
	putString(header.profile_name[:], cmp.Or(options.Profile, DefaultProfile))
	if options.Trace {
		header.tracing = 1
	}
	path := filepath.Join(dir, C.SIB_CONTROL_FILE)
	settings := unsafe.Slice((*byte)(unsafe.Pointer(header)), unsafe.Offsetof(header.members))
	err = errors.Join(makeFile(filepath.Join(dir, C.SIB_WIRE_FILE), nil, 0, wireBytes),
		makeFile(path+".new", settings, controlBytes, controlBytes))
	if err != nil {
		return fmt.Errorf("no room for the software fabric (%s moves it): %w", scratch.RootVariable, err)
	}
	return os.Rename(path+".new", path)
}

// makeFile makes a sparse file. Reserving makes a full file system an error here, and not a SIGBUS later.
func makeFile(path string, start []byte, reserve, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(start)
	if reserve > 0 && errors.Is(allocate(file, reserve), unix.ENOSPC) {
		err = &os.PathError{Op: "reserve", Path: path, Err: unix.ENOSPC}
	}
	return errors.Join(err, file.Truncate(size), file.Close())
}

// allocate goes on after a signal, which in /dev/shm would leave nothing reserved.
func allocate(file *os.File, size int64) error {
	for {
		if err := unix.Fallocate(int(file.Fd()), 0, 0, size); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func mapControl(dir string) (*control, error) {
	file, err := os.OpenFile(filepath.Join(dir, C.SIB_CONTROL_FILE), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	foreign := fmt.Errorf("%s is not a fabric of this version of dtestx", dir)
	if info.Size() != controlBytes {
		return nil, foreign
	}
	mapping, err := unix.Mmap(int(file.Fd()), 0, controlBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", file.Name(), err)
	}
	c := (*control)(unsafe.Pointer(&mapping[0]))
	if c.magic != C.SIB_MAGIC || c.version != C.SIB_VERSION {
		return nil, errors.Join(foreign, c.unmap())
	}
	return c, nil
}

func (c *control) unmap() error {
	return unix.Munmap(unsafe.Slice((*byte)(unsafe.Pointer(c)), controlBytes))
}

func (c *control) node(rank int) int { return rank / int(c.ranks_per_node) }

func shared32(word *C.uint32_t) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(word)) }
func shared64(word *C.uint64_t) *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(word)) }

// putString fills a zeroed C array, and leaves its last byte 0.
func putString(array []C.char, text string) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&array[0])), len(array)-1), text)
}

func getString(array []C.char) string {
	return unix.ByteSliceToString(unsafe.Slice((*byte)(unsafe.Pointer(&array[0])), len(array)))
}
