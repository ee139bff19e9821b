package softib_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/preload/softib"
)

func TestUC(t *testing.T) {
	playAll(t, "default", []step{
		{"uc_carries", 1}, {"uc_carries", 3 << 20},
		{"uc_refuses", 0}, {"uc_loses", 0}, {"uc_local_error", 0}, {"uc_needs_no_peer", 0},
	})
}

func TestUCDoesNotRepeatWhatAFaultDrops(t *testing.T) {
	fabric := newFabric(t, softib.Options{})
	require.NoError(t, fabric.Arm(wires(t, "drop:data:2-3")...))
	assert.Equal(t, "statuses 0 0 0 0, arrived 1 4", play(t, fabric.Env(), "uc_numbers", 4))
}

func TestEFA(t *testing.T) {
	playAll(t, "default", []step{{"not_efa", 0}})
	playAll(t, "efa", []step{
		{"efa_refuses", 0}, {"srd_unattended", 16}, {"srd_waits_for_a_receive", 0},
		{"srd_remote_errors", 0}, {"srd_remote_errors", 3}, {"srd_unanswered", 0}, {"srd_unanswered", 1},
	})
}

const srdMessages = 200

// srdOrder returns the order in which messages arrived. Each must have come once, and completed once.
func srdOrder(t *testing.T, name string, seed uint64, faults ...string) []int {
	t.Helper()
	fabric := newFabric(t, softib.Options{Profile: "efa", Seed: seed})
	for _, spec := range faults {
		require.NoError(t, fabric.Arm(wires(t, spec)...))
	}
	var numbers, all []int
	for word := range strings.FieldsSeq(play(t, fabric.Env(), name, srdMessages)) {
		number, err := strconv.Atoi(word)
		require.NoError(t, err)
		numbers = append(numbers, number)
	}
	for i := range srdMessages {
		all = append(all, i+1)
	}
	require.Len(t, numbers, 2*srdMessages)
	arrived, completed := numbers[:srdMessages], numbers[srdMessages:]
	assert.ElementsMatch(t, all, arrived)
	assert.Equal(t, arrived, completed)
	return arrived
}

func TestSRDIsReorderedBySeed(t *testing.T) {
	first := srdOrder(t, "srd_batch", 1)
	assert.False(t, slices.IsSorted(first))
	assert.Equal(t, first, srdOrder(t, "srd_batch", 1))
	assert.NotEqual(t, first, srdOrder(t, "srd_batch", 2))
	assert.False(t, slices.IsSorted(srdOrder(t, "srd_singly", 1)))
}

func TestSRDIsReliableUnderFaults(t *testing.T) {
	calm := srdOrder(t, "srd_batch", 1)
	assert.Equal(t, calm, srdOrder(t, "srd_batch", 1, "duplicate:data:all"))
	for _, spec := range []string{"drop:data:20%", "reorder:data:20%", "delay:data:20%:for=5ms"} {
		assert.NotEqual(t, calm, srdOrder(t, "srd_batch", 1, spec), spec)
	}
	srdOrder(t, "srd_batch", 1, "partition:data:50:for=20ms")
}

func TestSRDGivesUpOnALastingOutage(t *testing.T) {
	t.Parallel()
	fabric := newFabric(t, softib.Options{Profile: "efa"})
	require.NoError(t, fabric.Arm(wires(t, "partition:data:1")...))
	play(t, fabric.Env(), "srd_times_out", 0)
}
