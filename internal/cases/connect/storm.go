package connect

import (
	"io"
	"net"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "connect/storm", Basis: suite.Robustness, Run: storm,
			Rule: "Of many requests at once, each arrives once and is joined to the endpoint that accepted it."},
		suite.Case{Name: "connect/storm-refused", Basis: suite.Robustness, Run: stormRefused,
			Rule: "Of many requests at once to a qualifier without a listener, each ends in one event and keeps no descriptor."},
		suite.Case{Name: "connect/churn-descriptors", Basis: suite.Robustness, Run: churnDescriptors,
			Rule: "Connections that were rejected, or made and ended, keep no descriptor, queue pair or identifier once freed."},
		suite.Case{Name: "connect/small-message-ring", Basis: suite.Robustness, Run: smallMessageRing, Thorough: true,
			Timeout: 5 * time.Second, Only: stage.OnlyOn(harness.UCM, "only ucm has a ring of messages"),
			Env:  map[string]string{"DAPL_UCM_QP_SIZE": "16"},
			Rule: "Connects go on when the ring of messages is shorter than the distance between signalled sends."},
		suite.Case{Name: "connect/split-request", Basis: suite.Robustness, Run: splitRequest,
			Only: stage.OnlyOn(harness.SCM, "only scm sends requests over TCP"),
			Rule: "A request arrives when TCP delivers it in two pieces."},
	)
}

func storm(t *suite.T) {
	n := 64
	if t.Thorough() {
		n = 400 // Past scm's backlog.
	}
	crowd := stage.NewCrowd(fixture.Open(t), n)
	crowd.Connect()
	for i, client := range crowd.Clients {
		if i%8 == 0 {
			fixture.Ping(client, crowd.Servers[i])
		}
	}
	for _, client := range crowd.Clients {
		t.Must(client.Disconnect(dapl.Graceful))
	}
	crowd.Await(dapl.EventDisconnected)
}

// returnsTo awaits that no more of each resource is held than before.
func returnsTo(t *suite.T, before harness.Snapshot, resources ...harness.Resource) {
	for _, resource := range resources {
		fixture.Eventually(t, "the count of "+string(resource)+" returns", func() bool {
			return fixture.Snapshot(t).Since(before)[resource] <= 0
		})
	}
}

func stormRefused(t *suite.T) {
	a := fixture.Open(t)
	crowd, target := stage.NewCrowd(a, 16), stage.UnusedTarget(a)
	before := fixture.Snapshot(t)
	for _, client := range crowd.Clients {
		client.Dial(target, nil)
	}
	stage.OneEach(crowd.ClientEvents, crowd.Clients, stage.Refusals()...)
	returnsTo(t, before, harness.Descriptors)
	stage.NoMoreEvents(crowd.Clients[0])
}

func churnDescriptors(t *suite.T) {
	a := fixture.Open(t)
	listener, transfers := a.Listen(), a.Queue(8, dapl.StreamDTO)
	before := fixture.Snapshot(t)
	var used []*fixture.Endpoint
	for range 8 {
		shared := fixture.WithQueues(transfers, transfers, nil)
		client, server, unwanted := a.Endpoint(shared), a.Endpoint(shared), a.Endpoint(shared)
		stage.Join(listener, client, server)
		stage.Reject(stage.Ask(listener, unwanted, nil), unwanted)
		fixture.Disconnect(client, server, dapl.Graceful)
		used = append(used, client, server, unwanted)
	}
	stage.Free(used...)
	returnsTo(t, before, harness.Descriptors, harness.QP, harness.CMID)
}

func smallMessageRing(t *suite.T) {
	a := fixture.Open(t)
	t.Step("connect")
	for range 8 {
		client, server := stage.Pair(a)
		fixture.Disconnect(client, server, dapl.Graceful)
	}
}

const scmHeaderSize = 148

// splitRequest takes a client's request on a socket of its own, and passes it on in two pieces.
func splitRequest(t *suite.T) {
	a := fixture.Open(t)
	listener, client, relay := a.Listen(), a.Endpoint(), stage.UnusedTarget(a)
	front := stage.Socket(net.ListenTCP("tcp4", stage.TCPAddress(relay)))(t)
	client.Dial(relay, nil)
	fromClient := stage.Socket(front.AcceptTCP())(t)
	request := make([]byte, scmHeaderSize)
	t.Must(fixture.Err(io.ReadFull(fromClient, request)))

	toServer := stage.Socket(net.DialTCP("tcp4", nil, stage.TCPAddress(listener.Target)))(t)
	t.Must(fixture.Err(toServer.Write(request[:scmHeaderSize/2])))
	// Settle could not pass a provider that blocks for the rest, which is no fault.
	listener.Requests.Quiet("a request from half a header", 50*time.Millisecond)
	fixture.Idle(t)                                  // On a busy machine it may not have read the first half yet.
	_, _ = toServer.Write(request[scmHeaderSize/2:]) // It fails if the provider has hung up, which shows below.
	if event, came := stage.ExpectSoon(a, listener.Requests, "the request", dapl.EventRequest); came {
		t.Must(event.Request.CR.Reject(nil))
	}
	t.Must(client.Close())
	stage.Serves(a, listener)
}
