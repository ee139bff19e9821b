package ud

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
)

// The suite's lifecycle cases play the scenario on real providers.

func TestEveryOrderUsesTheHandleOnceAndSparesAnOldProvider(t *testing.T) {
	for order := Safe; order.valid(); order++ {
		table, used := NewTable(dapl.UDFreeVersion-1), 0
		// The endpoint was never created, so any call on it would count as failed.
		assert.NoError(t, order.free(table, new(dapl.EP), dapl.ExtensionEvent{}, func() error { used++; return nil }))
		assert.Equal(t, 1, used, order)
		assert.Equal(t, Frees{CM: Calls{NotCalled: 1}, AH: Calls{NotCalled: 1}}, table.Frees, order)

		lost := errors.New("the datagram was lost")
		assert.ErrorIs(t, order.free(table, new(dapl.EP), dapl.ExtensionEvent{}, func() error { return lost }), lost)
	}
}

func TestLifecycleRefusesWhatItCannotPlay(t *testing.T) {
	for _, scenario := range []Lifecycle{{}, {Cycles: 1}, {Cycles: 1, Resolutions: 1, Passive: Never + 1}} {
		_, err := scenario.Run(t.Context(), Member{})
		assert.ErrorAs(t, err, new(*link.UnfitError), scenario)
	}
}
