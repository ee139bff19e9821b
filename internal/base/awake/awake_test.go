package awake

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADeadlineOutlastsASuspension(t *testing.T) {
	suspended, began := Watch(), time.Now()
	// The shell runs on while this process is stopped.
	stop := exec.Command("sh", "-c", fmt.Sprintf("read go; kill -STOP %[1]d; sleep 3; kill -CONT %[1]d", os.Getpid()))
	trigger, err := stop.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, stop.Start())
	ctx, cancel := WithTimeout(t.Context(), 2*time.Second, nil)
	defer cancel()
	require.NoError(t, trigger.Close())
	require.NoError(t, stop.Wait())

	assert.True(t, suspended())
	<-ctx.Done()
	assert.Greater(t, time.Since(began), 5*time.Second-2*beat)
	assert.Equal(t, context.DeadlineExceeded, ctx.Err())
}

func TestAContextEndsForItsOwnCauseOrItsParents(t *testing.T) {
	late, left := errors.New("late"), errors.New("left")
	parent, leave := context.WithCancelCause(t.Context())
	long, cancel := WithTimeout(parent, math.MaxInt64, late)
	defer cancel()
	short, cancel := WithTimeout(long, time.Millisecond, late)
	defer cancel()
	child, cancel := WithTimeout(short, time.Hour, nil)
	defer cancel()

	deadline, _ := child.Deadline()
	assert.LessOrEqual(t, time.Until(deadline), time.Millisecond)
	<-child.Done()
	assert.Equal(t, late, context.Cause(child))
	assert.NoError(t, long.Err())
	leave(left)
	assert.Equal(t, left, context.Cause(long))
	assert.Equal(t, context.Canceled, long.Err())
}

func TestStopSaysWhetherItWasInTime(t *testing.T) {
	assert.True(t, NewTimer(time.Hour).Stop())
	fired := NewTimer(0)
	<-fired.C
	assert.False(t, fired.Stop())
}
