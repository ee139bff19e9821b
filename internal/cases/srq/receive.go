package srq

import (
	"cmp"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	post := suite.Manual("dat_srq_post_recv")
	suite.Register(
		suite.Case{Name: "srq/receive", Basis: post, Run: connected(4, receive),
			Rule: "A message arrives in a buffer of the queue, with its length and all 64 bits of the buffer's cookie."},
		suite.Case{Name: "srq/completion-names-the-endpoint", Basis: post, Run: connected(4, completionNamesTheEndpoint),
			Rule: "The completion of a shared buffer names the endpoint that received the message."},
		suite.Case{Name: "srq/scatter", Basis: post, Run: connected(4, scatter),
			Rule: "A buffer's segments are filled in their order, and only as far as the message goes."},
		suite.Case{Name: "srq/empty-buffer", Basis: post, Run: connected(4, emptyBuffer),
			Rule: "A buffer of no segments receives an empty message."},
		suite.Case{Name: "srq/shared-by-endpoints", Basis: suite.Manual("dat_srq_create"), Run: sharedByEndpoints,
			Rule: "Several endpoints draw on one queue, as it is refilled, " +
				"and each message completes on its own endpoint's dispatcher."},
		suite.Case{Name: "srq/completions-taken-out-of-order", Basis: post, Run: completionsTakenOutOfOrder,
			Rule: "When endpoints' completions are taken in another order than they came, the queue can still be refilled, " +
				"and no cookie is mixed up."},
		suite.Case{Name: "srq/message-before-the-buffer", Basis: suite.Manual("dat_srq_create"),
			Run:  connected(4, messageBeforeTheBuffer),
			Rule: "A message that finds the queue empty is delivered once a buffer is posted."},
		suite.Case{Name: "srq/survives-a-disconnect", Basis: post, Run: survivesADisconnect,
			Rule: "An endpoint that disconnects and is freed takes no buffers from the queue with it."},
		suite.Case{Name: "srq/full-at-the-end", Basis: post, Run: connected(4, fullAtTheEnd),
			Rule: "A full queue stays full, and loses no buffer, however an endpoint of either side on it is disconnected."},
		suite.Case{Name: "srq/immediate-data", Basis: suite.Header("dat_ib_extensions.h"), Run: immediateData,
			Rule: "A write with immediate data to an endpoint on a shared queue delivers that data."},
		suite.Case{Name: "srq/message-too-long", Basis: post, Run: connected(4, messageTooLong),
			Rule: "A message that overruns a shared buffer fails that receive and breaks its own connection, but no other."},
		suite.Case{Name: "srq/failure-outlives-its-endpoint", Basis: suite.Robustness,
			Run:  connected(4, failureOutlivesItsEndpoint),
			Rule: "A failed receive that is taken after its endpoint was freed harms no other endpoint."},
		suite.Case{Name: "srq/endpoint-without-connection-events", Basis: suite.Manual("dat_ep_create_with_srq"),
			Run: withoutConnectionEvents, Rule: "An endpoint on a shared queue can be made without a connection dispatcher."},
		suite.Case{Name: "srq/own-receive-refused", Basis: suite.Manual("dat_ep_create_with_srq"),
			Run:  connected(4, ownReceiveRefused),
			Rule: "An endpoint on a shared queue refuses a receive of its own, and goes on working."},
		suite.Case{Name: "srq/foreign-buffer", Basis: post, Run: foreignBuffer,
			Rule: "A buffer from another zone than the queue's is refused, or fails its receive, and is not written."},
		suite.Case{Name: "srq/disconnect-is-no-error", Basis: suite.Robustness, Run: connected(4, disconnectIsNoError),
			Rule: "The orderly disconnection of an endpoint on a shared queue raises no asynchronous error."},
	)
}

// deliver sends a message of that length, for the buffer with that cookie.
func (p *pool) deliver(cookie uint64, length uint32, message ...dapl.Segment) dapl.Event {
	p.t.Must(p.client.PostSend(2, 0, message...))
	p.client.Sent(2)
	event := p.server.Recv.Completed(cookie)
	suite.Equal(p.t, "length", length, event.DTO.Length)
	return event
}

