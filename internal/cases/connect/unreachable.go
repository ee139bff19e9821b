package connect

import (
	"encoding/binary"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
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
	target, client := stage.UnusedTarget(a), a.Endpoint()
	binary.BigEndian.PutUint32(target.Address[4:], 0xfffffe)
	client.Dial(target, nil)
	return client
}

func unreachable(t *suite.T) {
	a := stage.OpenWithoutCleanup(t)
	first := dialNothing(a)
	dialNothing(a) // It wakes the connection manager, which connect/unreachable-alone does without.
	suite.Equal(t, "private_data_size", 0, first.Expect(dapl.EventUnreachable).Connection.PrivateDataSize)
	first.InState("the state", dapl.StateDisconnected)
	first.Conn.Quiet("a further event", 40*time.Millisecond)
}

func unreachableAlone(t *suite.T) {
	client, ctx := dialNothing(fixture.Open(t)), t.Context()
	var event dapl.Event
	wait := fixture.Start(t, func() (err error) {
		event, err = client.Conn.Wait(ctx)
		return err
	})
	// A thread that only lacks a processor is not asleep, and Stuck outlasts all the ticks.
	if wait.Stuck() {
		t.Fatalf("the request never ends", "every thread sleeps, long after its timer was due")
	}
	t.Must(wait.Result("dat_evd_wait"))
	suite.Equal(t, "event", dapl.EventUnreachable, event.Number)
}
