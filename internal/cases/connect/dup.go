package connect

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_dup_connect")
	suite.Register(
		suite.Case{Name: "connect/dup", Basis: basis, Run: dup,
			Rule: "A duplicate asks the original's service point, with its own private data, and gets a connection of its own."},
		suite.Case{Name: "connect/dup-after-query", Basis: basis, Run: dupAfterQuery,
			Rule: "An endpoint that has been queried can still be duplicated."},
		suite.Case{Name: "connect/dup-timeout", Basis: basis, Run: dupTimeout,
			Rule: "A duplicate has its own timeout, whose expiry leaves the original alone."},
		suite.Case{Name: "connect/dup-wrong-state", Basis: basis, Run: dupInWrongState,
			Rule: "The original must be connected, and the duplicate unconnected."},
		suite.Case{Name: "connect/dup-invalid-arguments", Basis: basis, Run: dupInvalidArguments,
			Rule: "A timeout of 0 and a quality of service that is not announced are refused."},
	)
}

// original returns a connection, and a new endpoint to duplicate its client.
func original(t *suite.T) (*stage.Pending, *fixture.Endpoint) {
	a := fixture.Open(t)
	p := stage.Request(a, stage.PrivateData(12))
	p.Complete()
	stage.Pair(a) // A later connection, to another qualifier.
	return p, a.Endpoint()
}

func dup(t *suite.T) {
	p, twin := original(t)
	data := stage.PrivateData(p.Adapter.Provider.MaxPrivateDataSize)
	t.Must(twin.DupConnect(p.Client.EP, dapl.Forever, data, dapl.QoSBestEffort))
	twin.InState("the duplicate's state", dapl.StateActiveConnectionPending)
	cr, server := p.Listener.Request(), p.Adapter.Endpoint()
	stage.Carries(t, data, fixture.Get(cr.Query())(t).PrivateData)
	stage.Accept(cr, twin, server)
	stage.WorksThenEnds(p.Client, p.Server)
	stage.Works(twin, server)
}

func dupAfterQuery(t *suite.T) {
	p, twin := original(t)
	t.Must(fixture.Err(p.Client.Query()))
	t.Must(twin.DupConnect(p.Client.EP, dapl.Forever, nil, dapl.QoSBestEffort))
	if event, came := stage.ExpectSoon(p.Adapter, p.Listener.Requests, "the request", dapl.EventRequest); came {
		server := p.Adapter.Endpoint()
		stage.Accept(event.Request.CR, twin, server)
		stage.Works(twin, server)
	}
	stage.Works(p.Client, p.Server)
}

func dupTimeout(t *suite.T) {
	p, twin := original(t)
	t.Must(twin.DupConnect(p.Client.EP, stage.ShortTimeout, nil, dapl.QoSBestEffort))
	twin.Expect(dapl.EventTimedOut)
	stage.RejectAll(p.Adapter, p.Listener)
	p.Client.Conn.Empty("an event of the original")
	stage.Works(p.Client, p.Server)
}

func dupInWrongState(t *suite.T) {
	p, twin := original(t)
	stage.InEach(p.Adapter, stage.States(), func(e *fixture.Endpoint, state dapl.EPState) {
		if state != dapl.StateConnected {
			t.ErrorIs("as the original", twin.DupConnect(e.EP, dapl.Forever, nil, dapl.QoSBestEffort), dapl.ErrInvalidState)
		}
		if state != dapl.StateUnconnected {
			t.ErrorIs("as the duplicate", e.DupConnect(p.Client.EP, dapl.Forever, nil, dapl.QoSBestEffort), dapl.ErrInvalidState)
		}
	})
	twin.InState("the duplicate's state", dapl.StateUnconnected)
	p.Listener.Requests.Empty("a request")
}

func dupInvalidArguments(t *suite.T) {
	p, twin := original(t)
	t.ErrorIs("no time", twin.DupConnect(p.Client.EP, 0, nil, dapl.QoSBestEffort), dapl.ErrInvalidParameter)
	for _, qos := range unannounced(p.Adapter) {
		t.ErrorIs(fmt.Sprintf("qos %#x", uint32(qos)), twin.DupConnect(p.Client.EP, dapl.Forever, nil, qos),
			dapl.ErrModelNotSupported)
	}
	twin.InState("the duplicate's state", dapl.StateUnconnected)
}
