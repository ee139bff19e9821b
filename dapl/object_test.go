package dapl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
)

func TestCloseIsIdempotentAndLaterUseIsAnError(t *testing.T) {
	ia, pz := open(t, "soft-ucm")
	e := newEnd(t, ia, pz, attributes(dapl.ServiceRC))
	srq := ok(ia.CreateSRQ(pz, dapl.SRQAttr{MaxRecvDTOs: 1, MaxRecvIOV: 1}))(t)
	cno := ok(ia.CreateCNO(nil))(t)
	for _, object := range []interface {
		dapl.Object
		Close() error
	}{e.EP, e.memory, e.RecvEVD, srq, cno, pz} {
		require.NoError(t, object.Close())
		require.NoError(t, object.Close())
		assert.True(t, object.Closed())
		assert.ErrorIs(t, object.SetConsumerContext(1), dapl.ErrClosed)
		assert.ErrorIs(t, dapl.Misuse{}.QueryIntoNull(object), dapl.ErrClosed)
	}
	assert.ErrorIs(t, e.PostSend(1, 0), dapl.ErrClosed)
	assert.ErrorIs(t, srq.PostRecv(1), dapl.ErrClosed)
	assert.ErrorIs(t, second(e.PostBatch(nil)), dapl.ErrClosed)
	assert.ErrorIs(t, second(e.RecvEVD.Poll(new(dapl.Event))), dapl.ErrClosed)
	assert.ErrorIs(t, second(e.RecvEVD.PollBatch(nil)), dapl.ErrClosed)
	assert.ErrorIs(t, second(e.RecvEVD.Wait(patiently(t))), dapl.ErrClosed)
	assert.ErrorIs(t, second(ia.CreateEVD(1, dapl.StreamDTO, cno)), dapl.ErrClosed, "a closed argument")
	assert.ErrorIs(t, second(ia.AllocLMR(pz, 1, dapl.PrivAll)), dapl.ErrClosed, "a closed argument")
}

func second[V any](_ V, err error) error { return err }

func TestClosingTheAdapterClosesItsObjects(t *testing.T) {
	ia, pz := open(t, "soft-ucm")
	e := newEnd(t, ia, pz, attributes(dapl.ServiceRC))
	require.NoError(t, ia.Close())
	assert.ErrorIs(t, second(e.Status()), dapl.ErrClosed)
	assert.ErrorIs(t, second(ia.AsyncEVD().Dequeue()), dapl.ErrClosed)
	assert.Nil(t, e.memory.Bytes())
	assert.NoError(t, pz.Close())
}

func TestARefusedCloseLeavesTheObjectOpen(t *testing.T) {
	ia, pz := open(t, "soft-ucm")
	region := ok(ia.AllocLMR(pz, 1, dapl.PrivAll))(t)
	assert.ErrorIs(t, pz.Close(), dapl.SubInvalidStatePZInUse)
	assert.Equal(t, dapl.TypePZ, ok(pz.HandleType())(t))
	require.NoError(t, region.Close())
	assert.NoError(t, pz.Close())
}

func TestInvalidCallsReachTheProvider(t *testing.T) {
	ia, pz := open(t, "soft-ucm")
	assert.ErrorIs(t, dapl.As[dapl.EP](0).Close(), dapl.SubInvalidHandleEP)
	assert.ErrorIs(t, dapl.As[dapl.LMR](pz.Handle()).Close(), dapl.SubInvalidHandleLMR)
	assert.ErrorIs(t, second(ia.AllocLMR(nil, 1, dapl.PrivAll)), dapl.SubInvalidHandlePZ)
	assert.ErrorIs(t, ia.CloseWith(99), dapl.SubInvalidArg2)
	assert.ErrorIs(t, dapl.Misuse{}.QueryIntoNull(pz), dapl.SubInvalidArg3)
}
