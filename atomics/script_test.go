package atomics

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/ucm"
)

// history is the values that a role's word must have, from the first.
func history(s script, owner ucm.Role) []uint64 {
	words := []uint64{s.initial[owner]}
	for i, round := range s.rounds {
		words = append(words, round.operations[owner.Other()].apply(s.kind, words[i]))
	}
	return words
}

func TestTheCToolsValues(t *testing.T) {
	assert.Equal(t, []uint64{0x12345, 0x98765}, history(swapsWithC, ucm.Server))
	assert.Equal(t, []uint64{0x54321, 0x54321}, history(swapsWithC, ucm.Client))
	assert.Equal(t, []uint64{0x10, 0x20, 0x30}, history(addsWithC, ucm.Server))
	assert.Equal(t, []uint64{0x100, 0x200, 0x300}, history(addsWithC, ucm.Client))
}

func TestOurValuesMissHitCarryAndWrap(t *testing.T) {
	for _, role := range []ucm.Role{ucm.Server, ucm.Client} {
		first := swaps.initial[role]
		assert.Equal(t, []uint64{first, first, first, ^first}, history(swaps, role))
		sums := history(adds, role)
		assert.Equal(t, sums[0]>>32+1, sums[1]>>32, "a carry")
		assert.Less(t, sums[2], sums[1], "a wrap")
	}
}
