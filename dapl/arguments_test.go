package dapl_test

import (
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func failure[V any](_ V, err error) error { return err }

func TestASingleCounterComesFromItsOwnSlot(t *testing.T) {
	const preloaded = "DTESTX_TEST_COUNTERS"
	if os.Getenv(preloaded) == "" {
		counters := testenv.CC(t, "testdata/counters.c", "-shared", "-fPIC")
		again := testenv.Command(t, ok(os.Executable())(t), "-test.v", "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), preloaded+"=1", "LD_PRELOAD="+counters+":"+os.Getenv("LD_PRELOAD"))
		require.Contains(t, testenv.Run(t, again).String(), "--- PASS")
		return
	}
	ia, _ := open(t, "soft-ucm")
	const one = dapl.CounterIALMRFree
	assert.Equal(t, []uint64{100 + uint64(one)}, ok(dapl.QueryCounters(ia, one, false))(t))
	all := ok(dapl.QueryCounters(ia, dapl.CounterIAAll, false))(t)
	require.Len(t, all, int(dapl.CounterIAAll))
	assert.Equal(t, 100+uint64(one), all[one])
	for _, counter := range []dapl.Counter{-1, dapl.CounterIAAll + 1} {
		assert.ErrorContains(t, failure(dapl.QueryCounters(ia, counter, false)), "has no counter")
	}
}

func TestLengthsDoNotWrapAround(t *testing.T) {
	client, server, _ := connect(t, "soft-ucm", dapl.ServiceRC)
	memory := client.memory
	for _, length := range []int{math.MaxUint32, 1 << 32, 1<<32 + 8, -1, 8 - 1<<32} {
		assert.EqualValues(t, math.MaxUint32, memory.Segment(0, length).Length, length)
		assert.EqualValues(t, math.MaxUint32, memory.Remote(0, length).Length, length)
		assert.EqualValues(t, math.MaxUint32, memory.Remote(0, 8).Slice(0, length).Length, length)
	}
	require.NoError(t, server.PostRecv(1, dapl.CompletionDefault, server.memory.Segment(0, 8)))
	if client.PostSend(2, dapl.CompletionDefault, memory.Segment(0, 1<<32+8)) == nil {
		assert.NotEqual(t, dapl.StatusSuccess, ok(client.RequestEVD.Wait(patiently(t)))(t).DTO.Status)
	}
}

func TestHugeRoomListsEveryProvider(t *testing.T) {
	list, _, err := dapl.ListProviders(math.MaxInt)
	require.NoError(t, err)
	assert.Equal(t, ok(dapl.Providers())(t), list)
}

func TestAnAttributeIsNotCutAtANUL(t *testing.T) {
	ia, pz := open(t, "soft-ucm")
	e, attr := newEnd(t, ia, pz, attributes(dapl.ServiceRC)), attributes(dapl.ServiceRC)
	attr.Provider = dapl.NamedAttrs{{Name: "mode", Value: "a\x00b"}}
	assert.ErrorContains(t, failure(ia.CreateEP(dapl.EPConfig{PZ: pz, Attr: attr})), `"mode" contains a NUL`)
	assert.ErrorContains(t, e.Modify(0, dapl.EPParam{Attr: *attr}), `"mode" contains a NUL`)
}

func TestNilArgumentsDoNotPanic(t *testing.T) {
	ia, pz := open(t, "soft-ucm")
	evd := ok(ia.CreateEVD(8, dapl.StreamSoftware, nil))(t)
	require.NoError(t, evd.PostSoftware(7))
	var misuse dapl.Misuse
	for i, err := range []error{
		failure(ia.Register(pz, nil, 0, 8, dapl.PrivAll)), failure(evd.Poll(nil)),
		failure(dapl.QueryCounters(nil, 0, false)), dapl.PrintCounters(nil, 0, false),
		misuse.ConsumerContextIntoNull(nil),
	} {
		assert.ErrorContains(t, err, "is nil", i)
	}
	assert.EqualValues(t, 7, ok(evd.Dequeue())(t).Software, "the refused Poll took no event")
	assert.ErrorContains(t, misuse.QueryIntoNull(nil), "own objects")
	assert.ErrorContains(t, misuse.QueryIntoNull(struct{ *dapl.PZ }{pz}), "own objects")

	for i, err := range []error{
		misuse.QueryWithMask((*dapl.PZ)(nil), 1), misuse.DequeueIntoNull(nil), misuse.ModifyFromNull(nil),
		misuse.PostEventNumber(nil, dapl.EventSoftware), misuse.Connect(nil, nil, 1, 0, 0, nil),
		misuse.Accept(nil, nil, 0, nil), misuse.Reject(nil, 0, nil),
		misuse.Post(nil, dapl.Work{Operation: dapl.OpSend}, 0, nil),
	} {
		assert.ErrorIs(t, err, dapl.ErrInvalidHandle, "call %d passes DAT_HANDLE_NULL", i)
	}
}
