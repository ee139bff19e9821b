package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
)

func armHold(t *testing.T, point ledger.Point) *ledger.Hold {
	hold, err := ledger.ArmHold(point)
	require.NoError(t, err)
	t.Cleanup(hold.Release)
	return hold
}

func awaitHold(t *testing.T, hold *ledger.Hold) (thread int) {
	select {
	case thread = <-hold.Held():
	case <-time.After(time.Minute):
		t.Fatal("no thread was held")
	}
	return thread
}

func TestHoldsStopACallBeforeAndAfterItsPoint(t *testing.T) {
	ia := open(t, "soft-ucm")
	start := snapshot(t)
	domains := func() int64 { return snapshot(t).Since(start)[harness.PD] }
	armHold(t, ledger.Point{Function: "ibv_alloc_pd", During: "dat_ep_free"})
	before := armHold(t, ledger.Point{Function: "ibv_alloc_pd", Nth: 2, During: "dat_pz_create"})
	made := make(chan error, 2)
	go func() {
		for range 2 {
			_, err := ia.CreatePZ()
			made <- err
		}
	}()
	thread := awaitHold(t, before)
	require.NoError(t, <-made)
	assert.EqualValues(t, 1, domains())

	after := armHold(t, ledger.Point{Function: "ibv_alloc_pd", After: true, Thread: thread})
	before.Release()
	assert.Equal(t, thread, awaitHold(t, after))
	assert.EqualValues(t, 2, domains())
	assert.Empty(t, made)
	after.Release()
	require.NoError(t, <-made)
	record, err := ledger.Current()
	require.NoError(t, err)
	for _, fault := range record.Faults {
		assert.Contains(t, ledger.Targets(), fault.Function, "a hold is no fault")
	}
}

func TestHoldKeepsAProviderThreadAlive(t *testing.T) {
	ia := open(t, "soft-ucm")
	hold := armHold(t, ledger.Point{Function: ledger.Unlocked, During: ledger.InProviderThread})
	closed := make(chan error, 1)
	go func() { closed <- ia.Close() }()
	awaitHold(t, hold)
	assert.Positive(t, snapshot(t).Live(harness.Threads))
	assert.Empty(t, closed)
	hold.Release()
	assert.NoError(t, <-closed)
}

func TestArmHoldRefusesWhatCouldNeverHappen(t *testing.T) {
	for cause, point := range map[string]ledger.Point{
		"nope":     {Function: "nope"},
		"dat_nope": {Function: "free", During: "dat_nope"},
		"call -1":  {Function: "free", Nth: -1},
	} {
		_, err := ledger.ArmHold(point)
		assert.ErrorContains(t, err, cause)
	}
	_, err := ledger.Arm(ledger.Fault{Function: "poll", Nth: 1})
	assert.ErrorContains(t, err, `cannot fail "poll"`)
}
