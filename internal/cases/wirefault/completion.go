package wirefault

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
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
}

// anyError is every status that says why a transfer failed.
var anyError = []dapl.Status{
	dapl.StatusLocalLength, dapl.StatusLocalEP, dapl.StatusLocalProtection, dapl.StatusBadResponse, dapl.StatusRemoteAccess,
	dapl.StatusRemoteResponder, dapl.StatusTransport, dapl.StatusReceiverNotReady, dapl.StatusPartialPacket,
}

// post starts one transfer between local and the peer's remote.
type post func(e *fixture.Endpoint, cookie uint64, local, remote *fixture.Buffer) error

var posts = map[string]post{
	"send": func(e *fixture.Endpoint, cookie uint64, local, _ *fixture.Buffer) error {
		return e.PostSend(cookie, 0, local.All())
	},
	"write": func(e *fixture.Endpoint, cookie uint64, local, remote *fixture.Buffer) error {
		return e.PostRDMAWrite(cookie, 0, remote.AllRemote(), local.All())
	},
	"read": func(e *fixture.Endpoint, cookie uint64, local, remote *fixture.Buffer) error {
		return e.PostRDMARead(cookie, 0, remote.AllRemote(), local.All())
	},
}

func init() {
	for name, post := range posts {
		suite.Register(suite.Case{
			Name: "fault/error-completion-" + name, Basis: suite.Header("dat.h"), Needs: suite.Software, Thorough: name != "send",
			Rule: "Whatever error the device gives a " + name + ", it is reported, later transfers are flushed, and the connection breaks.",
			Run:  func(t *suite.T) { errorCompletions(t, post) },
		})
	}
	suite.Register(
		suite.Case{Name: "fault/error-completion-datagram", Basis: suite.Header("dat.h"), Needs: suite.Software | suite.UD, Run: datagramError,
			Rule: "A datagram that the device fails is reported with its cookie, and spares the peer's other routes."},
		suite.Case{Name: "fault/broken-client-one-event", Basis: suite.Header("dat.h"), Needs: suite.Software, Env: stage.PatientUCM(),
			Rule: "A client whose connection broke gets no second event when the server disconnects.",
			Run:  func(t *suite.T) { brokenOnce(fixture.Pair(t)) }},
		suite.Case{Name: "fault/broken-server-one-event", Basis: suite.Header("dat.h"), Needs: suite.Software, Env: stage.PatientUCM(),
			Rule: "A server whose connection broke gets no second event when the client disconnects.",
			Run: func(t *suite.T) {
				client, server := fixture.Pair(t)
				brokenOnce(server, client)
			}},
		suite.Case{Name: "fault/drop-every-send", Basis: suite.Header("dat.h"), Needs: suite.Software, Run: everySendLost,
			Rule: "A send that is lost at every try ends in DAT_DTO_ERR_TRANSPORT, and breaks the connection."},
		suite.Case{Name: "fault/unruly-data", Basis: suite.Manual("dat_ep_post_send"), Needs: suite.Software, Run: unrulyData,
			Rule: "Messages arrive once, whole and in order, though the fabric loses, repeats and holds back some."},
	)
}

func errorCompletions(t *suite.T, post post) {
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
			t.Must(post(client, cookie, local, remote))
		}
		want := anyError
		if namesake, has := namesakes[status]; has {
			want = []dapl.Status{namesake}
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
	stage.Flushed(e, e.Recv, receives)
	e.InState("the state", dapl.StateDisconnected)
	e.Request.Empty("a further completion")
}

func brokenOnce(e, peer *fixture.Endpoint) {
	t := e.Adapter.T
	openFabric(t).inject("error:data:1:status=retry_exc")
	t.Must(e.PostSend(1, 0, e.Buffer(32).All()))
	e.Request.Finished(1, dapl.StatusTransport)
	broke(e, 0)
	t.Step("the peer leaves")
	t.Must(peer.Disconnect(dapl.Graceful))
	peer.Expect(dapl.EventDisconnected, dapl.EventBroken)
	stage.NoMoreEvents(e)
}

func datagramError(t *suite.T) {
	const cookie = 7
	f, a := openFabric(t), fixture.Open(t)
	failing, other, passive, listener := a.Datagram(), a.Datagram(), a.Datagram(), a.Listen()
	route, _ := listener.Resolve(failing, passive)
	spared, back := listener.Resolve(other, passive)
	f.inject("error:data:1:status=loc_prot")
	t.Must(failing.PostSendUD(cookie, 0, route.AH, a.Buffer(32).All()))
	failing.Request.Finished(cookie, dapl.StatusLocalProtection)
	spared.Reaches(passive)
	back.Reaches(other)
}

func everySendLost(t *suite.T) {
	f := openFabric(t)
	client, server := fixture.Pair(t)
	stage.PostReceives(client, 1)
	unreached := stage.PostReceives(server, 1)
	f.inject("drop:data")
	t.Must(client.PostSend(1, 0, client.Buffer(32).Fill(1).All()))
	client.Request.Finished(1, dapl.StatusTransport)
	broke(client, 1)
	unreached.Untouched("the peer's buffer")
}

func unrulyData(t *suite.T) {
	const messages, size = 32, 256
	f := openFabric(t)
	client, server := fixture.Pair(t)
	out, in := client.Buffer(messages*size).Fill(1), server.Buffer(messages*size)
	for i := range messages {
		t.Must(server.PostRecv(uint64(i), 0, in.Segment(i*size, size)))
	}
	f.inject("drop:data:3-4,duplicate:data:8-12,delay:data:16:for=5ms,reorder:data:20-22")
	for i := range messages {
		t.Must(client.PostSend(uint64(i), 0, out.Segment(i*size, size)))
	}
	for i := range uint64(messages) {
		client.Sent(i)
		server.Received(i)
	}
	in.Holds("the messages", 1)
	fixture.Ping(client, server)
}
