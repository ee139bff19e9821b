package ep

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "ep/post-request-wrong-state", Basis: suite.Manual("dat_ep_post_send"), Run: postRequestInWrongState,
			Rule: "Sends, writes and reads are refused until the endpoint is connected."},
		suite.Case{Name: "ep/post-receive-early", Basis: suite.Manual("dat_ep_post_recv"), Run: postReceiveEarly,
			Rule: "Receives posted while reserved, and while a request is pending on either side, get the first messages."},
		suite.Case{Name: "ep/completion-pending", Basis: suite.Manual("dat_cr_accept"), Ranks: 2, Run: completionPending,
			Env: stage.PatientUCM(), Needs: suite.Software, // An iWARP adapter confirms for a stopped process.
			Rule: "Until its peer confirms, an accepting endpoint is not connected, and refuses what needs another state."},
	)
}

func postRequestInWrongState(t *suite.T) {
	stage.InEach(fixture.Open(t), stage.States(dapl.StateConnected, dapl.StateDisconnected), func(e *fixture.Endpoint, _ dapl.EPState) {
		b := e.Buffer(8)
		t.ErrorIs("send", e.PostSend(1, 0, b.All()), dapl.ErrInvalidState)
		t.ErrorIs("write", e.PostRDMAWrite(2, 0, b.AllRemote(), b.All()), dapl.ErrInvalidState)
		t.ErrorIs("read", e.PostRDMARead(3, 0, b.AllRemote(), b.All()), dapl.ErrInvalidState)
		e.Request.Empty("a completion")
	})
}

func postReceiveEarly(t *suite.T) {
	r := stage.Reserve(fixture.Open(t))
	whileReserved := stage.PostReceives(r.Server, 1)
	client, request := r.Ask()
	whilePassive, whileActive := stage.PostReceives(r.Server, 1), stage.PostReceives(client, 1)
	t.Must(request.CR.Accept(nil, nil))
	stage.Established(client, r.Server)
	stage.Delivers(client, r.Server, whileReserved)
	stage.Delivers(client, r.Server, whilePassive)
	stage.Delivers(r.Server, client, whileActive)
}

func completionPending(t *suite.T) {
	a := fixture.Open(t)
	e := a.Endpoint()
	target := stage.UnusedTarget(a)
	stage.AcceptUnconfirmed(e, func() {
		e.Conn.Empty("an event")
		t.ErrorIs("reset", e.Reset(), dapl.ErrInvalidState)
		t.ErrorIs("connect", e.Connect(target.Address, target.Qualifier, dapl.Forever, nil), dapl.ErrInvalidState)
		t.ErrorIs("send", e.PostSend(1, 0, e.Buffer(8).All()), dapl.ErrInvalidState)
		t.ErrorIs("modify", e.Modify(dapl.EPFieldMaxMessageSize, asMade(e, dapl.StateUnconnected)), dapl.ErrInvalidState)
	})
	e.Expect(dapl.EventEstablished)
	fixture.PingAcross(e)
	stage.DisconnectAcross(e)
}
