// Package threads tells a process that has nothing to do from one that a busy machine holds up. A thread that
// waits for a processor neither sleeps nor uses processor time, so load delays these answers and changes none.
package threads

import (
	"bytes"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Process is another process, whose threads work for this one.
type Process struct {
	AtRest func() bool
	Used   func() time.Duration
}

var other = Process{AtRest: func() bool { return true }, Used: func() time.Duration { return 0 }}

// Include makes AtRestAfter, UsedByAll and Await count another process too. Call it before any of them.
func Include(p Process) { other = p }

// UsedElsewhere is the processor time that the included process has used.
func UsedElsewhere() time.Duration { return other.Used() }

// List returns the ids of this process's threads, oldest first.
func List() ([]int, error) {
	folder, err := unix.Open("/proc/self/task", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(folder) }()
	var ids []int
	for entries := make([]byte, 1024); ; {
		size, err := unix.ReadDirent(folder, entries)
		if size <= 0 {
			return ids, err
		}
		_, _, names := unix.ParseDirent(entries[:size], -1, nil)
		for _, name := range names {
			id, _ := strconv.Atoi(name)
			ids = append(ids, id)
		}
	}
}

// Status returns a thread's name, and whether it sleeps now. A thread that has ended has neither.
func Status(id int) (name string, asleep bool) {
	// Cases ask this often, and package os would make three more system calls of it.
	file, err := unix.Open("/proc/self/task/"+strconv.Itoa(id)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", false
	}
	defer func() { _ = unix.Close(file) }()
	var stat [64]byte
	_, _ = unix.Read(file, stat[:])
	open, closed := bytes.IndexByte(stat[:], '('), bytes.LastIndexByte(stat[:], ')')
	if closed < 0 {
		return "", false
	}
	return string(stat[open+1 : closed]), bytes.HasPrefix(stat[closed+1:], []byte(" S"))
}

// Asleep reports whether a thread sleeps now.
func Asleep(id int) bool {
	_, asleep := Status(id)
	return asleep
}

// Pause sleeps in the kernel. Go's own sleep would wake other threads.
func Pause(d time.Duration) {
	span := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&span, nil)
}

// AtRestAfter pauses, and reports whether every other thread then sleeps.
func AtRestAfter(pause time.Duration) bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	Pause(pause)
	self := unix.Gettid()
	ids, err := List()
	for age, id := range ids {
		if id != self && (age != monitor || !hadATurn(id)) && !Asleep(id) {
			return false
		}
	}
	return err == nil && other.AtRest()
}

// monitor is the place of Go's monitor thread in List. The end of each pause wakes it, so on a busy machine it is
// seldom seen asleep. It has no work but to hand on that of others, for which a turn on a processor is enough.
const monitor = 1

var monitorUsed atomic.Int64

// hadATurn reports whether the monitor has run since the last look.
func hadATurn(id int) bool {
	used := int64(Used(id))
	return monitorUsed.Swap(used) < used
}

// Used is the processor time that a thread has used.
func Used(id int) time.Duration {
	// This is the clock that pthread_getcpuclockid would name.
	const perThreadScheduler = 6
	return clock(int32(^id<<3 | perThreadScheduler))
}

// UsedByAll is the processor time that the process has used.
func UsedByAll() time.Duration { return clock(unix.CLOCK_PROCESS_CPUTIME_ID) + UsedElsewhere() }

func clock(id int32) time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(id, &used)
	return time.Duration(used.Nano())
}

// Await polls until done, and reports whether it was. It gives up once the process has been at rest for that
// long, or its other threads have used spin of processor time.
func Await(rest, spin time.Duration, done func() bool) bool {
	const first, longest = 50 * time.Microsecond, 20 * time.Millisecond
	if done() { // The first lock makes the runtime start a thread.
		return true
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	usedByOthers := func() time.Duration { return UsedByAll() - Used(unix.Gettid()) }
	rested, before := time.Duration(0), usedByOthers()
	for pause := first; !done(); pause = min(2*pause, longest) {
		if rested > rest || usedByOthers()-before > spin {
			return false
		}
		if AtRestAfter(pause) {
			rested += pause
		}
	}
	return true
}
