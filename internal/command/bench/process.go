package bench

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// MaxCPU is the highest core that a side can be pinned to.
const MaxCPU = 1023

// pin binds every thread of this process to one core, and so those that it starts later.
func pin(cpu int) error {
	var only unix.CPUSet
	only.Set(cpu)
	// A thread may start another before it is reached, so go on until a pass finds no new one.
	pinned := map[int]bool{}
	for before := -1; before < len(pinned); {
		before = len(pinned)
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return fmt.Errorf("--cpu %d: %w", cpu, err)
		}
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			if err := unix.SchedSetaffinity(id, &only); err != nil && !errors.Is(err, unix.ESRCH) {
				return fmt.Errorf("--cpu %d: there is no such CPU, or this process may not use it (%w)", cpu, err)
			}
			pinned[id] = true
		}
	}
	return nil
}

// mayLockAnything reports whether the memlock limit does not bind this process.
func mayLockAnything() bool {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	return unix.Capget(&header, &sets[0]) == nil && sets[0].Effective&(1<<unix.CAP_IPC_LOCK) != 0
}
