package softib

// #include "c/control.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"

	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/preload/fault"
)

// Variable names the environment variable that holds the folder of a process's fabric.
const Variable = C.SIB_ENV_FABRIC

// NoRoom is in the stderr of a process whose traffic had to wait because the file system was full.
const NoRoom = C.SIB_NO_ROOM

// ErrClosed is the result of steering a fabric after Close.
var ErrClosed = errors.New("the software fabric is closed")

// Options describe a new fabric.
type Options struct {
	// Profile names one of Profiles. Empty means DefaultProfile.
	Profile string
	// RanksPerNode is how many consecutive ranks share a node and its LID. 0 means 1.
	RanksPerNode int
	// Faults are armed from the start.
	Faults []fault.Wire
	// Seed decides which messages a fault with a share picks.
	Seed uint64
	// Trace records ucm's connection messages.
	Trace bool
}

// Fabric is a handle on a fabric. Its methods are safe for concurrent use.
type Fabric struct {
	dir     string
	release func() error

	mu      sync.Mutex
	control *control    // nil once closed
	lids    map[int]int // by node
}

// Create makes a private fabric, which Close removes.
func Create(options Options) (*Fabric, error) {
	if options.RanksPerNode < 0 || options.RanksPerNode > MaxProcesses {
		return nil, fmt.Errorf("%d ranks per node: use 1 to %d", options.RanksPerNode, MaxProcesses)
	}
	dir, err := scratch.New("fabric")
	if err != nil {
		return nil, err
	}
	if err := writeFiles(dir.Path, options); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	fabric, err := attach(dir.Path, dir.Close)
	if err != nil {
		return nil, err
	}
	if err := fabric.Arm(options.Faults...); err != nil {
		return nil, errors.Join(err, fabric.Close())
	}
	return fabric, nil
}

// Inherited returns the fabric that this process was started on, if any. Closing the handle
// leaves the fabric as it is.
func Inherited() (*Fabric, bool) {
	dir := os.Getenv(Variable)
	if dir == "" {
		return nil, false
	}
	fabric, err := attach(dir, func() error { return nil })
	return fabric, err == nil
}

// attach takes over release, also when it fails.
func attach(dir string, release func() error) (*Fabric, error) {
	control, err := mapControl(dir)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	return &Fabric{dir: dir, release: release, control: control, lids: map[int]int{}}, nil
}

// Close lets go of the fabric. It is idempotent.
func (f *Fabric) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.control == nil {
		return nil
	}
	err := errors.Join(f.control.unmap(), f.release())
	f.control = nil
	return err
}

// with runs use on the control file, unless the fabric is closed.
func (f *Fabric) with(use func(*control) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.control == nil {
		return ErrClosed
	}
	return use(f.control)
}

// Dir is the fabric's folder.
func (f *Fabric) Dir() string { return f.dir }

// Profile names the fabric's device profile.
func (f *Fabric) Profile() (name string) {
	_ = f.with(func(c *control) error {
		name = getString(c.profile_name[:])
		return nil
	})
	return name
}

// Env returns the settings, apart from LD_PRELOAD, that put a process and its children on the
// fabric. They take their ranks in the order in which they first list the devices.
func (f *Fabric) Env() []string { return f.env("", "") }

// RankEnv is Env for a process with a given rank. A process that is started again with the same
// rank, from the same handle, has the same LID.
func (f *Fabric) RankEnv(rank int) []string {
	return f.env(strconv.Itoa(rank), strconv.Itoa(f.lid(rank)))
}

func (f *Fabric) env(rank, lid string) []string {
	return []string{Variable + "=" + f.dir, C.SIB_ENV_RANK + "=" + rank, C.SIB_ENV_LID + "=" + lid}
}

// lid draws from the fabric's counter, so that jobs which share a fabric do not share LIDs.
func (f *Fabric) lid(rank int) (lid int) {
	_ = f.with(func(c *control) error {
		node := c.node(rank)
		if f.lids[node] == 0 {
			f.lids[node] = int((shared32(&c.next_ranked_lid).Add(1)-1)%C.SIB_RANKED_LIDS) + 1
		}
		lid = f.lids[node]
		return nil
	})
	return lid
}
