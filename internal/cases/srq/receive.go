package srq

import (
	"bytes"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{
			Name: "srq/receive", Basis: suite.Manual("dat_srq_post_recv"), Run: receive,
			Rule: "A message arrives in a buffer of the queue, with its length and all 64 bits of the buffer's cookie.",
		},
		suite.Case{
			Name: "srq/completion-names-the-endpoint", Basis: suite.Manual("dat_srq_post_recv"), Run: completionNamesTheEndpoint,
			Rule: "The completion of a shared buffer names the endpoint that received the message.",
		},
		suite.Case{
			Name: "srq/scatter", Basis: suite.Manual("dat_srq_post_recv"), Run: scatter,
			Rule: "A buffer's segments are filled in their order, and only as far as the message goes.",
		},
		suite.Case{
			Name: "srq/empty-buffer", Basis: suite.Manual("dat_srq_post_recv"), Run: emptyBuffer,
			Rule: "A buffer of no segments receives an empty message.",
		},
		suite.Case{
			Name: "srq/shared-by-endpoints", Basis: suite.Manual("dat_srq_create"), Run: sharedByEndpoints,
			Rule: "Several endpoints draw on one queue, as it is refilled, and each message completes on its own endpoint's dispatcher.",
		},
		suite.Case{
			Name: "srq/completions-taken-out-of-order", Basis: suite.Manual("dat_srq_post_recv"), Run: completionsTakenOutOfOrder,
			Rule: "When endpoints' completions are taken in another order than they came, the queue can still be refilled, and no cookie is mixed up.",
		},
		suite.Case{
			Name: "srq/message-before-the-buffer", Basis: suite.Manual("dat_srq_create"), Run: messageBeforeTheBuffer,
			Rule: "A message that finds the queue empty is delivered once a buffer is posted.",
		},
		suite.Case{
			Name: "srq/survives-a-disconnect", Basis: suite.Manual("dat_srq_post_recv"), Run: survivesADisconnect,
			Rule: "An endpoint that disconnects and is freed takes no buffers from the queue with it.",
		},
		suite.Case{
			Name: "srq/immediate-data", Basis: suite.Header("dat_ib_extensions.h"), Run: immediateData,
			Rule: "A write with immediate data to an endpoint on a shared queue delivers that data.",
		},
	)
}

func receive(t *suite.T) {
	p := newPool(t, 4)
	client, server := p.connect()
	const cookie = 0xfedcba9876543210
	out, in := client.Buffer(100).Fill(1), p.a.Buffer(256)
	t.Must(p.PostRecv(cookie, in.All()))
	t.Must(client.PostSend(1, 0, out.All()))
	client.Sent(1)
	suite.Equal(t, "length", 100, server.Recv.Completed(cookie).DTO.Length)
	in.HoldsOnly("the buffer", 0, out.Data)
}

func completionNamesTheEndpoint(t *suite.T) {
	p := newPool(t, 4)
	client, server := p.connect()
	p.post(1)
	fixture.Same(t, "ep_handle", server.Handle(), p.pass(client, server, 1).DTO.EP)
}

func scatter(t *suite.T) {
	p := newPool(t, 4)
	client, server := p.connect()
	out, in := client.Buffer(50).Fill(1), p.a.Buffer(300)
	t.Must(p.PostRecv(1, in.Segment(200, 20), in.Segment(0, 100), in.Segment(100, 50)))
	t.Must(client.PostSend(2, 0, out.All()))
	client.Sent(2)
	suite.Equal(t, "length", 50, server.Recv.Completed(1).DTO.Length)
	want := bytes.Repeat([]byte{fixture.Blank}, 300)
	copy(want[200:], out.Data[:20])
	copy(want, out.Data[20:])
	in.HoldsAt("the buffer", 0, want)
}

func emptyBuffer(t *suite.T) {
	p := newPool(t, 4)
	client, server := p.connect()
	t.Must(p.PostRecv(1))
	t.Must(client.PostSend(2, 0))
	client.Sent(2)
	suite.Equal(t, "length", 0, server.Recv.Completed(1).DTO.Length)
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
	p.post(1)
}

func messageBeforeTheBuffer(t *suite.T) {
	p := newPool(t, 4)
	client, server := p.connect()
	t.Must(client.PostSend(1, 0, client.Buffer(messageSize).Fill(1).All()))
	server.Recv.Quiet("before the buffer", 2*time.Millisecond)
	p.post(1)
	p.receive(server, 1)
	client.Sent(1)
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
	t.Must(client.PostRDMAWriteImmed(2, 0, server.Buffer(8).AllRemote(), 0x89abcdef, client.Buffer(8).All()))
	client.Sent(2)
	event := server.Recv.Completed(1)
	suite.Require(t, "event", dapl.EventIBCompletion, event.Number)
	suite.Equal(t, "immediate data", 0x89abcdef, event.Extension.Immediate)
}
