package ledger

// #include "c/record.h"
import "C"

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// stackPatience is how long threads have to answer. One that is stopped never does.
const stackPatience = 2 * time.Second

// Stacks returns the native stacks of a live process, as text. It interrupts the process's system
// calls, so it is for one that is about to be killed.
func Stacks(dir string, pid int) (string, error) {
	stacks, silent, err := Threads(dir, pid)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, stack := range stacks {
		// An idle thread of the Go runtime has one frame, and nothing to tell.
		if stack.During != InApplication || len(stack.Frames) > 1 {
			text.WriteString(stack.String())
		}
	}
	if silent > 0 {
		fmt.Fprintf(&text, "%d threads did not answer\n", silent)
	}
	return text.String(), nil
}

// Threads is Stacks as data: the stacks, those inside DAT calls first, and how many threads gave none.
func Threads(dir string, pid int) (stacks []Stack, silent int, err error) {
	path, before, err := findRecord(dir, pid)
	if err != nil {
		return nil, 0, err
	}
	asked, err := signalThreads(pid, syscall.Signal(before.c.stack_signal))
	if err != nil {
		return nil, 0, err
	}
	for deadline := time.Now().Add(stackPatience); ; time.Sleep(2 * time.Millisecond) {
		expired := time.Now().After(deadline)
		now, err := readImage(path)
		if err != nil {
			return nil, 0, err
		}
		stacks = now.stacksSince(before.c.stacks_used)
		if len(stacks) >= min(asked, C.MAX_STACKS) || expired {
			break
		}
	}
	slices.SortFunc(stacks, func(a, b Stack) int {
		if order := slices.Index(activityNames, b.During) - slices.Index(activityNames, a.During); order != 0 {
			return order
		}
		return a.Thread - b.Thread
	})
	return stacks, max(asked-len(stacks), 0), nil
}

// stacksSince reads the ring of stacks. A slot is complete once it holds its own serial number.
func (m image) stacksSince(first C.uint32_t) (stacks []Stack) {
	for i := range m.c.stacks {
		if m.c.stacks[i].complete > first {
			stacks = append(stacks, m.stack(&m.c.stacks[i]))
		}
	}
	return stacks
}

// findRecord returns the record that pid has mapped. A process that has none has no handler
// either, and the signal would kill it.
func findRecord(dir string, pid int) (string, image, error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return "", image{}, fmt.Errorf("stacks of process %d: %w", pid, err)
	}
	paths, err := filesIn(dir, C.LEDGER_RECORD_SUFFIX)
	if err != nil {
		return "", image{}, err
	}
	for _, path := range paths {
		if !strings.Contains(string(maps), path[strings.LastIndexByte(path, '/'):]+"\n") {
			continue
		}
		if m, err := readImage(path); err == nil && int(m.c.pid) == pid {
			return path, m, nil
		}
	}
	return "", image{}, fmt.Errorf("process %d has made no DAT or verbs call, so the ledger cannot show its stacks", pid)
}

func signalThreads(pid int, signal syscall.Signal) (asked int, err error) {
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		return 0, fmt.Errorf("stacks of process %d: %w", pid, err)
	}
	for _, task := range tasks {
		if tid, err := strconv.Atoi(task.Name()); err == nil && unix.Tgkill(pid, tid, signal) == nil {
			asked++
		}
	}
	return asked, nil
}
