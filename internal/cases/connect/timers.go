package connect

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(suite.Case{Name: "connect/timeouts-in-any-order", Basis: suite.Manual("dat_ep_connect"),
		Run: timeoutsInAnyOrder, Env: stage.PatientUCM(),
		Rule: "Each of several timeouts expires, and no longer one does, in whatever order they were set."},
		suite.Case{Name: "connect/timeouts-cancelled", Basis: suite.Manual("dat_ep_connect"), Run: timeoutsCancelled,
			Env:  stage.PatientUCM(),
			Rule: "Timeouts that are set and cancelled in any order leave the others running, and no thread busy."})
}

func timeoutsInAnyOrder(t *suite.T) {
	const short, long = 40 * time.Millisecond, 20 * time.Minute
	a, listener := stage.Listening(t)
	// Each goes to another place in a sorted list: alone, last, between two, first, second, and third.
	timeouts := []time.Duration{long, 3 * long, 2 * long, short, short + short/4, short + short/2}
	var clients []*fixture.Endpoint
	var requests []*dapl.CR
	for range timeouts {
		clients = append(clients, a.Endpoint())
	}
	for i, client := range clients {
		t.Must(client.Connect(listener.Target.Address, listener.Target.Qualifier, timeouts[i], nil))
		if timeouts[i] >= long {
			requests = append(requests, listener.Request())
		}
	}
	for _, client := range clients[len(requests):] {
		client.Expect(dapl.EventTimedOut)
	}
	t.Step("answer the rest")
	for _, i := range []int{2, 0, 1} {
		stage.Reject(requests[i], clients[i])
	}
	stage.RejectAll(a, listener)
}

func timeoutsCancelled(t *suite.T) {
	a, listener := stage.Listening(t)
	transfers := a.Queue(fixture.Depth, dapl.StreamDTO)
	connect := func(timeout time.Duration) *fixture.Endpoint {
		client := a.Endpoint(fixture.WithDepth(1), fixture.WithQueues(transfers, transfers, nil))
		t.Must(client.Connect(a.Address, listener.Target.Qualifier, timeout, nil))
		return client
	}
	pending := map[int]func(){}
	// A number sets a timeout of so many minutes, and its negative cancels that. Each place in a sorted list has an
	// entry put before it and after it, and taken from it.
	moves := []int{20, 60, 40, -60, 50, 30, -30, 45, 43, -45, 10, -50, 55, 35, -20, -35, -10, -55, 41, -43}
	for _, minutes := range moves {
		if minutes < 0 {
			pending[-minutes]()
			delete(pending, -minutes)
			continue
		}
		client := connect(time.Duration(minutes) * time.Minute)
		cr := listener.Request()
		pending[minutes] = func() { stage.Reject(cr, client) }
	}
	expires := func() {
		client := connect(stage.ShortTimeout)
		client.Expect(dapl.EventTimedOut)
		stage.RejectAll(a, listener)
		stage.Free(client)
	}
	expires()
	fixture.Idle(t)
	pending[41]()
	pending[40]()
	expires()
	fixture.Idle(t)
}
