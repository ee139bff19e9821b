//go:build mutants

package mutants

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// bug is one use of BUG or BUG_IN in testdata/bugs.
type bug struct {
	name     string
	provider harness.Kind
	// general is true if any provider can have it.
	general bool
}

func (b bug) area() string {
	area, _, _ := strings.Cut(b.name, "/")
	return area
}

var bugMacro = regexp.MustCompile(`\bBUG(?:\(|_IN\((ucm|scm|cma),)\s*"([a-z]+/[a-z0-9-]+)"\)`)

func sources(t *testing.T, folder string) []string {
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*.c"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func allBugs(t *testing.T) []bug {
	var bugs []bug
	for _, path := range sources(t, "bugs") {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		matches := bugMacro.FindAllStringSubmatch(string(source), -1)
		require.Len(t, matches, strings.Count(string(source), "BUG"), "%s has a malformed BUG", path)
		for _, match := range matches {
			bugs = append(bugs, bug{match[2], cmp.Or(harness.Kind(match[1]), harness.UCM), match[1] == ""})
		}
	}
	return bugs
}

// notOnIWARP are the bugs that nothing sets off in cma on an iWARP device.
var notOnIWARP = []string{
	// It has six segments, and one for a read.
	"read/last-segment-left-out", "recv/16-segments-at-most", "send/long-segment-list-cut",
	"write/ninth-segment-repeats-the-first",
	// rdmacm makes and moves the queue pairs, and those have none of InfiniBand's attributes.
	"fault/failed-transition-leaks-queue-pair", "ia/partition-key-in-host-order", "ia/retry-setting-used-twice",
	"ia/service-level-ignored", "ia/traffic-class-ignored", "limits/receive-queue-one-short",
	// These are in ucm's messages, at its limit of private data, or in UD.
	"cr/longest-reject-leaks", "cr/longest-reply-loses-a-byte", "fault/lost-rtu-not-sent-again",
	"fault/request-resent-only-once", "fault/resent-reply-loses-the-peer", "ia/passive-qpn-wrong",
}

// onIWARP keeps the bugs that cma can show there, without InfiniBand's extensions.
func onIWARP(bugs []bug) (kept []bug) {
	extensions := []string{"atomic", "dtestx", "explore", "ext", "immed", "lifecycle", "ud"}
	for _, b := range bugs {
		impossible := slices.Contains(extensions, b.area()) || slices.Contains(notOnIWARP, b.name)
		if (b.general || b.provider == harness.CMA) && !impossible {
			kept = append(kept, bug{name: b.name, provider: harness.CMA})
		}
	}
	return kept
}

// sample draws bugs of different areas.
func sample(bugs []bug, size int, seed uint64) []bug {
	var drawn []bug
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(bugs)) {
		sameArea := func(b bug) bool { return b.area() == bugs[i].area() }
		if len(drawn) < size && !slices.ContainsFunc(drawn, sameArea) {
			drawn = append(drawn, bugs[i])
		}
	}
	return drawn
}

func TestEveryAreaHasBugsWithNamesOfTheirOwn(t *testing.T) {
	names, planted, listed := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, b := range allBugs(t) {
		assert.False(t, names[b.name], "two bugs are called %s", b.name)
		names[b.name], planted[b.area()] = true, true
	}
	list := testenv.Dtestx(t, "check", "--list")
	require.Zero(t, list.Status, list)
	for line := range strings.Lines(list.Stdout) {
		if area, _, isCase := strings.Cut(line, "/"); isCase {
			listed[area] = true
		}
	}
	delete(listed, "abi") // Its bugs are in how a library is linked, and its own tests plant them.
	assert.Equal(t, listed, planted)
}
