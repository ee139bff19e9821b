package callfault

import (
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{
			Name: "fault/call-transfer", Basis: suite.Manual("dat_ep_post_send"),
			Rule: "A post that verbs refuses returns an error, completes nothing, and costs the endpoint none of its depth.",
			Run:  func(t *suite.T) { refusePosts(t, false) },
		},
		suite.Case{
			Name: "fault/call-transfer-without-errno", Basis: suite.Manual("dat_ep_post_send"),
			Rule: "A post that verbs refuses by its return value alone, as its manual allows, still returns an error.",
			Run:  func(t *suite.T) { refusePosts(t, true) },
		},
		suite.Case{
			Name: "fault/call-transfer-datagram", Basis: suite.Robustness, Needs: suite.UD,
			Rule: "A datagram that verbs refuses returns an error, and the next one arrives.",
			Run: func(t *suite.T) {
				a := fixture.Open(t)
				from, to := a.Datagram(), a.Datagram()
				route, _ := fixture.Resolve(from, to)
				out := a.Buffer(8)
				refuse(t, "datagram", ledger.Fault{Function: "ibv_post_send", Nth: 1}, func() error {
					return from.PostSendUD(1, 0, route.AH, out.All())
				})
				route.Reaches(to)
			},
		},
	)
}

func refusePosts(t *suite.T, keepErrno bool) {
	const depth = 4
	client, server := fixture.Pair(t, fixture.WithDepth(depth))
	local, remote := client.Buffer(8).All(), server.Buffer(8).AllRemote()
	send := ledger.Fault{Function: "ibv_post_send", Nth: 1, KeepErrno: keepErrno}
	receive := ledger.Fault{Function: "ibv_post_recv", Nth: 1, KeepErrno: keepErrno}
	for range depth + 1 { // more than the endpoint could spare, if each cost it a slot
		refuse(t, "send", send, func() error { return client.PostSend(1, 0, local) })
		refuse(t, "RDMA write", send, func() error { return client.PostRDMAWrite(2, 0, remote, local) })
		refuse(t, "RDMA read", send, func() error { return client.PostRDMARead(3, 0, remote, local) })
		refuse(t, "receive", receive, func() error { return client.PostRecv(4, 0, local) })
	}
	t.Step("transfer afterwards")
	fixture.Ping(client, server)
	fixture.Ping(server, client)
}

// refuse checks that a post reaches verbs, and fails when verbs does.
func refuse(t *suite.T, what string, fault ledger.Fault, post func() error) {
	var err error
	set := &trap{t: t, fault: fault}
	set.around("post", func() { err = post() })
	if !set.fired() {
		t.Fatalf(what, "the post did not reach %s, and returned %v", fault.Function, err)
	}
	if err == nil { // The case stops: dat_ep_free would wait for ever for this post to complete.
		t.Fatalf(what+" returns an error", "it returned success")
	}
}
