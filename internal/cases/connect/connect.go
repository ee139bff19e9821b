// Package connect holds the cases of the active side of a connection's set-up.
package connect

import (
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_connect")
	suite.Register(
		suite.Case{Name: "connect/established", Basis: basis, Run: established,
			Rule: "A client is pending until it is accepted; then each side is connected, " +
				"and gets one event that names its endpoint."},
		suite.Case{Name: "connect/two-processes", Basis: basis, Run: twoProcesses, Ranks: 2,
			Rule: "Endpoints of two processes connect, and pass a message each way."},
		suite.Case{Name: "connect/send-at-once", Basis: basis, Run: sendAtOnce,
			Rule: "Either side can send as soon as it has its own event, into a receive posted before the connect."},
		suite.Case{Name: "connect/no-listener", Basis: basis, Run: noListener,
			Rule: "A request to a qualifier without a listener gets one DAT_CONNECTION_EVENT_NON_PEER_REJECTED, " +
				"and is disconnected."},
		suite.Case{Name: "connect/no-listener-beside-one", Basis: basis, Run: noListenerBesideOne,
			Rule: "A request to a qualifier without a listener is refused, and reaches no other listener."},
		suite.Case{Name: "connect/qualifier-high-bits", Basis: suite.Robustness, Run: qualifierHighBits,
			Rule: "A request does not reach a listener whose qualifier differs from it above the low 16 bits."},
		suite.Case{Name: "connect/wrong-state", Basis: basis, Run: wrongState,
			Rule: "Only an unconnected endpoint can connect; a refusal sends nothing."},
		suite.Case{Name: "connect/invalid-arguments", Basis: basis, Run: invalidArguments,
			Rule: "A NULL address and a timeout of 0 are refused, and leave the endpoint usable."},
		suite.Case{Name: "connect/quality-of-service", Basis: basis, Run: qualityOfService,
			Rule: "A quality of service that the provider does not announce gives DAT_MODEL_NOT_SUPPORTED."},
		suite.Case{Name: "connect/multipath-required", Basis: suite.Header("dat.h"), Run: multipathRequired,
			Rule: "A provider without multipathing refuses a connect that requires it."},
		suite.Case{Name: "connect/with-logging", Basis: suite.Robustness, Run: established, Env: defaultLogging(),
			Rule: "A connect works with the provider's default logging."},
		suite.Case{Name: "connect/short-gid", Basis: suite.Robustness, Run: established, Env: defaultLogging(),
			Profile: "short-gid",
			Rule:    "A connect works, with the provider's default logging, on a port whose GID prints as short as fe80::2."},
	)
}

func defaultLogging() map[string]string { return map[string]string{"DAPL_DBG_TYPE": "3"} }

func established(t *suite.T) {
	t.Step("connect")
	p := stage.Request(fixture.Open(t), nil)
	stage.NoMoreEvents(p.Client)
	p.Client.InState("the client's state before the accept", dapl.StateActiveConnectionPending)
	t.Must(p.CR.Accept(p.Server.EP, stage.PrivateData(8)))
	p.Client.Expect(dapl.EventEstablished)
	p.Client.InState("the client's state", dapl.StateConnected)
	suite.Equal(t, "the server's private_data_size", 0, p.Server.Expect(dapl.EventEstablished).Connection.PrivateDataSize)
	p.Server.InState("the server's state", dapl.StateConnected)
	stage.DisconnectAtEnd(p.Client, p.Server)
	stage.Works(p.Client, p.Server)
	stage.NoMoreEvents(p.Client, p.Server)
	p.Listener.Requests.Empty("a second request")
	p.Adapter.Async.Empty("an asynchronous event")
}

func twoProcesses(t *suite.T) {
	e := fixture.Across(t)
	e.InState("the state", dapl.StateConnected)
	fixture.PingAcross(e)
	stage.DisconnectAcross(e)
}

func sendAtOnce(t *suite.T) {
	a := fixture.Open(t)
	client, server := a.Endpoint(), a.Endpoint()
	atClient, atServer := stage.PostReceives(client, 1), stage.PostReceives(server, 1)
	t.Must(stage.Ask(a.Listen(), client, nil).Accept(server.EP, nil))
	client.Expect(dapl.EventEstablished)
	stage.Delivers(client, server, atServer)
	server.Expect(dapl.EventEstablished)
	stage.Delivers(server, client, atClient)
	stage.DisconnectAtEnd(client, server)
}

