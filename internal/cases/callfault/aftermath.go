package callfault

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// These cases go on using what a failed call has touched.
func init() {
	only := suite.Only{Kinds: []harness.Kind{harness.UCM, harness.SCM},
		Because: "rdmacm sets up the other providers' queue pairs, and sends their requests"}
	suite.Register(
		suite.Case{Name: "fault/answer-after-failed-accept", Basis: suite.Manual("dat_cr_accept"), Only: only,
			Env: stage.PatientUCM(), Run: answerAfterFailedAccept,
			Rule: "An accept whose queue pair cannot be set up ends in an event, or fails and leaves a request to reject."},
		suite.Case{Name: "fault/modify-after-failed-accept", Basis: suite.Manual("dat_ep_modify"), Only: only,
			Env: stage.PatientUCM(), Run: modifyAfterFailedAccept,
			Rule: "An endpoint whose accept failed half-way is modified or says that it cannot be, and keeps its queues."},
		suite.Case{Name: "fault/client-queue-pair-fails", Basis: suite.Robustness, Only: only,
			Env: stage.PatientUCM(), Run: clientQueuePairFails,
			Rule: "A client whose queue pair cannot be set up is not told that it is connected."},
		suite.Case{Name: "fault/connect-after-failed-connect", Basis: suite.Manual("dat_ep_connect"), Only: only,
			Env: stage.PatientUCM(), Run: connectAfterFailedConnect,
			Rule: "An endpoint whose request could not be sent can connect again, and end that connection."},
	)
}

func answerAfterFailedAccept(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	var err error
	set := &trap{t: t, fault: ledger.Fault{Function: "ibv_modify_qp", Nth: 1}, end: p.CR}
	set.around("accept", func() { err = p.CR.Accept(p.Server.EP, nil) })
	if err == nil {
		p.Server.Expect(dapl.EventAcceptCompletionError)
	} else {
		if t.Provider.Kind == harness.SCM { // Its second request would keep the thread busy.
			stage.RejectAll(p.Adapter, p.Listener)
		}
		fixture.Idle(t) // The provider's thread has freed what it is going to.
		t.NoError("the reject", p.CR.Reject(nil))
	}
	stage.RejectAll(p.Adapter, p.Listener) // scm asks again.
	p.Client.Expect(stage.Refusals()...)
	stage.Serves(p.Adapter, p.Listener)
}

func modifyAfterFailedAccept(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	t.NeedsOneProcess("it reads what the passive end has asked of the device")
	fixture.WithFault(t, ledger.Fault{Function: "ibv_modify_qp", Nth: 2}, func() { _ = p.CR.Accept(p.Server.EP, nil) })
	stage.RejectAll(p.Adapter, p.Listener) // scm asks again.
	const size = 100
	p.Adapter.Endpoint() // If the change asks nothing of the device, the last request is this one's.
	err := p.Server.Modify(dapl.EPFieldMaxMessageSize, dapl.EPParam{Attr: dapl.EPAttr{MaxMessageSize: size}})
	if err != nil {
		t.ErrorIs("the change", err, dapl.ErrInvalidState)
	}
	suite.Equal(t, "it was made", err == nil, fixture.Get(p.Server.Query())(t).Attr.MaxMessageSize == size)
	qp, attr := fixture.Snapshot(t).Requested.RC, p.Server.Attr
	stage.AtLeast(t, "the depths", min(attr.MaxRequestDTOs, attr.MaxRecvDTOs), min(qp.SendDepth, qp.RecvDepth))
	stage.AtLeast(t, "the segments", min(attr.MaxRequestIOV, attr.MaxRecvIOV), min(qp.SendSGE, qp.RecvSGE))
}

func clientQueuePairFails(t *suite.T) {
	byServer := 2 // RTR and RTS
	if t.IsSplit() {
		byServer = 0
	}
	p := stage.Request(fixture.Open(t), nil)
	var event dapl.Event
	set := &trap{t: t, fault: ledger.Fault{Function: "ibv_modify_qp", Nth: byServer + 1}}
	set.around("accept", func() {
		t.Must(p.CR.Accept(p.Server.EP, nil))
		event = p.Client.Conn.Next()
	})
	suite.Equal(t, "the client is connected", false, event.Number == dapl.EventEstablished)
	stage.Free(p.Server, p.Client)
	stage.Serves(p.Adapter, p.Listener)
}

func connectAfterFailedConnect(t *suite.T) {
	a, listener := stage.Listening(t)
	client, server := a.Endpoint(), a.Endpoint()
	function := map[harness.Kind]string{harness.UCM: "ibv_post_send", harness.SCM: "socket"}[t.Provider.Kind]
	set := &trap{t: t, fault: ledger.Fault{Function: function, Nth: 1}}
	set.around("connect", func() {
		t.ErrorIs("", client.Connect(a.Address, listener.Target.Qualifier, dapl.Forever, nil), dapl.ErrInsufficientResources)
	})
	t.Step("again")
	stage.JoinAndPing(listener, client, server)
	t.Must(client.Disconnect(dapl.Graceful))
	if _, ended := stage.ExpectSoon(a, client.Conn, "the disconnect", dapl.EventDisconnected); !ended {
		t.Must(server.Disconnect(dapl.Graceful))
		client.Expect(dapl.EventDisconnected)
	}
	server.Expect(dapl.EventDisconnected)
}