func receive(p *pool) {
	const cookie = 0xfedcba9876543210
	out, in := p.client.Buffer(100).Fill(1), p.a.Buffer(256)
	p.t.Must(p.PostRecv(cookie, in.All()))
	p.deliver(cookie, 100, out.All())
	in.HoldsOnly("the buffer", 0, out.Data)
}

func completionNamesTheEndpoint(p *pool) {
	p.t.Must(p.PostRecv(1, p.a.Buffer(256).All()))
	event := p.deliver(1, 100, p.client.Buffer(100).All())
	whose := map[dapl.Handle]string{p.server.Handle(): "the endpoint's", p.Handle(): "the queue's"}
	suite.Equal(p.t, "ep_handle", "the endpoint's", cmp.Or(whose[event.DTO.EP], "another handle"))
}

func scatter(p *pool) {
	out, in := p.client.Buffer(50).Fill(1), p.a.Buffer(300)
	p.t.Must(p.PostRecv(1, in.Segment(200, 20), in.Segment(0, 100), in.Segment(100, 50)))
	p.deliver(1, 50, out.All())
	transfer.HoldsScattered(p.t, in, out.Data, transfer.Span{Offset: 200, Length: 20}, transfer.Span{Length: 100})
}

func emptyBuffer(p *pool) {
	p.t.Must(p.PostRecv(1))
	p.deliver(1, 0)
}

func sharedByEndpoints(t *suite.T) {
	p := newPool(t, 4)
	var clients, servers [3]*fixture.Endpoint
	for i := range clients {
		clients[i], servers[i] = p.connect()
	}
	p.post(3)
	for seed := range uint64(30) {
		i := t.Rand().IntN(len(clients))
		p.pass(clients[i], servers[i], seed)
		p.post(1)
	}
	for _, server := range servers {
		server.Recv.Empty("a dispatcher at the end")
	}
}

func completionsTakenOutOfOrder(t *suite.T) {
	p := newPool(t, 2)
	firstClient, first := p.connect()
	secondClient, second := p.connect()
	p.post(2)
	p.send(firstClient, 1)
	p.send(secondClient, 2)
	p.receive(second, 2)
	t.Step("refill while the first completion is not taken")
	p.post(1)
	p.pass(secondClient, second, 3)
	p.post(1)
	p.receive(first, 1)
	t.Step("refill when all are taken")
	counts(t, p.SRQ, 1, 1)
	p.post(1)
}

func messageBeforeTheBuffer(p *pool) {
	p.a.NeedRNR()
	p.t.Must(p.client.PostSend(1, 0, p.client.Buffer(messageSize).Fill(1).All()))
	p.server.Recv.Quiet("before the buffer", 2*time.Millisecond)
	p.post(1)
	p.receive(p.server, 1)
	p.client.Sent(1)
}

func survivesADisconnect(t *suite.T) {
	p := newPool(t, 4)
	leaver, left := p.connect()
	client, server := p.connect()
	p.post(3)
	fixture.Disconnect(leaver, left, dapl.Graceful)
	left.Recv.Empty("the disconnected endpoint's dispatcher")
	t.Must(left.Close())
	for seed := range uint64(3) {
		p.pass(client, server, seed)
	}
}

func immediateData(t *suite.T) {
	p := newPool(t, 4)
	p.a.NeedImmediate()
	client, server := p.connect()
	t.Must(p.PostRecv(1))
	out, in := client.Buffer(8).Fill(1), server.Buffer(8)
	t.Must(client.PostRDMAWriteImmed(2, 0, in.AllRemote(), 0x89abcdef, out.All()))
	client.Sent(2)
	event := server.Recv.Completed(1)
	if suite.Equal(t, "event", dapl.EventIBCompletion, event.Number) {
		transfer.Extended(t, "the receive's", event, dapl.OpRecvImmed, dapl.ExtRDMAWriteImmedData)
		suite.Equal(t, "immediate data", 0x89abcdef, event.Extension.Immediate)
	}
	suite.Equal(t, "length", 8, event.DTO.Length)
	in.Holds("the bytes written", 1)
	p.post(1)
	p.pass(client, server, 2)
}

func tooLong(t *suite.T, receive dapl.Event) {
	suite.Equal(t, "status", dapl.StatusLocalLength, fixture.Meant(t, receive.DTO.Status, dapl.StatusLocalLength))
}

