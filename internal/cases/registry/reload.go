package registry

import (
	"fmt"
	"maps"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(suite.Case{
		Name: "registry/reload-elsewhere", Basis: suite.Robustness, Run: reloadElsewhere,
		Rule: "An unloaded provider leaves nothing in the registry: it opens again when its library has to load at another address.",
	})
}

// A library usually loads where it was before, which makes a stale pointer into it good again.
func reloadElsewhere(t *suite.T) {
	a := fixture.Open(t)
	vacated := codeMappings(t)
	a.Close()
	remaining := codeMappings(t)
	maps.DeleteFunc(vacated, func(start, _ uintptr) bool { return remaining[start] != 0 })
	for start, size := range vacated {
		const flags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_FIXED_NOREPLACE
		// EEXIST means that something else has taken the place, which serves as well.
		if _, _, errno := unix.Syscall6(unix.SYS_MMAP, start, size, unix.PROT_NONE, flags, ^uintptr(0), 0); errno != 0 && errno != unix.EEXIST {
			t.CannotRun(fmt.Errorf("occupying the unloaded library's addresses: %w", errno))
		}
	}
	t.Step("open again")
	fixture.Ping(fixture.Pair(t))
}

// codeMappings gives the size of each executable mapping of this process, by its address.
func codeMappings(t *suite.T) map[uintptr]uintptr {
	text, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.CannotRun(err)
	}
	sizes := map[uintptr]uintptr{}
	for line := range strings.Lines(string(text)) {
		var start, end uintptr
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); err == nil && access == "r-xp" {
			sizes[start] = end - start
		}
	}
	return sizes
}
