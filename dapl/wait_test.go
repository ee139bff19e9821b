package dapl_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
)

func TestWaitHonoursItsContext(t *testing.T) {
	ia, _ := open(t, "soft-ucm")
	agent := ok(dapl.NewAgent())(t)
	defer func() { assert.NoError(t, agent.Close()) }()
	software, completions := ok(ia.CreateEVD(4, dapl.StreamSoftware, nil))(t), ok(ia.CreateEVD(4, dapl.StreamDTO, nil))(t)
	cno := ok(ia.CreateCNO(nil))(t)
	for name, wait := range map[string]func(context.Context) error{
		"software":    func(ctx context.Context) error { return second(software.Wait(ctx)) },
		"completions": func(ctx context.Context) error { return second(completions.Wait(ctx)) },
		"CNO":         func(ctx context.Context) error { return second(cno.Wait(ctx)) },
		"agent":       func(ctx context.Context) error { return second(agent.Wait(ctx)) },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Millisecond)
		assert.ErrorIs(t, wait(ctx), context.DeadlineExceeded, name)
		cancel()

		cause := errors.New("the peer failed")
		ctx, stop := context.WithCancelCause(t.Context())
		time.AfterFunc(time.Millisecond, func() { stop(cause) })
		assert.ErrorIs(t, wait(ctx), cause, name)
	}
}

func TestAQueuedEventBeatsAnEndedContext(t *testing.T) {
	ia, _ := open(t, "soft-ucm")
	agent := ok(dapl.NewAgent())(t)
	defer func() { assert.NoError(t, agent.Close()) }()
	cno := ok(ia.CreateCNO(agent))(t)
	evd := ok(ia.CreateEVD(4, dapl.StreamSoftware, cno))(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, evd.PostSoftware(1))
	assert.Equal(t, evd.Handle(), ok(agent.Wait(ended))(t))
	assert.Equal(t, evd.Handle(), ok(cno.Wait(ended))(t))
	assert.Equal(t, dapl.Event{Number: dapl.EventSoftware, EVD: evd.Handle(), Software: 1}, ok(evd.Wait(ended))(t))
}

func TestCloseEndsAWait(t *testing.T) {
	for _, closeAdapter := range []bool{false, true} {
		ia, _ := open(t, "soft-ucm")
		evd := ok(ia.CreateEVD(4, dapl.StreamDTO, nil))(t)
		ctx, result := patiently(t), make(chan error)
		go func() { result <- second(evd.Wait(ctx)) }()
		// The provider refuses a dequeue while a thread is in its wait.
		for !errors.Is(second(evd.Dequeue()), dapl.ErrInvalidState) {
			require.NoError(t, ctx.Err())
			runtime.Gosched()
		}
		if closeAdapter {
			require.NoError(t, ia.Close())
		} else {
			require.NoError(t, evd.Close())
		}
		assert.ErrorIs(t, <-result, dapl.ErrClosed)
	}
}

func TestWaitRawShowsTheProvidersAnswer(t *testing.T) {
	ia, _ := open(t, "soft-ucm")
	evd := ok(ia.CreateEVD(4, dapl.StreamSoftware, nil))(t)
	require.NoError(t, evd.PostSoftware(1))
	_, more, err := evd.WaitRaw(time.Microsecond, 2)
	assert.ErrorIs(t, err, dapl.ErrTimeoutExpired)
	assert.Equal(t, 1, more)
}
