package ia

import (
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ia_close")
	suite.Register(
		suite.Case{Name: "ia/close-in-each-state", Basis: basis, Run: closing(otherMoments()...),
			Rule: "In each state of a connection, on either side, a graceful close is refused, " +
				"and an abrupt one tells the peer and leaves nothing."},
		suite.Case{Name: "ia/close-with-request", Basis: basis, Run: closing(withRequest),
			Rule: "An abrupt close destroys a request that awaits its answer, and the client is refused."},
		suite.Case{Name: "ia/close-with-reserved-request", Basis: basis, Run: closing(withReservedRequest),
			Rule: "An abrupt close destroys a request for a reserved endpoint, and the client is refused."},
		suite.Case{Name: "ia/close-with-reserved-connection", Basis: basis, Run: closing(withReservedConnection),
			Rule: "An abrupt close ends a connection that came through a reserved service point."},
	)
}

// These moments have cases of their own.
var (
	withRequest            = moment{stage.Public, stage.Server, asked}
	withReservedRequest    = moment{stage.Reserved, stage.Server, asked}
	withReservedConnection = moment{stage.Reserved, stage.Server, connected}
)

func otherMoments() []moment {
	// To a client both kinds of service point are alike, as both kinds of connect are to a server.
	all := []moment{{stage.Reserved, stage.Server, listening}, {stage.Reserved, stage.Server, disconnected}}
	for reach := listening; reach <= disconnected; reach++ {
		all = append(all, moment{stage.Public, stage.Client, reach}, moment{stage.Public, stage.Server, reach})
		if reach > listening {
			all = append(all, moment{stage.Duplicate, stage.Client, reach})
		}
	}
	return slices.DeleteFunc(all, func(m moment) bool { return m == withRequest })
}

// How far a connection has come.
const (
	listening = iota
	asked
	connected
	disconnected
)

// moment is a point in a connection's life at which one side closes its adapter.
type moment struct {
	way   stage.Way
	side  stage.Side
	reach int
}

func (m moment) String() string {
	return fmt.Sprintf("%s, the %s, %s", m.way, m.side,
		[...]string{"listening", "asked", "connected", "disconnected"}[m.reach])
}

// closing closes one adapter at each moment. The peer's stays open, and so do the provider's threads.
func closing(moments ...moment) func(*suite.T) {
	return func(t *suite.T) {
		other := fixture.Open(t)
		for _, at := range moments {
			t.Step(at.String())
			closeAt(fixture.Open(t), other, at)
		}
		t.Step("afterwards")
		stage.WorksThenEnds(stage.Pair(other))

	}
}

func closeAt(a, other *fixture.Adapter, at moment) {
	const depth = 2
	t, e, peer := a.T, a.Endpoint(fixture.WithDepth(depth)), other.Endpoint()
	client, server := e, peer
	if at.side == stage.Server {
		client, server = peer, e
	}
	m := at.way.Meet(client, server)
	if at.reach >= asked {
		m.Ask()
	}
	if at.reach >= connected {
		m.Connect()
	}
	if at.reach == disconnected {
		fixture.Disconnect(e, peer, dapl.Graceful)
	} else {
		stage.PostReceives(e, depth)
	}
	state := e.State()
	t.ErrorIs("a graceful close", a.IA.CloseWith(dapl.Graceful), dapl.ErrInvalidState)
	e.InState("the state after the refusal", state)
	t.Must(stage.AheadOfThread(other, harness.UCM, "dat_ia_close", a.IA.Close))
	switch {
	case at.reach == connected:
		peer.Expect(dapl.EventDisconnected, dapl.EventBroken)
	case at.reach == asked && at.side == stage.Client:
		_ = m.CR.Reject(nil) // What it returns is for ep/free-connecting.
	case at.reach == asked:
		stage.ExpectSoon(other, peer.Conn, "the client's event", dapl.EventNonPeerRejected)
	}
}
