package limit

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// freeThreads is the room under the user's limit, and under that of each cgroup above this process.
func freeThreads() int {
	free := Threads.Limit()
	if os.Getuid() == 0 { // The limit does not bind root.
		free = math.MaxInt32
	} else if free < plenty {
		free -= usersThreads()
	}
	membership, _ := os.ReadFile("/proc/self/cgroup")
	for marker, root := range map[string]string{"\n0::": "/sys/fs/cgroup", ":pids:": "/sys/fs/cgroup/pids"} {
		_, rest, _ := strings.Cut("\n"+string(membership), marker)
		group, _, _ := strings.Cut(rest, "\n")
		// A cgroup outside this namespace has .. in its name, and so lies outside the root.
		for dir := filepath.Join(root, group); strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
			if most, limited := numberIn(dir + "/pids.max"); limited {
				used, _ := numberIn(dir + "/pids.current")
				free = min(free, most-used)
			}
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

// Starved is the most time that a thread of a process has spent ready to run, but without a processor.
func Starved(pid int) (longest time.Duration) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		var ran, waited int64
		_, _ = fmt.Sscan(string(text), &ran, &waited)
		longest = max(longest, time.Duration(waited))
	}
	return longest
}
