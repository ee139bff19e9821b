package launch

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/proc/worker"
)

// workerBelow returns the worker that a wrapper has started, or the wrapper if it is the worker itself.
func workerBelow(wrapper int) int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			_, parent := stateOf(pid)
			children[parent] = append(children[parent], pid)
		}
	}
	for queue := children[wrapper]; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", queue[0]))
		if _, arguments, _ := bytes.Cut(line, []byte{0}); string(arguments) == worker.Command+"\x00" {
			return queue[0]
		}
	}
	return wrapper
}

// stateOf returns the letter that proc(5) has for a process, and its parent. One that is gone is dead.
func stateOf(pid int) (state rune, parent int) {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if _, err := fmt.Sscanf(string(line[bytes.LastIndexByte(line, ')')+1:]), " %c %d", &state, &parent); err != nil {
		return 'X', 0
	}
	return state, parent
}

// signalBelow signals a worker that is not our child, and so cannot be waited for. It watches instead, for as
// long as a wrapper may take to pass the signal on.
func signalBelow(pid int, signal unix.Signal) {
	awaited := map[unix.Signal]string{unix.SIGKILL: "ZX", unix.SIGSTOP: "ZXTt"}[signal]
	_ = unix.Kill(pid, signal)
	for start := time.Now(); awaited != "" && time.Since(start) < grace; time.Sleep(time.Millisecond) {
		if state, _ := stateOf(pid); strings.ContainsRune(awaited, state) {
			return
		}
	}
}
