package wirefault

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// namesakes are the verbs statuses for which DAT has a status of the same meaning.
var namesakes = map[fault.Status]dapl.Status{
	"loc_len": dapl.StatusLocalLength, "loc_qp_op": dapl.StatusLocalEP, "loc_prot": dapl.StatusLocalProtection,
	"bad_resp": dapl.StatusBadResponse, "rem_access": dapl.StatusRemoteAccess, "rem_op": dapl.StatusRemoteResponder,
	"retry_exc": dapl.StatusTransport, "rnr_retry_exc": dapl.StatusReceiverNotReady,
	"loc_access": dapl.StatusLocalProtection, "rem_inv_req": dapl.StatusRemoteResponder,
	"rem_abort": dapl.StatusRemoteResponder, "fatal": dapl.StatusTransport, "general": dapl.StatusTransport,
}

// anyError is every status that says why a transfer failed.
var anyError = []dapl.Status{
	dapl.StatusLocalLength, dapl.StatusLocalEP, dapl.StatusLocalProtection, dapl.StatusBadResponse,
	dapl.StatusRemoteAccess, dapl.StatusRemoteResponder, dapl.StatusTransport, dapl.StatusReceiverNotReady,
	dapl.StatusPartialPacket,
}

func init() {
	dat := suite.Header("dat.h")
	kinds := map[string]transfer.Kind{"send": transfer.Send, "write": transfer.Write, "read": transfer.Read}
	for name, kind := range kinds {
		suite.Register(suite.Case{Name: "fault/error-completion-" + name, Basis: dat, Needs: suite.Software,
			Thorough: name != "send", Run: func(t *suite.T) { errorCompletions(t, kind) },
			Rule: "Whatever error the device gives a " + name +
				", it is reported, later transfers are flushed, and the connection breaks."})
	}
	suite.Register(
		suite.Case{Name: "fault/error-completion-datagram", Basis: dat, Needs: suite.Software | suite.UD,
			Run:  rig.Resolved(datagramError),
			Rule: "A datagram that the device fails is reported with its cookie, and spares the peer's other routes."},
		suite.Case{Name: "fault/broken-client-one-event", Basis: dat, Needs: suite.Software, Env: stage.PatientUCM(),
			Run:  transfer.Send.OnLink(brokenOnce),
			Rule: "A client whose connection broke gets no second event when the server disconnects."},
		suite.Case{Name: "fault/broken-server-one-event", Basis: dat, Needs: suite.Software, Env: stage.PatientUCM(),
			Run:  func(t *suite.T) { brokenOnce(transfer.Send.Link(t).Reverse()) },
			Rule: "A server whose connection broke gets no second event when the client disconnects."},
		suite.Case{Name: "fault/drop-every-send", Basis: dat, Needs: suite.Software, Run: everySendLost,
			Rule: "A send that is lost at every try ends in DAT_DTO_ERR_TRANSPORT, and breaks the connection."},
		suite.Case{Name: "fault/unruly-data", Basis: suite.Manual("dat_ep_post_send"), Needs: suite.Software, Run: unrulyData,
			Rule: "Messages arrive once, whole and in order, though the fabric loses, repeats and holds back some."},
	)
}

func errorCompletions(t *suite.T, kind transfer.Kind) {
	const size, transfers, receives = 64, 3, 2
	f, a := openFabric(t), fixture.Open(t)
	listener, local, remote := a.Listen(), a.Buffer(size), a.Buffer(size)
	for _, status := range fault.Statuses() {
		if status == "wr_flush" {
			continue // It follows an error, and is none itself.
		}
		t.Step(string(status))
		client, server := a.Endpoint(fixture.WithDepth(transfers)), a.Endpoint(fixture.WithDepth(transfers))
		listener.Join(client, server)
		stage.PostReceives(client, receives)
		stage.PostReceives(server, transfers)
		f.inject(fmt.Sprintf("error:data:2:status=%s", status))
		for cookie := range uint64(transfers) {
			t.Must(kind.Post(client.EP, cookie, 0, remote.AllRemote(), 0, local.All()))
		}
		want := anyError
		if namesake, has := namesakes[status]; has {
			want = []dapl.Status{namesake}
		} else if status == "resp_timeout" {
			want = []dapl.Status{dapl.StatusTransport, dapl.StatusReceiverNotReady}
		}
		client.Sent(0)
		client.Request.Finished(1, want...)
		client.Request.Finished(2, dapl.StatusFlushed)
		broke(client, receives)
	}
}

// broke checks the end of a connection on the side whose transfer failed.
func broke(e *fixture.Endpoint, receives int) {
	e.Expect(dapl.EventBroken)
	rig.Ended(e, receives)
}

func brokenOnce(l transfer.Link) {
	t, e, peer := l.T, l.Near, l.Far
	openFabric(t).inject("error:data:1:status=retry_exc")
	release := stage.HoldCMA(t) // That race is for disconnect/broken-server-overtaken.
	t.Must(e.PostSend(1, 0, e.Buffer(32).All()))
	e.Request.Finished(1, dapl.StatusTransport)
	release()
	broke(e, 0)
	t.Step("the peer leaves")
	t.Must(peer.Disconnect(dapl.Graceful))
	peer.Expect(dapl.EventDisconnected, dapl.EventBroken)
	stage.NoMoreEvents(e)
	e.InState("the state", dapl.StateDisconnected)
}

func datagramError(p rig.Pair) {
	const cookie = 7
	other := p.Adapter.Datagram()
	spared, back := p.Listener.Resolve(other, p.Passive)
	openFabric(p.T).inject("error:data:1:status=loc_prot")
	p.T.Must(p.Active.PostSendUD(cookie, 0, p.Forth.AH, p.Active.Buffer(32).All()))
	p.Active.Request.Finished(cookie, dapl.StatusLocalProtection)
	// The endpoint may now count as disconnected, in which state a connected one takes sends to flush them.
	p.T.ErrorIs("a plain send", p.Active.PostSend(cookie, 0), dapl.ErrInvalidHandle, dapl.ErrInvalidState)
	spared.Reaches(p.Passive)
	back.Reaches(other)
}

func everySendLost(t *suite.T) {
	f, m := openFabric(t), transfer.Send.Link(t).Move(32)
	stage.PostReceives(m.Near, 1)
	f.inject("drop:data")
	m.Post().Ends(dapl.StatusTransport)
	broke(m.Near, 1)
	m.Unmoved()
}

func unrulyData(t *suite.T) {
	f, l := openFabric(t), transfer.Send.Link(t)
	var moves []*transfer.Move
	for range 32 {
		moves = append(moves, l.Move(256))
	}
	f.inject("drop:data:3-4,duplicate:data:8-12,delay:data:16:for=5ms,reorder:data:20-22")
	transfer.Pipeline(moves...)
	l.Settled()
}
