package group

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
)

func localGroup(t *testing.T, size int) (*Hub, []*Member, []func()) {
	hub := NewHub(size)
	members, closers := make([]*Member, size), make([]func(), size)
	for rank := range members {
		members[rank], closers[rank] = hub.Local(rank)
		t.Cleanup(closers[rank])
	}
	return hub, members, closers
}

func rankError(t *testing.T, err error) harness.RankError {
	failure, ok := errors.AsType[*harness.RankError](err)
	require.True(t, ok, "%v", err)
	return *failure
}

func TestExchangeGivesEveryRankEveryContribution(t *testing.T) {
	_, members, _ := localGroup(t, 5)
	var ranks sync.WaitGroup
	for _, m := range members {
		ranks.Go(func() {
			for round := range byte(50) {
				all, err := m.Exchange(t.Context(), "round", []byte{byte(m.Rank()), round})
				assert.NoError(t, err)
				assert.Equal(t, [][]byte{{0, round}, {1, round}, {2, round}, {3, round}, {4, round}}, all)
			}
		})
	}
	ranks.Wait()
}

func TestTheFirstFailureReachesAWaitingRank(t *testing.T) {
	_, members, _ := localGroup(t, 2)
	members[1].Fail(errors.New("wrong byte"))
	members[1].Fail(errors.New("a later one"))
	assert.Equal(t, harness.RankError{Rank: 1, Reason: "wrong byte"}, rankError(t, members[0].Barrier(t.Context(), "end")))
	assert.Error(t, members[0].Context().Err())
}

func TestALostRankIsNamed(t *testing.T) {
	_, members, closers := localGroup(t, 3)
	closers[2]()
	failure := rankError(t, members[0].Barrier(t.Context(), "end"))
	assert.Equal(t, 2, failure.Rank)
	assert.True(t, failure.Lost)
}

func TestRanksOutOfStepFail(t *testing.T) {
	_, members, _ := localGroup(t, 2)
	go func() { _ = members[1].Barrier(t.Context(), "b") }()
	assert.ErrorContains(t, members[0].Barrier(t.Context(), "a"), `at "b" while rank 0 waits at "a"`)

	_, members, _ = localGroup(t, 2)
	require.NoError(t, members[1].Leave())
	assert.ErrorContains(t, members[0].Barrier(t.Context(), "a"), "finished while rank 0 waits")
}

func TestARetiredRankIsNotWaitedFor(t *testing.T) {
	hub, members, closers := localGroup(t, 2)
	hub.SetRetired(1, true)
	closers[1]()
	all, err := members[0].Exchange(t.Context(), "alone", []byte("x"))
	require.NoError(t, err)
	assert.Equal(t, [][]byte{[]byte("x"), nil}, all)
}

func TestGivingUpFailsTheGroup(t *testing.T) {
	hub, members, _ := localGroup(t, 2)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorContains(t, members[0].Barrier(ctx, "start"), `waiting for the other ranks at "start"`)
	<-hub.Failed()
	assert.Equal(t, 0, hub.Failure().Rank)
}

func TestBadStreamsAreRefused(t *testing.T) {
	for cause, bytes := range map[string]string{
		"the limit is":               "\xff\xff\xff\xff",
		"garbled control message":    "\x00\x00\x00\x02{{",
		"unexpected control message": "\x00\x00\x00\x02{}",
		"unexpected EOF":             "\x00\x00\x00\x09{",
	} {
		hub := NewHub(1)
		near, far := net.Pipe()
		go func() {
			_, _ = near.Write([]byte(bytes))
			_ = near.Close()
		}()
		hub.Serve(0, far)
		assert.ErrorContains(t, hub.Failure(), cause)
	}
}

func TestTheLineOfAPairOutlivesAFailureAndEndsWithItsRank(t *testing.T) {
	_, members, closers := localGroup(t, 2)
	sent := bytes.Repeat([]byte("line"), lineChunk/2)
	sizes := []int{len(sent), 0, lineChunk + 1, lineChunk, 3}
	members[0].Fail(errors.New("a wrong byte"))
	go func() {
		for _, size := range sizes {
			members[0].Send(sent[:size])
		}
		closers[0]()
	}()
	var got []int
	members[1].Listen(func(data []byte) {
		assert.True(t, bytes.HasPrefix(sent, data))
		got = append(got, len(data))
	})
	assert.Equal(t, sizes, got)
}
