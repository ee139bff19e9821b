// Package limit knows what this host allows a process, and how to have it allow more.
package limit

import (
	"fmt"
	"math"
	"os"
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
	// Ports are those from which the kernel picks for an outgoing TCP connection.
	Ports = Resource{name: "local TCP ports"}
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
	if r == Ports {
		return localPorts()
	}
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(r.id, &limit)
	return int(min(limit.Cur/r.unit, math.MaxInt32))
}

func localPorts() int {
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	var first, last int
	if _, err := fmt.Sscan(string(text), &first, &last); err != nil {
		return math.MaxInt32
	}
	return last - first + 1
}

// Need is nil if the limit allows that amount.
func (r Resource) Need(amount int) error {
	if amount == 0 || amount <= r.Limit() {
		return nil
	}
	return fmt.Errorf("a process of this run needs %d %s, and the limit is %d\n  fix: %s",
		amount, r.name, r.Limit(), r.fix())
}

// RanOut is the error for a process that was refused more. It names no limit, since that may be another host's.
func (r Resource) RanOut() error {
	fix := r.fix()
	if r == Threads {
		fix += "; each thread also needs address space (`ulimit -v`)"
	}
	return fmt.Errorf("the host ran out of %s, so there is no verdict\n  fix: %s",
		strings.TrimPrefix(r.name, "KiB of "), fix)
}

func (r Resource) fix() string {
	how := fmt.Sprintf("raise `ulimit -H %s`, as root or with %s in /etc/security/limits.conf", r.flag, r.item)
	switch r {
	case Ports:
		how = "widen the sysctl net.ipv4.ip_local_port_range, or wait a minute for the ports of closed connections"
	case Threads:
		how += ", and any pids.max of the container's or the job's cgroup"
	}
	return how + ", or ask for a smaller run"
}

// Of returns the resource whose lack an error number stands for, when it comes from making a descriptor, a
// process, a thread or a connection.
func Of(errno syscall.Errno) (Resource, bool) {
	r, found := map[syscall.Errno]Resource{
		unix.EMFILE: Descriptors, unix.ENFILE: Descriptors, unix.EAGAIN: Threads, unix.ENOMEM: AddressSpace,
		unix.EADDRNOTAVAIL: Ports,
	}[errno]
	return r, found
}
