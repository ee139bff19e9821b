package ledger_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		playRole(role)
		return
	}
	testenv.MainOnFabric(m)
}

func open(t *testing.T, name string) *dapl.IA {
	ia, err := dapl.Open(name)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, ia.Close()) })
	return ia
}

func snapshot(t *testing.T) harness.Snapshot {
	s, err := ledger.Snapshot()
	require.NoError(t, err)
	return s
}

func TestSnapshotsFollowEachProvider(t *testing.T) {
	for _, name := range []string{"soft-ucm", "soft-scm", "soft-cma"} {
		t.Run(name, func(t *testing.T) {
			ia := open(t, name)
			before := snapshot(t)
			assert.Positive(t, before.Live(harness.Threads))
			assert.Positive(t, before.Live(harness.Descriptors))
			assert.True(t, before.Device.Queried && before.Device.PortActive)

			pz, err := ia.CreatePZ()
			require.NoError(t, err)
			lmr, err := ia.AllocLMR(pz, 300, dapl.PrivAll)
			require.NoError(t, err)
			during := snapshot(t)
			growth := during.Since(before)
			assert.EqualValues(t, 1, growth[harness.PD])
			assert.EqualValues(t, 1, growth[harness.MR])
			assert.Positive(t, growth[harness.HeapBytes])
			assert.EqualValues(t, 300, during.Requested.MRLength)
			assert.NotZero(t, during.Requested.MRAccess&harness.RemoteWrite)

			require.NoError(t, lmr.Close())
			require.NoError(t, pz.Close())
			assert.Empty(t, snapshot(t).Since(before))
		})
	}
}

func TestArmedFaultFailsOnlyTheNthCall(t *testing.T) {
	ia := open(t, "soft-scm")
	for target, hit := range map[string]string{
		"ibv_alloc_pd": "ibv_alloc_pd", ledger.AnyCall: "ibv_alloc_pd", ledger.AnySetup: "ibv_alloc_pd",
		ledger.Alloc: ledger.Alloc,
	} {
		armed, err := ledger.Arm(ledger.Fault{Function: target, Nth: 2})
		require.NoError(t, err)
		for call := 1; call <= 3; call++ {
			_, err := ia.CreatePZ()
			assert.Equal(t, call == 2, err != nil, "%s, call %d: %v", target, call, err)
		}
		count := armed.Disarm()
		assert.Equal(t, ledger.FaultCount{Fault: ledger.Fault{Function: target, Nth: 2}, Seen: 3, Fired: 1, Hit: hit}, count)
		assert.Equal(t, count, armed.Disarm())
	}
}

func TestFailedDestroyLeavesTheObjectLive(t *testing.T) {
	evd, err := open(t, "soft-scm").CreateEVD(8, dapl.StreamDTO, nil)
	require.NoError(t, err)
	before := snapshot(t)
	armed, err := ledger.Arm(ledger.Fault{Function: ledger.AnyRelease, Nth: 1, Errno: syscall.EINVAL})
	require.NoError(t, err)
	assert.ErrorIs(t, evd.Close(), dapl.ErrInvalidParameter)
	assert.Equal(t, "ibv_destroy_cq", armed.Disarm().Hit)
	assert.Empty(t, snapshot(t).Since(before))

	require.NoError(t, evd.Close())
	after := snapshot(t)
	assert.EqualValues(t, -1, after.Since(before)[harness.CQ])
	assert.Equal(t, before.Misuses, after.Misuses)
}

func TestDisarmedFaultsFreeTheirSlots(t *testing.T) {
	for range 100 {
		armed, err := ledger.Arm(ledger.Fault{Function: "ibv_alloc_pd", Nth: 1})
		require.NoError(t, err)
		assert.Zero(t, armed.Disarm().Fired)
	}
	_, err := open(t, "soft-scm").CreatePZ()
	assert.NoError(t, err)
}

func TestArmRefusesWhatCouldNeverFire(t *testing.T) {
	for _, fault := range []ledger.Fault{
		{Function: "ibv_nope", Nth: 1}, {Function: "rdma_destroy_qp", Nth: 1}, {Function: ledger.Alloc},
	} {
		_, err := ledger.Arm(fault)
		assert.ErrorContains(t, err, fault.Function)
	}
}
