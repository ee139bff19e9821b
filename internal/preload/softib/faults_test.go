package softib_test

import (
	"bufio"
	"encoding/binary"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// Rank 0 sends the numbers 1 to 4 to rank 1. Status 5 is flushed, 10 remote access, 12 retry exceeded.
func TestWireFaults(t *testing.T) {
	const fine = "statuses 0 0 0 0, "
	for _, c := range []struct {
		scenario, spec, want string
		fired                int
	}{
		{"ud_numbers", "drop:data:2", fine + "arrived 1 3 4", 1},
		{"ud_numbers", "drop:any:2-3", fine + "arrived 1 4", 2},
		{"ud_numbers", "drop:data:3-:from=0:to=1", fine + "arrived 1 2", 2},
		{"ud_numbers", "drop:data:from=1", fine + "arrived 1 2 3 4", 0},
		{"ud_numbers", "drop:data:to=0", fine + "arrived 1 2 3 4", 0},
		{"ud_numbers", "drop:cm", fine + "arrived 1 2 3 4", 0},
		{"ud_numbers", "duplicate:data:2", fine + "arrived 1 2 2 3 4", 1},
		{"ud_numbers", "reorder:data:2:for=1h", fine + "arrived 1 3 2 4", 1},
		{"ud_numbers", "delay:data:2:for=1h", fine + "arrived 1 3 4 2", 1},
		{"ud_numbers", "error:data:3", "statuses 0 0 21 5, arrived 1 2", 1},
		{"ud_numbers", "port-down:data:3", fine + "arrived 1 2", 1},
		{"ud_numbers", "partition:data:2", fine + "arrived 1", 1},
		{"impatient_rc_numbers", "drop:data:2-4", fine + "arrived 1 2 3 4", 3},
		{"impatient_rc_numbers", "drop:data:2-", "statuses 0 12 5 5, arrived 1", 4},
		{"impatient_rc_numbers", "partition:data:3", "statuses 0 0 12 5, arrived 1 2", 1},
		{"impatient_rc_numbers", "port-down:data:1", "statuses 12 5 5 5, arrived", 1},
		{"rc_numbers", "partition:data:3:for=30ms", fine + "arrived 1 2 3 4", 1},
		{"rc_numbers", "port-down:data:3:for=30ms", fine + "arrived 1 2 3 4", 1},
		{"rc_numbers", "duplicate:data", fine + "arrived 1 2 3 4", 4},
		{"rc_numbers", "reorder:data:2", fine + "arrived 1 2 3 4", 1},
		{"rc_numbers", "delay:data:2:for=10ms", fine + "arrived 1 2 3 4", 1},
		{"rc_numbers", "error:data:2:status=rem_access", "statuses 0 10 5 5, arrived 1", 1},
	} {
		t.Run(c.scenario+"/"+c.spec, func(t *testing.T) {
			t.Parallel()
			fabric := newFabric(t, softib.Options{Faults: wires(t, c.spec)})
			assert.Equal(t, c.want, play(t, fabric.Env(), c.scenario, 4))
			counts := fabric.FaultCounts()
			require.Len(t, counts, 1)
			assert.Equal(t, c.spec, strings.Replace(counts[0].Fault.String(), "1h0m0s", "1h", 1))
			assert.Equal(t, c.fired, counts[0].Fired)
		})
	}
}

func TestShareFollowsTheSeed(t *testing.T) {
	run := func(seed uint64) string {
		fabric := newFabric(t, softib.Options{Faults: wires(t, "drop:data:25%"), Seed: seed})
		outcome := play(t, fabric.Env(), "ud_numbers", 160)
		count := fabric.FaultCounts()[0]
		_, arrived, _ := strings.Cut(outcome, "arrived")
		assert.Equal(t, 160, count.Matched)
		assert.Len(t, strings.Fields(arrived), 160-count.Fired)
		assert.InDelta(t, 40, count.Fired, 18)
		return outcome
	}
	assert.Equal(t, run(1), run(1))
	assert.NotEqual(t, run(1), run(2))
}

func TestNoErrno(t *testing.T) {
	fabric := newFabric(t, softib.Options{Faults: wires(t, "no-errno:2")})
	assert.Equal(t, "errno 22\nerrno 0\nerrno 22", play(t, fabric.Env(), "failed_post", 3))
}

func TestArmAndDisarm(t *testing.T) {
	fabric := newFabric(t, softib.Options{})
	require.NoError(t, fabric.Arm(wires(t, "drop:data")...))
	assert.Equal(t, "statuses 0, arrived", play(t, fabric.Env(), "ud_numbers", 1))
	require.NoError(t, fabric.Disarm())
	assert.Equal(t, "statuses 0, arrived 1", play(t, fabric.Env(), "ud_numbers", 1))
	assert.Equal(t, 1, fabric.FaultCounts()[0].Fired)

	assert.ErrorContains(t, fabric.Arm(fault.Wire{Action: fault.Drop}), "needs a message")
	assert.ErrorContains(t, fabric.Arm(wires(t, strings.Repeat("drop:cm,", softib.MaxFaults)+"drop:cm")...), "at most")
	require.NoError(t, fabric.Close())
	assert.ErrorIs(t, fabric.Disarm(), softib.ErrClosed)
}

func TestPartitionAndHeal(t *testing.T) {
	fabric := newFabric(t, softib.Options{})
	require.NoError(t, fabric.Partition(1, 0))
	require.NoError(t, fabric.Partition(2, 3))
	require.NoError(t, fabric.Heal(3, 2))
	assert.Equal(t, "statuses 0, arrived", play(t, fabric.Env(), "ud_numbers", 1), "ranks 0 and 1")
	assert.Equal(t, "statuses 0, arrived 1", play(t, fabric.Env(), "ud_numbers", 1), "ranks 2 and 3")
}

func TestPortEventsReachTheWholeNode(t *testing.T) {
	fabric := newFabric(t, softib.Options{RanksPerNode: 2})
	cmd := scenario(t, fabric.RankEnv(1), "watch_port", 4)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	lines := bufio.NewScanner(stdout)
	next := func() string {
		require.True(t, lines.Scan())
		return lines.Text()
	}

	assert.Equal(t, "opened: lid 1, active", next())
	require.NoError(t, fabric.PortDown(2))
	require.NoError(t, fabric.PortDown(0))
	assert.Equal(t, "port error: lid 1, down", next())
	require.NoError(t, fabric.PortUp(0))
	assert.Equal(t, "port active: lid 1, active", next())

	require.NoError(t, fabric.PortDown(1))
	require.NoError(t, fabric.PortUp(1))
	assert.Contains(t, next(), "port error", "a short outage is not missed")
	assert.Contains(t, next(), "port active")
	require.NoError(t, cmd.Wait())
}

func TestTraceOfRealUCM(t *testing.T) {
	const req, rep, rtu = 1, 2, 5
	fabric := newFabric(t, softib.Options{Trace: true, Faults: wires(t, "delay:req:1:for=5ms")})
	cmd := testenv.Command(t, testenv.Binary(t), "pair", "-P", "soft-ucm")
	cmd.Env = append(os.Environ(), fabric.Env()...)
	ran := testenv.Run(t, cmd)
	require.Zero(t, ran.Status, "%s", ran)

	trace, err := fabric.Trace()
	require.NoError(t, err)
	first := map[uint16]softib.Datagram{}
	for _, datagram := range trace {
		operation := binary.BigEndian.Uint16(datagram.Data[2:])
		if _, seen := first[operation]; !seen {
			first[operation] = datagram
		}
	}
	require.NotNil(t, first[req].Fault)
	assert.Equal(t, "delay:req:1:for=5ms", first[req].Fault.String())
	assert.Nil(t, first[rep].Fault)
	assert.Equal(t, first[req].From, first[rep].To)
	assert.Equal(t, first[req].DestLID, first[rep].SourceLID)
	assert.Equal(t, first[req].DestQPN, first[rep].SourceQPN)
	assert.GreaterOrEqual(t, first[rep].Time, 5*time.Millisecond)
	assert.Greater(t, first[rtu].Time, first[rep].Time)
	assert.Len(t, first[rtu].Data, 148)
}
