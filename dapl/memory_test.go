package dapl_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
)

func TestMemoryStaysMappedWhileRegistered(t *testing.T) {
	ia, pz := open(t, "soft-ucm")
	memory := ok(dapl.Alloc(8192))(t)
	region := ok(ia.Register(pz, memory, 100, 50, dapl.PrivAll))(t)
	assert.Equal(t, memory.Address()+100, region.Registration().Address)
	want := dapl.Segment{Address: memory.Address() + 110, Length: 5, Key: region.Registration().LMRContext}
	assert.Equal(t, want, region.Segment(10, 5))
	region.Bytes()[0] = 7
	assert.EqualValues(t, 7, memory.Bytes()[100])
	assert.Equal(t, 50, cap(region.Bytes()))

	assert.ErrorIs(t, memory.Close(), dapl.ErrRegistered)
	require.NoError(t, region.Close())
	require.NoError(t, memory.Close())
	require.NoError(t, memory.Close())
	assert.Nil(t, memory.Bytes())
	assert.ErrorIs(t, second(ia.Register(pz, memory, 0, 1, dapl.PrivAll)), dapl.ErrClosed)
}

func TestRegisterRefusesARangeOutsideTheMemory(t *testing.T) {
	ia, pz := open(t, "soft-ucm")
	memory := ok(dapl.Alloc(100))(t)
	for _, r := range [][2]int{{-1, 1}, {0, -1}, {0, 101}, {100, 1}, {101, 0}, {1, math.MaxInt}} {
		assert.ErrorContains(t, second(ia.Register(pz, memory, r[0], r[1], dapl.PrivAll)), "outside memory of 100 bytes")
	}
	assert.NoError(t, memory.Close())
	assert.ErrorContains(t, second(dapl.Alloc(-1)), "mapping -1 bytes")
}
