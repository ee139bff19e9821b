package callfault

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_post_send")
	suite.Register(
		suite.Case{Name: "fault/call-transfer", Basis: basis, Run: func(t *suite.T) { refusePosts(t, false) },
			Rule: "A post that verbs refuses returns an error, completes nothing, and costs the endpoint none of its depth."},
		suite.Case{Name: "fault/call-transfer-without-errno", Basis: basis, Run: func(t *suite.T) { refusePosts(t, true) },
			Rule: "A post that verbs refuses by its return value alone, as its manual allows, still returns an error."},
		suite.Case{Name: "fault/call-transfer-datagram", Basis: suite.Robustness, Needs: suite.UD,
			Run:  rig.Resolved(refuseDatagram),
			Rule: "A datagram that verbs refuses returns an error, and the next one arrives."},
	)
}

func refuseDatagram(p rig.Pair) {
	out, send := p.Active.Buffer(8), ledger.Fault{Function: "ibv_post_send", Nth: 1}
	refuse(p.Active, "datagram", send, func() error { return p.Active.PostSendUD(1, 0, p.Forth.AH, out.All()) })
	p.Forth.Reaches(p.Passive)
}

func refusePosts(t *suite.T, keepErrno bool) {
	const depth = 4
	client, server := fixture.Pair(t, fixture.WithDepth(depth))
	local, remote := client.Buffer(8).All(), server.Buffer(8).AllRemote()
	send := ledger.Fault{Function: "ibv_post_send", Nth: 1, KeepErrno: keepErrno}
	receive := ledger.Fault{Function: "ibv_post_recv", Nth: 1, KeepErrno: keepErrno}
	posts := []struct {
		what  string
		fault ledger.Fault
		post  func() error
	}{
		{"send", send, func() error { return client.PostSend(1, 0, local) }},
		{"RDMA write", send, func() error { return client.PostRDMAWrite(2, 0, remote, local) }},
		{"RDMA read", send, func() error { return client.PostRDMARead(3, 0, remote, local) }},
		{"receive", receive, func() error { return client.PostRecv(4, 0, local) }},
	}
	for range depth + 1 { // more than the endpoint could spare, if each cost it a slot
		for _, p := range posts {
			if !refuse(client, p.what, p.fault, p.post) {
				stage.Works(client, server) // Only a later completion frees the place that the lost post has taken.
			}
			client.InState("the state", dapl.StateConnected)
		}
	}
	t.Step("transfer afterwards")
	transfer.Settled(client, server)
}

// refuse checks that a post reaches verbs, and fails when verbs does.
func refuse(e *fixture.Endpoint, what string, fault ledger.Fault, post func() error) bool {
	var err error
	t := e.Adapter.T
	set := &trap{t: t, fault: fault, end: e}
	set.around("post", func() { err = post() })
	if !set.fired() {
		t.Fatalf(what, "the post did not reach %s, and returned %v", fault.Function, err)
	}
	if err == nil {
		suite.Equal(t, what+" returns an error", "an error", "success")
	}
	return err != nil
}
