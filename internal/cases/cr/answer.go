package cr

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	accept, reject := suite.Manual("dat_cr_accept"), suite.Manual("dat_cr_reject")
	suite.Register(
		suite.Case{Name: "cr/accept-destroys-request", Basis: accept, Run: acceptDestroysRequest,
			Rule: "An accepted request cannot be queried, accepted or rejected again."},
		suite.Case{Name: "cr/accept-wrong-state", Basis: accept, Run: acceptInWrongState,
			Rule: "Only an unconnected endpoint can accept; a refusal has no effect on it or on the request."},
		suite.Case{Name: "cr/accept-invalid-arguments", Basis: accept, Run: acceptInvalidArguments,
			Rule: "An accept without an endpoint, or with a size but no private data, fails and has no effect."},
		suite.Case{Name: "cr/accept-late", Basis: accept, Run: acceptLate,
			Env:  map[string]string{"DAPL_UCM_REP_TIME": "10", "DAPL_UCM_TIMER": "5", "DAPL_UCM_RETRY": "15"},
			Rule: "A request that waits for its answer, while the client repeats it, arrives once and can still be accepted."},
		suite.Case{Name: "cr/accept-after-timeout", Basis: accept, Run: acceptAfterTimeout,
			Env: map[string]string{"DAPL_UCM_RTU_TIME": "5", "DAPL_UCM_TIMER": "5", "DAPL_UCM_RETRY": "3",
				"DAPL_UCM_REP_TIME": "10000"},
			Rule: "Accepting a request whose client has timed out ends in DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR."},
		suite.Case{Name: "cr/accept-on-second-open", Basis: accept, Run: acceptOnSecondOpen,
			Rule: "Two opens of one adapter connect to each other, in both directions."},
		suite.Case{Name: "cr/reject", Basis: reject, Run: rejectOne,
			Rule: "A reject gives the client one DAT_CONNECTION_EVENT_PEER_REJECTED, disconnects it, " +
				"and leaves nothing behind."},
		suite.Case{Name: "cr/reject-one-of-two", Basis: reject, Run: rejectOneOfTwo,
			Rule: "A reject reaches the client that it is meant for, and no other."},
		suite.Case{Name: "cr/reject-both-listening", Basis: reject, Run: rejectBothListening, Ranks: 2,
			Rule: "When two processes listen and connect to each other, " +
				"a reject harms neither one's listener nor its other connection."},
		suite.Case{Name: "cr/reject-after-timeout", Basis: reject, Run: rejectAfterTimeout,
			Rule: "A request whose client has timed out can be rejected, and the client hears no more."},
	)
}

func acceptDestroysRequest(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	p.Complete()
	stale := dapl.As[dapl.CR](p.CR.Handle())
	t.ErrorIs("query", fixture.Err(stale.Query()), dapl.ErrInvalidHandle)
	t.ErrorIs("accept", stale.Accept(p.Adapter.Endpoint().EP, nil), dapl.ErrInvalidHandle)
	t.ErrorIs("reject", stale.Reject(nil), dapl.ErrInvalidHandle)
	t.ErrorIs("its type", fixture.Err(stale.HandleType()), dapl.ErrInvalidHandle)
	t.ErrorIs("its context", fixture.Err(stale.ConsumerContext()), dapl.ErrInvalidHandle)
	t.ErrorIs("a new context", stale.SetConsumerContext(1), dapl.ErrInvalidHandle)
	stage.Works(p.Client, p.Server)
}

func acceptInWrongState(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	stage.InEach(p.Adapter, stage.States(dapl.StateUnconnected), func(e *fixture.Endpoint, _ dapl.EPState) {
		t.ErrorIs("the accept", p.CR.Accept(e.EP, nil), dapl.ErrInvalidState, dapl.ErrInvalidHandle, dapl.ErrInvalidParameter)
	})
	t.Step("accept")
	p.Complete()
}

