package ud

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
)

// The endpoints here were never created, so any call on them would fail.
func TestAnOldProviderIsAskedToFreeNothing(t *testing.T) {
	table, first, second := NewTable(dapl.UDFreeVersion-1), new(dapl.EP), new(dapl.EP)
	event := func(ah dapl.Handle) dapl.ExtensionEvent {
		return dapl.ExtensionEvent{RemoteAH: dapl.AddressHandle{AH: ah}}
	}
	require.NoError(t, table.Keep(first, 0, event(1)))
	require.NoError(t, table.Keep(first, 0, event(2)))
	require.NoError(t, table.Keep(second, 0, event(3)))
	require.NoError(t, table.Discard(first, event(4)))

	kept, _ := table.Lookup(first, 0)
	assert.Equal(t, dapl.Handle(1), kept.AH, "a duplicate does not replace the first")
	assert.Equal(t, 2, table.Len())
	require.NoError(t, table.Close())
	_, found := table.Lookup(second, 0)
	assert.False(t, found)
	assert.Equal(t, Frees{CM: Calls{NotCalled: 4}, AH: Calls{NotCalled: 4}}, table.Frees)
}
