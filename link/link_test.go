package link_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

func TestBadArgumentsAreErrors(t *testing.T) {
	_, err := link.New(nil, ucm.Server, time.Second, link.Observer{})
	assert.ErrorContains(t, err, "the adapter is nil")
	ia, err := dapl.Open("soft-ucm")
	require.NoError(t, err)
	defer func() { require.NoError(t, ia.Close()) }()
	l, err := link.New(ia, ucm.Server, time.Second, link.Observer{})
	require.NoError(t, err)

	assert.ErrorContains(t, l.Join(t.Context(), nil), "the group is nil")
	_, err = l.Swap(t.Context(), "sizes", nil)
	assert.ErrorContains(t, err, "without a Join")
	_, err = l.AwaitCompletion(t.Context(), nil, "a send")
	assert.ErrorContains(t, err, "the dispatcher is nil")
	assert.ErrorContains(t, link.Quiet(l.Events, nil), "the dispatcher is nil")
	_, err = link.RequestedIndex(dapl.Event{}.Request.CR)
	assert.ErrorContains(t, err, "no connection request")
	_, err = l.Alloc(-1)
	assert.ErrorContains(t, err, "cannot allocate -1 bytes")
	l.Own(nil)
	assert.NoError(t, l.Close())
}

func TestADescriptorIsNeverCutShort(t *testing.T) {
	short := make([]byte, link.DescriptorSize)[:link.DescriptorSize-1]
	assert.Panics(t, func() { link.PutDescriptor(short, dapl.RemoteSegment{}) })
	assert.Panics(t, func() { link.Descriptor(short) })
}