func acceptInvalidArguments(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	t.ErrorIs("no endpoint", p.CR.Accept(nil, nil), dapl.ErrInvalidHandle)
	t.ErrorIs("no data", dapl.Misuse{}.Accept(p.CR, p.Server.EP, 8, nil), dapl.ErrInvalidParameter)
	p.Server.InState("the state", dapl.StateUnconnected)
	p.Complete()
}

func acceptLate(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	p.Client.Conn.Quiet("an event before the answer", 60*time.Millisecond)
	p.Client.InState("the client's state", dapl.StateActiveConnectionPending)
	p.Complete()
	p.Listener.Requests.Empty("a second request")
	p.Client.Conn.Empty("a further event")
	p.Server.Conn.Empty("a further event")
}

func acceptAfterTimeout(t *suite.T) {
	p := stage.TimedOut(fixture.Open(t))
	t.Step("accept")
	t.Must(p.CR.Accept(p.Server.EP, nil))
	event := p.Server.Conn.Next()
	fixture.Same(t, "ep_handle", p.Server.Handle(), event.Connection.EP)
	suite.Equal(t, "event", dapl.EventAcceptCompletionError, event.Number)
	if event.Number != dapl.EventEstablished {
		p.Server.InState("the server's state", dapl.StateDisconnected)
	}
	p.Client.InState("the client's state", dapl.StateDisconnected)
}

func acceptOnSecondOpen(t *suite.T) {
	opens := []*fixture.Adapter{fixture.Open(t), fixture.Open(t)}
	for i, a := range opens {
		stage.JoinAndPing(a.Listen(), opens[1-i].Endpoint(), a.Endpoint())
	}
}

func rejectOne(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	stage.Reject(p.CR, p.Client)
	p.Client.InState("the client's state", dapl.StateDisconnected)
	stage.NoMoreEvents(p.Client)
	p.Listener.Requests.Empty("a second request")
	stage.CloseGracefully(p.Adapter)
}

func rejectOneOfTwo(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	unwanted := p.Adapter.Endpoint()
	stage.Reject(stage.Ask(p.Listener, unwanted, nil), unwanted)
	stage.NoMoreEvents(p.Client, unwanted)
	p.Complete()
}

func rejectBothListening(t *suite.T) {
	a := fixture.Open(t)
	// The same qualifier on both sides, where they are apart, is what confuses a local port with a remote one.
	qualifier := t.Qualifier()
	if t.Provider.Kind == harness.UCM {
		qualifier = fixture.Share(t, "qualifier", qualifier)[fixture.Server]
	}
	listener := a.ListenOn(qualifier, a.Queue(8, dapl.StreamCR))
	peer := fixture.Swap(t, "listening", listener.Target)
	for _, rejecter := range []int{fixture.Server, fixture.Client, -1} {
		outgoing, incoming := a.Endpoint(), a.Endpoint()
		outgoing.Dial(peer, nil)
		ends := [2]*fixture.Endpoint{} // By the rank that accepted.
		if t.Rank() == rejecter {
			t.Must(listener.Request().Reject(nil))
		} else {
			listener.Accept(incoming)
			ends[t.Rank()] = incoming
		}
		if 1-t.Rank() == rejecter {
			outgoing.Expect(dapl.EventPeerRejected)
		} else {
			outgoing.Expect(dapl.EventEstablished)
			outgoing.Greet()
			ends[1-t.Rank()] = outgoing
		}
		_, err := a.IA.CreatePSP(qualifier, listener.Requests.EVD, dapl.PSPConsumer)
		t.ErrorIs("a second listener", err, dapl.ErrConnQualInUse)
		for _, e := range ends {
			if e != nil {
				fixture.PingAcross(e)
				stage.DisconnectAcross(e)
			}
		}
	}
}

func rejectAfterTimeout(t *suite.T) {
	p := stage.TimedOut(fixture.Open(t))
	t.Must(p.CR.Reject(nil))
	stage.NoMoreEvents(p.Client)
	stage.Serves(p.Adapter, p.Listener)
}
