package mesh

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReplayAcceptsOnlyASequentialHistory(t *testing.T) {
	one, two := addend(1), addend(2)
	total, err := replay([][]uint64{nil, {0, one + two}, {one}})
	require.NoError(t, err)
	assert.Equal(t, 2*one+two, total)

	_, err = replay([][]uint64{nil, {0}, {0}})
	assert.ErrorContains(t, err, "not atomic")
}
