package connect

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_connect")
	only := stage.OnlyOn(harness.UCM, "other providers leave it to the kernel to give up")
	hasty := map[string]string{"DAPL_UCM_RETRY": "2", "DAPL_UCM_REP_TIME": "5", "DAPL_UCM_TIMER": "2"}
	suite.Register(
		suite.Case{Name: "connect/timeout", Basis: basis, Run: timeout,
			Rule: "An unanswered request gets one DAT_CONNECTION_EVENT_TIMED_OUT, no sooner than asked, and is disconnected."},
		suite.Case{Name: "connect/timeout-not-early", Basis: basis, Run: timeoutNotEarly,
			Rule: "A timeout of more than a second counts its seconds and its fraction."},
		suite.Case{Name: "connect/timeout-not-late", Basis: basis, Run: timeoutNotLate,
			Rule: "The provider does not sleep on after a timeout has expired."},
		suite.Case{Name: "connect/timeout-long", Basis: basis, Run: timeoutLong,
			Rule: "A timeout counts with all its 32 bits, and a shorter one of another endpoint overtakes it."},
		suite.Case{Name: "connect/timeout-after-answer", Basis: basis, Run: timeoutAfterAnswer,
			Rule: "Once a request is accepted or rejected, its timeout does not fire."},
		suite.Case{Name: "connect/timeout-twice", Basis: suite.Robustness, Run: timeoutTwice,
			Rule: "An endpoint that timed out and was reset times out again, and keeps nothing of the first try."},
		suite.Case{Name: "connect/timeout-then-retry", Basis: basis, Run: timeoutThenRetry,
			Rule: "An endpoint that timed out and was reset connects."},
		suite.Case{Name: "connect/timeout-descriptors", Basis: suite.Robustness, Run: timeoutDescriptors,
			Rule: "A connect that timed out keeps no descriptor."},
		suite.Case{Name: "connect/timeout-idle", Basis: suite.Robustness, Run: timeoutIdle,
			Rule: "A request whose client has timed out costs no processor time while it waits for its answer."},
		suite.Case{Name: "connect/unreachable", Basis: basis, Run: unreachable, Needs: suite.Software, Only: only, Env: hasty,
			Rule: "A request that nothing answers ends in one DAT_CONNECTION_EVENT_UNREACHABLE, and is disconnected."},
		suite.Case{Name: "connect/unreachable-alone", Basis: basis, Run: unreachableAlone, Needs: suite.Software, Only: only,
			Env:  hasty,
			Rule: "A request that nothing answers ends, though nothing else wakes the connection manager."},
	)
}

// timesOut lets a request expire, which must not happen early.
func timesOut(t *suite.T, limit time.Duration) {
	a := fixture.Open(t)
	listener, client, start := a.Listen(), a.Endpoint(), time.Now()
	t.Must(client.Connect(a.Address, listener.Target.Qualifier, limit, nil))
	event := client.Expect(dapl.EventTimedOut)
	stage.AtLeast(t, "the timeout fired early", limit-time.Millisecond, time.Since(start))
	suite.Equal(t, "private_data_size", 0, event.Connection.PrivateDataSize)
	client.InState("the state", dapl.StateDisconnected)
	stage.NoMoreEvents(client)
	stage.RejectAll(a, listener)
}

func timeout(t *suite.T) { timesOut(t, stage.ShortTimeout) }

// timeoutNotEarly is long enough that a busy machine's delays cannot make up for an early timer.
func timeoutNotEarly(t *suite.T) { timesOut(t, 1200*time.Millisecond) }

func timeoutNotLate(t *suite.T) {
	a := fixture.Open(t)
	listener, client := a.Listen(), a.Endpoint()
	t.Must(client.Connect(a.Address, listener.Target.Qualifier, stage.ShortTimeout, nil))
	event, err := client.Conn.Wait(t.Within(4 * stage.ShortTimeout))
	if err != nil {
		// A timer thread that only lacks a processor is not asleep, so this waits for it.
		fixture.Idle(t)
		event, err = client.Conn.Dequeue()
	}
	t.Must(err)
	suite.Equal(t, "event", dapl.EventTimedOut, event.Number)
	stage.RejectAll(a, listener)
}

func timeoutLong(t *suite.T) {
	a := fixture.Open(t)
	listener, hasty := a.Listen(), a.Endpoint()
	var patient []*stage.Pending
	// Cut to 16, 24 or 31 bits, or taken as signed, one of these expires at once.
	for _, microseconds := range []time.Duration{1<<28 + 1, 1<<31 + 1, math.MaxUint32 - 1} {
		p := &stage.Pending{Client: a.Endpoint(), Server: a.Endpoint()}
		t.Must(p.Client.Connect(a.Address, listener.Target.Qualifier, microseconds*time.Microsecond, nil))
		p.CR = listener.Request()
		patient = append(patient, p)
	}
	t.Must(hasty.Connect(a.Address, listener.Target.Qualifier, stage.ShortTimeout, nil))
	hasty.Expect(dapl.EventTimedOut)
	for _, p := range patient {
		p.Complete()
	}
	stage.RejectAll(a, listener)
}

func timeoutAfterAnswer(t *suite.T) {
	a := fixture.Open(t)
	// Ample on an idle machine. On a busy one the answers may be late, and then a longer one is needed.
	for limit := 2 * stage.ShortTimeout; !answeredWithin(a, limit); {
		limit *= 2
	}
}

