package srq

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{
			Name: "srq/message-too-long", Basis: suite.Manual("dat_srq_post_recv"), Run: messageTooLong,
			Rule: "A message that overruns a shared buffer fails that receive and breaks its own connection, but no other.",
		},
		suite.Case{
			Name: "srq/own-receive-refused", Basis: suite.Manual("dat_ep_create_with_srq"), Run: ownReceiveRefused,
			Rule: "An endpoint on a shared queue refuses a receive of its own, and goes on working.",
		},
		suite.Case{
			Name: "srq/foreign-buffer", Basis: suite.Manual("dat_srq_post_recv"), Run: foreignBuffer,
			Rule: "A buffer from another zone than the queue's is refused, or fails its receive, and is not written.",
		},
		suite.Case{
			Name: "srq/disconnect-is-no-error", Basis: suite.Robustness, Run: disconnectIsNoError,
			Rule: "The orderly disconnection of an endpoint on a shared queue raises no asynchronous error.",
		},
	)
}

func messageTooLong(t *suite.T) {
	p := newPool(t, 4)
	client, server := p.connect()
	offender, broken := p.dial()
	p.post(2)
	t.Must(offender.PostSend(1, 0, offender.Buffer(messageSize+1).All()))
	suite.Equal(t, "status", dapl.StatusLocalLength, broken.Recv.Completion().DTO.Status)
	broken.Expect(dapl.EventBroken)
	p.pass(client, server, 1)
	server.InState("the other endpoint", dapl.StateConnected)
}

func ownReceiveRefused(t *suite.T) {
	p := newPool(t, 4)
	client, server := p.connect()
	suite.Equal(t, "the post is refused", true, server.PostRecv(1, 0, server.Buffer(8).All()) != nil)
	fixture.Ping(client, server)
	fixture.Ping(server, client)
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
	foreign.Untouched("the buffer")
}

func disconnectIsNoError(t *suite.T) {
	p := newPool(t, 4)
	client, server := p.connect()
	p.post(2)
	fixture.Disconnect(client, server, dapl.Graceful)
	p.a.Async.Quiet("the asynchronous dispatcher", 20*time.Millisecond)
}
