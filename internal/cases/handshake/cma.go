package handshake

import (
	"fmt"
	"syscall"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	for _, c := range []suite.Case{
		{Name: "connect/cma-resolution-fails", Basis: suite.Manual("dat_ep_connect"), Run: resolutionFails,
			Rule: "An address or a route that times out is tried as often as its setting says, 15 times without one. " +
				"After that, or after any other error, the peer is unreachable."},
		{Name: "connect/cma-terms", Basis: protocol, Run: terms,
			Rule: "The RDMA connection manager is asked for what a peer of another release, or a burst of requests, needs."},
		{Name: "connect/cma-free-meets-event", Basis: suite.Manual("dat_ep_free"), Run: freeMeetsEvent,
			Rule: "A connecting endpoint can be freed while an event for it is about to be read, has been read, " +
				"or has just been dealt with."},
	} {
		c.Only, c.Needs = stage.OnlyOn(harness.CMA, "only cma uses the RDMA connection manager"), suite.Software
		suite.Register(c)
	}
}

func resolutionFails(t *suite.T) {
	a, listener := stage.Listening(t)
	device := fixture.OwnDevice(t)
	for _, step := range []struct {
		function, setting string
		kind              softib.Resolution
	}{
		{"rdma_resolve_addr", "DAPL_CM_ARP_RETRY_COUNT", softib.AddressError},
		{"rdma_resolve_route", "DAPL_CM_ROUTE_RETRY_COUNT", softib.RouteError},
	} {
		try := func(what string, failures int, errno syscall.Errno, tries int, outcome func(*fixture.Endpoint)) {
			t.Step(step.function + ": " + what)
			client := a.Endpoint()
			device.FailResolutions(step.kind, failures, errno)
			suite.Equal(t, "tries", tries, fixture.Calls(t, step.function, func() {
				client.Dial(listener.Target, nil)
				outcome(client)
				fixture.AwaitRest(t)
			}))
			client.Conn.Empty("a further event")
		}
		arrives := func(client *fixture.Endpoint) { stage.Reject(listener.Request(), client) }
		ends := func(client *fixture.Endpoint) {
			client.Expect(dapl.EventUnreachable)
			client.InState("the state", dapl.StateDisconnected)
		}
		fixture.Setenv(t, step.setting, "")
		try("no setting", 20, syscall.ETIMEDOUT, 15, ends)
		fixture.Setenv(t, step.setting, "3")
		try("the last try works", 2, syscall.ETIMEDOUT, 3, arrives)
		try("no try works", 3, syscall.ETIMEDOUT, 3, ends)
		try("another error", 1, syscall.EHOSTUNREACH, 1, ends)
		fixture.WithFault(t, ledger.Fault{Function: step.function, Nth: 2}, func() {
			try("a try cannot be made", 1, syscall.ETIMEDOUT, 2, func(client *fixture.Endpoint) {
				client.Expect(dapl.EventUnreachable, dapl.EventBroken)
			})
		})
		fixture.Setenv(t, step.setting, "")
	}
	t.Step("the device is removed")
	client := a.Endpoint()
	device.FailResolutions(softib.DeviceRemoval, 1, 0)
	client.Dial(listener.Target, nil)
	client.Expect(dapl.EventBroken)
	stage.NoMoreEvents(client)
}

func terms(t *suite.T) {
	const leastBacklog, longestReply = 128, 160
	for _, name := range []string{"DAPL_CM_ARP_TIMEOUT_MS", "DAPL_CM_ROUTE_TIMEOUT_MS", "DAPL_CM_TOS"} {
		fixture.Setenv(t, name, "")
	}
	a, listener := stage.Listening(t)
	client, server := a.Endpoint(), a.Endpoint()
	suite.Equal(t, "a new endpoint has a port", true, fixture.Get(client.Query())(t).LocalQualifier != 0)
	fixture.WithFault(t, ledger.Fault{Function: "rdma_resolve_addr", Nth: 1, Errno: syscall.ENETUNREACH}, func() {
		t.ErrorIs("a connect without a network", client.Connect(a.Address, listener.Target.Qualifier, dapl.Forever, question),
			dapl.ErrInvalidAddress)
	})
	cr := stage.Ask(listener, client, nil)
	stage.Carries(t, make([]byte, len(question)), fixture.Get(cr.Query())(t).PrivateData)
	t.Must(cr.Accept(server.EP, stage.PrivateData(longestReply)))
	stage.Carries(t, stage.PrivateData(longestReply), stage.Established(client, server).Connection.PrivateData)
	bound := fixture.Get(server.Query())(t).LocalQualifier
	fixture.Same(t, "the server's local_port_qual", listener.Target.Qualifier, bound)
	beside := listener.Target
	beside.Address[7]++ // The next address of loopback, which nothing listens on.
	stray, refused := a.Endpoint(), a.Endpoint()
	stray.Dial(beside, nil)
	stray.Expect(append(stage.Refusals(), dapl.EventUnreachable)...)
	stage.Reject(stage.Ask(listener, refused, nil), refused)

	cm, passive := ledger.RequestedByCM(), ledger.RequestedByCM()
	if t.IsSplit() {
		passive = farRequests(t, suite.Nothing{})
	}
	suite.Equal(t, "the timeouts", [2]int{4000, 4000}, [2]int{cm.AddressTimeout, cm.RouteTimeout})
	suite.Equal(t, "the type of service", 0, cm.TOS)
	suite.Equal(t, "flow control", [2]bool{true, true}, [2]bool{cm.ConnectFlowControl, passive.AcceptFlowControl})
	suite.Equal(t, "the backlog is the kernel's, or long", true, passive.Backlog == 0 || passive.Backlog >= leastBacklog)
	api, own := a.Provider.DAPLVersion, a.Provider.Version
	suite.Equal(t, "the versions that start a reject",
		[4]byte{byte(api.Major), byte(api.Minor), byte(own.Major), byte(own.Minor)}, passive.RejectStart)
}

var farRequests = suite.AtFarEnd("requested by the CM", func(*suite.T, suite.Nothing) ledger.CMRequests {
	return ledger.RequestedByCM()
})

func freeMeetsEvent(t *suite.T) {
	a, listener := stage.Listening(t)
	for _, point := range []ledger.Point{
		{Function: "rdma_get_cm_event"}, {Function: "rdma_get_cm_event", After: true},
		{Function: "rdma_resolve_route", After: true},
	} {
		t.Step(fmt.Sprint("at ", point.Function, ", after it: ", point.After))
		point.During = ledger.InProviderThread
		client, hold := a.Endpoint(), fixture.HoldAt(t, point)
		client.Dial(listener.Target, nil)
		hold.Await()
		// The id cannot be destroyed between the reading of an event and its acknowledgement.
		destroy := fixture.HoldAt(t, ledger.Point{Function: "rdma_destroy_id", After: !point.After})
		free := fixture.Start(t, client.Close)
		free.Stuck()
		overtook := destroy.HasCaught() // A provider may as well have the free wait for its thread.
		if overtook && point.Function == "rdma_resolve_route" {
			hold.MoveTo(ledger.Point{Function: "pthread_mutex_lock"}).Await()
			destroy.MoveTo(ledger.Point{Function: "pthread_mutex_lock", Nth: 3}).Catches(free)
		}
		destroy.Release()
		hold.Release()
		t.Must(free.Result("dat_ep_free"))
		if fixture.AwaitRest(t); !overtook {
			stage.RejectAll(a, listener)
		}
		listener.Requests.Empty("a request")
		stage.Responds(a)
	}
	stage.Serves(a, listener)
}