func messageTooLong(p *pool) {
	offender, broken := p.dial()
	p.dial() // The provider must find the endpoint among older and newer ones.
	p.post(2)
	p.t.Must(offender.PostSend(1, 0, offender.Buffer(messageSize+1).All()))
	tooLong(p.t, broken.Recv.Completion())
	broken.Expect(dapl.EventBroken)
	offender.Request.Finished(1, dapl.StatusRemoteResponder)
	p.pass(p.client, p.server, 1)
	p.server.InState("the other endpoint", dapl.StateConnected)
}

func failureOutlivesItsEndpoint(p *pool) {
	p.t.Leaves(dapl.EventAsyncEPBroken)
	offender, broken := p.dial()
	p.post(2)
	p.t.Must(offender.PostSend(1, 0, offender.Buffer(messageSize+1).All()))
	fixture.Idle(p.t)
	stage.FreeConnected(broken)
	if event, err := broken.Recv.Dequeue(); err == nil {
		tooLong(p.t, event)
	}
	offender.Expect(dapl.EventDisconnected, dapl.EventBroken)
	offender.Request.Finished(1, dapl.StatusRemoteResponder)
	stage.NoMoreEvents(offender, p.client, p.server)
	p.pass(p.client, p.server, 1)
}

func withoutConnectionEvents(t *suite.T) {
	p := newPool(t, 4)
	transfers := p.a.Queue(fixture.Depth, dapl.StreamDTO).EVD
	stage.Owned(p.a.IA.CreateEPWithSRQ(dapl.EPConfig{PZ: p.a.PZ, RecvEVD: transfers, RequestEVD: transfers}, p.SRQ))(p.a)
}

func ownReceiveRefused(p *pool) {
	suite.Equal(p.t, "the post is refused", true, p.server.PostRecv(1, 0, p.server.Buffer(8).All()) != nil)
	stage.Works(p.client, p.server)
}

func foreignBuffer(t *suite.T) {
	p := newPool(t, 4)
	sender, receiver := p.dial()
	foreign := p.a.BufferWith(fixture.BufferSpec{Size: messageSize, Privileges: dapl.PrivAll, PZ: p.a.Zone()})
	if err := p.PostRecv(1, foreign.All()); err != nil {
		t.ErrorIs("post", err, dapl.ErrProtectionViolation)
		return
	}
	t.Must(sender.PostSend(2, 0, sender.Buffer(messageSize).Fill(1).All()))
	receiver.Recv.Finished(1, dapl.StatusLocalProtection)
	sender.Request.Finished(2, dapl.StatusRemoteResponder)
	foreign.Untouched("the buffer")
}

func disconnectIsNoError(p *pool) {
	p.post(2)
	fixture.Disconnect(p.client, p.server, dapl.Graceful)
	fixture.Idle(p.t)
	if !p.a.Async.Empty("the asynchronous dispatcher") {
		p.a.Async.Empty("a second asynchronous event")
	}
	p.server.InState("the state", dapl.StateDisconnected)
	p.client, p.server = p.connect()
	p.passAll(2)
	if !p.t.Provider.Software && fixture.DeviceGave(p.t, "IBV_EVENT_QP_LAST_WQE_REACHED") == 0 {
		p.t.Skipf("the device raises no event when such a queue pair ends, so none could be taken for an error")
	}
}

func fullAtTheEnd(p *pool) {
	length := fixture.Get(p.Query())(p.t).Attr.MaxRecvDTOs
	for _, connect := range []func() (sender, receiver *fixture.Endpoint){p.connect, p.dial} {
		for _, flags := range []dapl.CloseFlags{dapl.Graceful, dapl.Abrupt} {
			for leaver := range 2 {
				var ends [2]*fixture.Endpoint
				ends[0], ends[1] = connect()
				p.post(length)
				p.pass(ends[0], ends[1], 1)
				p.post(1)
				fixture.Disconnect(ends[leaver], ends[1-leaver], flags)
				fixture.Idle(p.t)
				stage.Free(ends[leaver], ends[1-leaver])
				p.t.ErrorIs("one buffer too many", p.tryPost(), dapl.ErrInsufficientResources)
				p.passAll(length)
				counts(p.t, p.SRQ, 0, 0)
			}
		}
	}
}
