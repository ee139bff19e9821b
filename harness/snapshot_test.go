package harness_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
)

func holding(ahs, bytes int64) harness.Snapshot {
	return harness.Snapshot{Counts: map[harness.Resource]harness.Count{
		harness.AH: {Live: ahs}, harness.HeapBytes: {Live: bytes},
	}}
}

func TestSince(t *testing.T) {
	growth := holding(3, 100).Since(holding(2, 548))
	assert.Equal(t, "ah +1, heap_bytes -448", growth.String())
	assert.True(t, growth.Grew())
	assert.False(t, holding(2, 100).Since(holding(2, 548)).Grew())
	assert.Equal(t, "no change", holding(1, 1).Since(holding(1, 1)).String())
}

func TestAwait(t *testing.T) {
	live := int64(4)
	draining := harness.Snapshotter(func() (harness.Snapshot, error) { live--; return holding(live, 0), nil })
	empty := func(s harness.Snapshot) bool { return s.Live(harness.AH) == 0 }

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	last, done, err := draining.Await(ended, empty)
	require.NoError(t, err)
	assert.False(t, done)
	assert.EqualValues(t, 3, last.Live(harness.AH), "it looks once even after the deadline")

	_, done, err = draining.Await(t.Context(), empty)
	require.NoError(t, err)
	assert.True(t, done)

	blind := errors.New("no ledger")
	failing := harness.Snapshotter(func() (harness.Snapshot, error) { return harness.Snapshot{}, blind })
	_, done, err = failing.Await(t.Context(), empty)
	assert.ErrorIs(t, err, blind)
	assert.False(t, done)
}
