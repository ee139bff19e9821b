package dapl_test

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
)

func TestEachOperationCarriesItsArguments(t *testing.T) {
	onEachProvider(t, func(t *testing.T, name string) {
		client, server, _ := connect(t, name, dapl.ServiceRC)
		const cookie = 0xfedcba9876543210
		local, remote := client.memory, server.memory
		copy(local.Bytes(), "hello, world")

		require.NoError(t, server.PostRecv(1, 0, remote.Segment(100, 100)))
		require.NoError(t, client.PostSend(cookie, 0, local.Segment(7, 5), local.Segment(0, 5)))
		assert.Equal(t, client.Handle(), completed(t, client.RequestEVD, cookie).DTO.EP)
		assert.EqualValues(t, 10, completed(t, server.RecvEVD, 1).DTO.Length)
		assert.Equal(t, "worldhello", string(remote.Bytes()[100:110]))

		require.NoError(t, client.PostRDMAWrite(2, 0, remote.Remote(200, 5), local.Segment(0, 5)))
		require.NoError(t, client.PostRDMARead(3, 0, remote.Remote(200, 5), local.Segment(300, 5)))
		completed(t, client.RequestEVD, 2)
		completed(t, client.RequestEVD, 3)
		assert.Equal(t, "hello", string(local.Bytes()[300:305]))

		require.NoError(t, server.PostRecv(4, 0))
		require.NoError(t, client.PostRDMAWriteImmed(5, 0, remote.Remote(400, 5), 0x89abcdef, local.Segment(7, 5)))
		completed(t, client.RequestEVD, 5)
		received := completed(t, server.RecvEVD, 4)
		assert.Equal(t, dapl.ExtRDMAWriteImmedData, received.Extension.Type)
		assert.EqualValues(t, 0x89abcdef, received.Extension.Immediate)

		const added, swapped uint64 = 0x8000000100000001, 0xf00dfeedcafebabe
		require.NoError(t, client.PostFetchAndAdd(6, 0, remote.Remote(0, 8), added, local.Segment(512, 8)))
		assert.Equal(t, dapl.OpFetchAdd, completed(t, client.RequestEVD, 6).DTO.Operation)
		require.NoError(t, client.PostCmpAndSwap(7, 0, remote.Remote(0, 8), added, swapped, local.Segment(512, 8)))
		completed(t, client.RequestEVD, 7)
		assert.Equal(t, added, binary.NativeEndian.Uint64(local.Bytes()[512:]))
		assert.Equal(t, swapped, binary.NativeEndian.Uint64(remote.Bytes()))
	})
}

func TestDatagramsAndTheirFrees(t *testing.T) {
	client, server, h := connect(t, "soft-ucm", dapl.ServiceUD)
	require.Equal(t, dapl.EventUDEstablished, h.client.Number)
	assert.Equal(t, dapl.ExtUDRemoteAH, h.client.Extension.Type)
	copy(client.memory.Bytes(), "datagram")
	require.NoError(t, server.PostRecv(1, 0, server.memory.Segment(0, 100)))
	require.NoError(t, client.PostSendUD(2, 0, h.client.Extension.RemoteAH, client.memory.Segment(0, 8)))
	completed(t, client.RequestEVD, 2)
	length := completed(t, server.RecvEVD, 1).DTO.Length
	assert.Equal(t, "datagram", string(server.memory.Bytes()[dapl.GRHSize:length]))
	assert.NoError(t, client.FreeCM(h.client.Extension.CM))
	assert.NoError(t, client.FreeAH(h.client.Extension.RemoteAH))
}

func TestBatches(t *testing.T) {
	client, server, _ := connect(t, "soft-ucm", dapl.ServiceRC)
	copy(client.memory.Bytes(), "ab")
	require.NoError(t, second(server.PostBatch([]dapl.Work{{Operation: dapl.OpReceive, Cookie: 1}})))
	posted, err := client.PostBatch([]dapl.Work{
		{Operation: dapl.OpRDMAWrite, Cookie: 2, Flags: dapl.CompletionSuppress,
			Local: client.memory.Segment(0, 1), Remote: server.memory.Remote(1, 1)},
		{Operation: dapl.OpRDMAWriteImmed, Cookie: 3, Immediate: 99,
			Local: client.memory.Segment(1, 1), Remote: server.memory.Remote(0, 1)},
		{Operation: dapl.OpBindMW},
		{Operation: dapl.OpSend},
	})
	assert.Equal(t, 2, posted)
	assert.ErrorIs(t, err, dapl.ErrInvalidParameter)
	completed(t, client.RequestEVD, 3)

	completions, ctx := make([]dapl.Completion, 4), patiently(t)
	for ok(server.RecvEVD.PollBatch(completions))(t) == 0 {
		require.NoError(t, ctx.Err())
	}
	assert.Equal(t, dapl.EventIBCompletion, completions[0].Number)
	assert.Equal(t, server.Handle(), completions[0].EP)
	assert.EqualValues(t, 1, completions[0].Cookie)
	assert.EqualValues(t, 99, completions[0].Immediate)
	assert.Equal(t, "ba", string(server.memory.Bytes()[:2]))
}

func TestPostingAndPollingAllocateNothing(t *testing.T) {
	client, server, _ := connect(t, "soft-ucm", dapl.ServiceRC)
	ctx := patiently(t)
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	poll := func(evd *dapl.EVD, n int) {
		for n > 0 {
			var event dapl.Event
			found, err := evd.Poll(&event)
			must(errors.Join(err, ctx.Err()))
			if found {
				n--
			}
		}
	}
	out, in, remote := client.memory.Segment(0, 8), server.memory.Segment(8, 8), server.memory.Remote(0, 8)
	assert.Zero(t, testing.AllocsPerRun(20, func() {
		must(server.PostRecv(1, 0, in))
		must(server.PostRecv(1, 0))
		must(client.PostSend(2, 0, client.memory.Segment(0, 4), client.memory.Segment(4, 4)))
		must(client.PostRDMAWriteImmed(3, 0, remote, 1, out))
		must(client.PostRDMAWrite(4, 0, remote, out))
		must(client.PostRDMARead(5, 0, remote, out))
		must(client.PostFetchAndAdd(6, 0, remote, 1, out))
		must(client.PostCmpAndSwap(7, 0, remote, 1, 2, out))
		poll(client.RequestEVD, 6)
		poll(server.RecvEVD, 1)
		must(second(server.RecvEVD.Wait(ctx)))
	}))
	assert.Zero(t, testing.AllocsPerRun(20, func() {
		write := dapl.Work{Operation: dapl.OpRDMAWrite, Local: out, Remote: remote}
		left, err := client.PostBatch([]dapl.Work{write, write, write})
		must(err)
		for left > 0 {
			var completions [4]dapl.Completion
			n, err := client.RequestEVD.PollBatch(completions[:])
			must(errors.Join(err, ctx.Err()))
			left -= n
		}
	}))
}
