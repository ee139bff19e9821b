// Package limit knows what this host allows a process, and how to have it allow more.
package limit

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Resource is something of which a process may have only so much.
type Resource struct {
	id int
	// name is plural, flag is that of ulimit, and item that of limits.conf.
	name, flag, item string
	unit             uint64
}

// The resources that a run can use up.
var (
	Descriptors  = Resource{unix.RLIMIT_NOFILE, "open files", "-n", "nofile", 1}
	Threads      = Resource{unix.RLIMIT_NPROC, "processes and threads", "-u", "nproc", 1}
	AddressSpace = Resource{unix.RLIMIT_AS, "KiB of address space", "-v", "as", 1 << 10}
)

// Raise lifts this process's soft limits to its hard ones, for it and its children. Go does so for descriptors.
func Raise() {
	for _, id := range []int{Threads.id, AddressSpace.id, unix.RLIMIT_MEMLOCK} {
		var limit unix.Rlimit
		if unix.Getrlimit(id, &limit) == nil {
			_ = unix.Setrlimit(id, &unix.Rlimit{Cur: limit.Max, Max: limit.Max}) // If not, the run may still fit.
		}
	}
}

// Limit is the soft limit, in the unit of ulimit.
func (r Resource) Limit() int {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(r.id, &limit)
	return int(min(limit.Cur/r.unit, math.MaxInt32))
}

// Need is nil if the limit allows that amount.
func (r Resource) Need(amount int) error {
	if amount <= r.Limit() {
		return nil
	}
	return fmt.Errorf("a process of this run needs %d %s, and the limit is %d\n  fix: %s",
		amount, r.name, r.Limit(), r.fix())
}

// RanOut is the error for a process that was refused more. It names no limit, since that may be another host's.
func (r Resource) RanOut() error {
	fix := r.fix()
	if r == Threads {
		fix += "; a container or a job may also have a limit in its cgroup's pids.max, " +
			"and each thread needs address space (`ulimit -v`)"
	}
	return fmt.Errorf("the host ran out of %s, so there is no verdict\n  fix: %s",
		strings.TrimPrefix(r.name, "KiB of "), fix)
}

func (r Resource) fix() string {
	return fmt.Sprintf("raise `ulimit -H %s`, as root or with %s in /etc/security/limits.conf, or ask for a smaller run",
		r.flag, r.item)
}

// Of returns the resource whose lack an error number stands for, when it comes from making a descriptor, a
// process or a thread.
func Of(errno syscall.Errno) (Resource, bool) {
	r, found := map[syscall.Errno]Resource{
		unix.EMFILE: Descriptors, unix.ENFILE: Descriptors, unix.EAGAIN: Threads, unix.ENOMEM: AddressSpace,
	}[errno]
	return r, found
}

// What a command keeps for itself, and what it and the workers take for each job of a few ranks.
const (
	ownDescriptors, jobDescriptors = 32, 24
	ownThreads, jobThreads         = 16, 48
)

// Jobs is how many jobs the limits leave room for at once. It is at least 1.
func Jobs() int {
	return max(1, min((Descriptors.Limit()-ownDescriptors)/jobDescriptors, (freeThreads()-ownThreads)/jobThreads))
}

// freeThreads is the room under the user's limit, and under that of each cgroup above this process.
func freeThreads() int {
	free := Threads.Limit()
	if plenty := 1 << 14; free < plenty {
		free -= usersThreads()
	}
	membership, _ := os.ReadFile("/proc/self/cgroup")
	_, group, _ := strings.Cut(string(membership), "0::")
	for dir := "/sys/fs/cgroup" + strings.TrimSpace(group); dir != "/sys/fs"; dir = filepath.Dir(dir) {
		if most, limited := numberIn(dir + "/pids.max"); limited {
			used, _ := numberIn(dir + "/pids.current")
			free = min(free, most-used)
		}
		if dir == "/" { // A cgroup outside this namespace has .. in its name.
			break
		}
	}
	return free
}

func usersThreads() (count int) {
	folders, _ := filepath.Glob("/proc/[0-9]*/task")
	for _, folder := range folders {
		var stat unix.Stat_t
		if unix.Stat(folder, &stat) == nil && int(stat.Uid) == os.Getuid() {
			count += int(stat.Nlink) - len([]string{".", ".."})
		}
	}
	return count
}

func numberIn(path string) (int, bool) {
	text, _ := os.ReadFile(path)
	number, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return number, err == nil
}