// answeredWithin accepts one request and rejects another. If that took under limit, it outwaits
// their timeouts.
func answeredWithin(a *fixture.Adapter, limit time.Duration) bool {
	t := a.T
	accepted, rejected, server := a.Endpoint(), a.Endpoint(), a.Endpoint()
	// Requests come in any order, so each has a listener of its own.
	accepting, rejecting := a.Listen(), a.Listen()
	start := time.Now()
	t.Must(accepted.Connect(a.Address, accepting.Target.Qualifier, limit, nil))
	t.Must(rejected.Connect(a.Address, rejecting.Target.Qualifier, limit, nil))
	var requests []*dapl.CR
	for _, listener := range []*fixture.Listener{accepting, rejecting} {
		event, err := listener.Requests.Wait(t.Within(limit))
		if err == nil {
			requests = append(requests, event.Request.CR)
		}
		if time.Since(start) > limit/2 {
			for _, request := range requests { // Closing with a request open has a case of its own.
				t.Must(request.Reject(nil))
			}
			stage.RejectAll(a, accepting)
			stage.RejectAll(a, rejecting)
			return false
		}
		t.Must(err)
	}
	err := errors.Join(requests[0].Accept(server.EP, nil), requests[1].Reject(nil))
	answers := [2]dapl.EventNumber{accepted.Conn.Next().Number, rejected.Conn.Next().Number}
	if time.Since(start) >= limit {
		return false
	}
	t.Must(err)
	suite.Require(t, "events", [2]dapl.EventNumber{dapl.EventEstablished, dapl.EventPeerRejected}, answers)
	server.Expect(dapl.EventEstablished)
	accepted.Conn.Quiet("an event after the accept", limit)
	rejected.Conn.Empty("an event after the reject")
	stage.Works(accepted, server)
	return true
}

func timeoutTwice(t *suite.T) {
	a := fixture.Open(t)
	listener, client := a.Listen(), a.Endpoint()
	for range 2 {
		t.Must(client.Connect(a.Address, listener.Target.Qualifier, stage.ShortTimeout, nil))
		client.Expect(dapl.EventTimedOut)
		stage.RejectAll(a, listener)
		t.Must(client.Reset())
	}
}

func timeoutThenRetry(t *suite.T) {
	p := stage.TimedOut(fixture.Open(t))
	t.Must(p.CR.Reject(nil))
	stage.Settle(p.Adapter)
	t.Must(p.Client.Reset())
	stage.Join(p.Listener, p.Client, p.Server)
	stage.WorksThenEnds(p.Server, p.Client)
}

func timeoutDescriptors(t *suite.T) {
	a := fixture.Open(t)
	listener, crowd := a.Listen(), stage.NewCrowd(a, 8)
	before := fixture.Snapshot(t)
	for _, client := range crowd.Clients {
		t.Must(client.Connect(a.Address, listener.Target.Qualifier, stage.ShortTimeout, nil))
	}
	stage.OneEach(crowd.ClientEvents, crowd.Clients, dapl.EventTimedOut)
	// The listener is in this process too, and may hold one for each request that it has not answered.
	fixture.Eventually(t, "the clients' descriptors are closed", func() bool {
		return fixture.Snapshot(t).Since(before)[harness.Descriptors] <= int64(len(crowd.Clients))
	})
	stage.RejectAll(a, listener)
}

func timeoutIdle(t *suite.T) {
	p := stage.TimedOut(fixture.Open(t))
	fixture.Idle(t)
	t.Must(p.CR.Reject(nil))
	t.Step("after the reject")
	stage.Serves(p.Adapter, p.Listener)
	fixture.Idle(t)
}

// nothing is a queue pair that this port does not have.
func nothing(a *fixture.Adapter) fixture.Target {
	target := stage.UnusedTarget(a)
	binary.BigEndian.PutUint32(target.Address[4:], 0xfffffe)
	return target
}

func unreachable(t *suite.T) {
	a := fixture.Open(t)
	first, second := a.Endpoint(), a.Endpoint()
	first.Dial(nothing(a), nil)
	second.Dial(nothing(a), nil) // It wakes the connection manager, which connect/unreachable-alone does without.
	suite.Equal(t, "private_data_size", 0, first.Expect(dapl.EventUnreachable).Connection.PrivateDataSize)
	first.InState("the state", dapl.StateDisconnected)
	second.Expect(dapl.EventUnreachable)
	first.Conn.Quiet("a further event", 40*time.Millisecond)
}

func unreachableAlone(t *suite.T) {
	a := fixture.Open(t)
	client, target, ctx := a.Endpoint(), nothing(a), t.Context()
	// The connection manager is woken, and is asleep again before the connect goes on.
	hold := fixture.HoldAt(t, ledger.Point{Function: "send", After: true, During: "dat_ep_connect"})
	connect := fixture.Start(t, func() error {
		return client.Connect(target.Address, target.Qualifier, dapl.Forever, nil)
	})
	if hold.Catches(connect) {
		connect.Stuck()
	}
	hold.Release()
	t.Must(connect.Result("dat_ep_connect"))
	var event dapl.Event
	wait := fixture.Start(t, func() (err error) {
		event, err = client.Conn.Wait(ctx)
		return err
	})
	// A thread that only lacks a processor is not asleep, and Stuck outlasts all the ticks.
	if !suite.Equal(t, "the request never ends", false, wait.Stuck()) {
		waker := a.Endpoint()
		waker.Dial(target, nil)
		waker.Expect(dapl.EventUnreachable)
	}
	t.Must(wait.Result("dat_evd_wait"))
	suite.Equal(t, "event", dapl.EventUnreachable, event.Number)
	client.InState("the state", dapl.StateDisconnected)
}
