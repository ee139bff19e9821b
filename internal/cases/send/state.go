package send

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{Name: "send/reserved", Basis: transfer.Send.Basis(), Run: reserved,
			Rule: "Requests are refused on an endpoint that a service point has reserved, before and after a peer asks for it."},
		suite.Case{Name: "send/disconnect-pending", Basis: suite.Manual("dat_ep_disconnect"), Ranks: 2, Run: disconnectPending,
			Rule: "Requests are refused while a graceful disconnect is pending."},
	)
}

// eachRequest posts a send, an RDMA write and an RDMA read, and passes on each call's answer.
func eachRequest(e *fixture.Endpoint, b *fixture.Buffer, check func(call string, err error)) {
	check(transfer.Send.Call, e.PostSend(1, 0, b.All()))
	check(transfer.Write.Call, e.PostRDMAWrite(1, 0, b.AllRemote(), b.All()))
	check(transfer.Read.Call, e.PostRDMARead(1, 0, b.AllRemote(), b.All()))
}

func reserved(t *suite.T) {
	l := transfer.Send.Subject(t).Unlinked(nil, nil)
	a, b := l.Adapter, l.Far.Buffer(transfer.Small)
	refused := func(call string, err error) { t.ErrorIs(call, err, dapl.ErrInvalidState) }
	requests, qualifier := a.Queue(1, dapl.StreamCR), t.Qualifier()
	a.Own(fixture.Get(a.IA.CreateRSP(qualifier, l.Far.EP, requests.EVD))(t))
	t.Step("reserved")
	eachRequest(l.Far, b, refused)
	first := l.Move(transfer.Small).Offer()
	l.Near.Dial(fixture.Target{Address: a.Address, Qualifier: qualifier}, nil)
	request := requests.Expect(dapl.EventRequest).Request.CR
	t.Step("asked for")
	eachRequest(l.Far, b, refused)
	t.Must(request.Accept(nil, nil))
	l.Near.Expect(dapl.EventEstablished)
	l.Far.Expect(dapl.EventEstablished)
	t.Must(first.Try())
	first.Finish()
	l.Settled()
	fixture.Disconnect(l.Near, l.Far, dapl.Graceful)
}

// disconnectPending stops the peer, so that the disconnect stays pending for as long as the
// provider waits for an answer.
func disconnectPending(t *suite.T) {
	e := fixture.Across(t)
	b := e.Buffer(transfer.Small)
	if t.Rank() == fixture.Server {
		t.Freeze()
	} else {
		t.Barrier("stopped")
		t.Must(e.Disconnect(dapl.Graceful))
		eachRequest(e, b, func(call string, err error) {
			if err != nil || e.State() != dapl.StateDisconnected {
				t.ErrorIs(call, err, dapl.ErrInvalidState)
			}
		})
		t.Thaw(fixture.Server)
	}
	e.Expect(dapl.EventDisconnected)
}