func noListener(t *suite.T) {
	a := fixture.Open(t)
	client := a.Endpoint()
	client.Dial(stage.UnusedTarget(a), nil)
	event := client.Conn.Next()
	suite.Equal(t, "event", dapl.EventNonPeerRejected, event.Number)
	fixture.Same(t, "ep_handle", client.Handle(), event.Connection.EP)
	client.InState("the state", dapl.StateDisconnected)
	stage.NoMoreEvents(client)
}

func noListenerBesideOne(t *suite.T) {
	a, listener := stage.Listening(t)
	stage.Refused(a, stage.UnusedTarget(a))
	listener.Requests.Empty("a request")
	stage.Serves(a, listener)
}

func qualifierHighBits(t *suite.T) {
	a := fixture.Open(t)
	listener, client := a.Listen(), a.Endpoint()
	if err := client.Connect(a.Address, 1<<32|listener.Target.Qualifier, dapl.Forever, nil); err != nil {
		t.ErrorIs("the refusal", err, dapl.ErrInvalidParameter, dapl.ErrInvalidAddress)
		stage.Serves(a, listener)
		return
	}
	stage.Settle(a)
	if event, err := listener.Requests.Dequeue(); err == nil {
		suite.Equal(t, "the request reached the other qualifier", "no event", event.Number.String())
		stage.Reject(event.Request.CR, client)
	} else {
		client.Expect(stage.Refusals()...)
	}
	stage.Serves(a, listener)
}

func wrongState(t *suite.T) {
	a, listener := stage.Listening(t)
	stage.RefusedInEach(a, stage.States(dapl.StateUnconnected), func(e *fixture.Endpoint) error {
		return e.Connect(a.Address, listener.Target.Qualifier, dapl.Forever, nil)
	})
	listener.Requests.Empty("a request")
}

// refusals lets try make connects that must fail, and then expects that they had no effect.
func refusals(a *fixture.Adapter, try func(client *fixture.Endpoint, to fixture.Target)) {
	listener, client, server := a.Listen(), a.Endpoint(), a.Endpoint()
	try(client, listener.Target)
	suite.Require(a.T, "the state", dapl.StateUnconnected, client.State())
	stage.JoinAndPing(listener, client, server)
	listener.Requests.Empty("a further request")
}

func invalidArguments(t *suite.T) {
	refusals(fixture.Open(t), func(client *fixture.Endpoint, to fixture.Target) {
		t.ErrorIs("no address", dapl.Misuse{}.Connect(client.EP, nil, to.Qualifier, dapl.Forever, 0, nil),
			dapl.ErrInvalidParameter, dapl.ErrInvalidAddress)
		t.ErrorIs("no time", client.Connect(to.Address, to.Qualifier, 0, nil), dapl.ErrInvalidParameter)
	})
}

// unannounced returns the qualities of service that the provider does not offer.
func unannounced(a *fixture.Adapter) []dapl.QoS {
	return slices.DeleteFunc([]dapl.QoS{dapl.QoSHighThroughput, dapl.QoSLowLatency, dapl.QoSEconomy, dapl.QoSPremium},
		func(qos dapl.QoS) bool { return a.Offers(offer.Qualities[qos]) })
}

func qualityOfService(t *suite.T) {
	a := fixture.Open(t)
	refusals(a, func(client *fixture.Endpoint, to fixture.Target) {
		for _, qos := range unannounced(a) {
			err := client.ConnectWith(to.Address, to.Qualifier, dapl.Forever, nil, qos, dapl.ConnectDefault)
			t.ErrorIs(fmt.Sprintf("qos %#x", uint32(qos)), err, dapl.ErrModelNotSupported)
		}
	})
}

func multipathRequired(t *suite.T) {
	a := fixture.Open(t)
	if a.Offers(offer.Multipath) {
		t.Skipf("the provider has multipathing")
	}
	refusals(a, func(client *fixture.Endpoint, to fixture.Target) {
		err := client.ConnectWith(to.Address, to.Qualifier, dapl.Forever, nil, dapl.QoSBestEffort,
			dapl.ConnectMultipathRequired)
		t.ErrorIs("the connect", err, dapl.ErrModelNotSupported)
	})
}
