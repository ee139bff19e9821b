package softib_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestScenarios(t *testing.T) {
	playAll(t, "default", []step{
		{"one_sided", 0}, {"without_cross_memory_calls", 0},
		{"dead_peer", 0}, {"stopped_peer", 0}, {"datagrams_to_stopped_peer", 0},
		{"sender_leaves", 0}, {"sender_leaves", 1}, {"sender_leaves", 2},
		{"threads", 0}, {"rings_shrink", 0}, {"close_leaves_nothing", 0},
		{"dead_handles", 0}, {"missing_verbs", 0}, {"xrc", 0},
		{"keys_swapped", 0}, {"keys_swapped", 1}, {"undefined_fields", 0}, {"undefined_fields", 1},
	})
}

func TestForkWithTheDeviceOpen(t *testing.T) {
	if *sanitizer == "thread" {
		t.Skip("ThreadSanitizer cannot start a thread in the child of a process that has several")
	}
	t.Parallel()
	play(t, newFabric(t, softib.Options{}).Env(), "fork_with_device_open", 0)
}

// The conformance scenarios walk the error paths of the verbs and of the connection manager.
func TestConformanceScenariosAreClean(t *testing.T) {
	if *sanitizer == "" {
		t.Skip("without a sanitizer, the conformance package runs them")
	}
	t.Parallel()
	program, err := buildProgram("conformance", "../../test/conformance/testdata/c/*.c")
	require.NoError(t, err)
	// Each one exits with its own objects still allocated. The scenarios in testdata are checked for leaks.
	env := append(newFabric(t, softib.Options{}).Env(), "ASAN_OPTIONS=detect_leaks=0")
	ran := testenv.Run(t, preloaded(t, env, program))
	assert.Zero(t, ran.Status, ran.Stderr)
	assert.NotEmpty(t, ran.Stdout)
}

// size picks the size of a scale test.
func size(quick, full int) int {
	if *fullScale {
		return full
	}
	return quick
}

// kibUsed runs a scenario that prints its memory.
func kibUsed(t *testing.T, name string, argument int) (kib int) {
	t.Helper()
	_, err := fmt.Sscanf(play(t, newFabric(t, softib.Options{}).Env(), name, argument), "%d KiB", &kib)
	require.NoError(t, err)
	t.Logf("%s %d: %d KiB", name, argument, kib)
	return kib
}

func TestScaleProcesses(t *testing.T) {
	for _, count := range []int{size(4, 64), size(24, 160)} {
		assert.LessOrEqual(t, kibUsed(t, "crowd", count), count*count*6, "a quiet pair of processes takes a page")
	}
}

func TestScaleQPs(t *testing.T) {
	const count = 10000
	if kib := kibUsed(t, "many_qps", count); *sanitizer == "" {
		assert.Less(t, kib, count*2, "a QP with little work takes under 2 KiB, however deep its queues")
	}
}

func TestScaleKillsAndStops(t *testing.T) {
	play(t, newFabric(t, softib.Options{}).Env(), "chaos", size(15, 500))
}

func TestScaleIdleUsesNoCPU(t *testing.T) {
	if *sanitizer == "thread" {
		t.Skip("ThreadSanitizer has a thread of its own that wakes ten times a second")
	}
	t.Parallel()
	play(t, newFabric(t, softib.Options{}).Env(), "idle", 0)
}

func TestNoDeviceOutsideAFabric(t *testing.T) {
	for dir, complaint := range map[string]string{"": "", t.TempDir(): "cannot open the fabric"} {
		ran := testenv.Run(t, scenario(t, []string{softib.Variable + "=" + dir}, "watch_port", 0))
		assert.Contains(t, ran.Stderr, "expected devices && devices[0]")
		assert.Contains(t, ran.Stderr, complaint)
	}
}
