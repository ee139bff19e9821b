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
		Rule: "Each of several timeouts expires, and no longer one does, in whatever order they were set."})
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
