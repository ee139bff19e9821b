package connect

import (
	"encoding/binary"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/fixture"
	"github.com/daplharness/dtestx/internal/fixture/stage"
	"github.com/daplharness/dtestx/internal/suite"
)

func init() {
	basis := suite.Manual("dat_ep_connect")
	only := suite.Only{Kinds: []harness.Kind{harness.UCM}, Because: "other providers leave it to the kernel to give up"}
	hasty := map[string]string{"DAPL_UCM_RETRY": "2", "DAPL_UCM_REP_TIME": "5", "DAPL_UCM_TIMER": "2"}
	suite.Register(
		suite.Case{Name: "connect/unreachable", Basis: basis, LeavesOpen: true, Needs: suite.Software, Only: only, Env: hasty, Run: unreachable,
			Rule: "A request that nothing answers ends in one DAT_CONNECTION_EVENT_UNREACHABLE, and is disconnected."},
		suite.Case{Name: "connect/unreachable-alone", Basis: basis, Needs: suite.Software, Only: only, Env: hasty, Run: unreachableAlone,
			Rule: "A request that nothing answers ends, though nothing else wakes the connection manager."},
	)
}

// dialNothing has a new client ask a queue pair that this port does not have.
func dialNothing(a *fixture.Adapter) *fixture.Endpoint {
	target, client := stage.Nowhere(a), a.Endpoint()
	binary.BigEndian.PutUint32(target.Address[4:], 0xfffffe)
	client.Dial(target, nil)
	return client
}

func unreachable(t *suite.T) {
	a := stage.OpenForGood(t)
	first := dialNothing(a)
	dialNothing(a) // It wakes the connection manager, which connect/unreachable-alone does without.
	suite.Equal(t, "private_data_size", 0, first.Expect(dapl.EventUnreachable).Connection.PrivateDataSize)
	first.InState("the state", dapl.StateDisconnected)
	first.Conn.Quiet("a further event", 40*time.Millisecond)
}

func unreachableAlone(t *suite.T) {
	client := dialNothing(fixture.Open(t))
	event, err := client.Conn.Wait(t.Within(100 * time.Millisecond))
	if err != nil {
		// A thread that only lacks a processor is not asleep, and these outlast the ticks that are left.
		fixture.Idle(t)
		fixture.Idle(t)
		event, err = client.Conn.Dequeue()
	}
	t.Must(err)
	suite.Equal(t, "event", dapl.EventUnreachable, event.Number)
}
