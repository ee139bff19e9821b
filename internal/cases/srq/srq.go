// Package srq holds the cases for shared receive queues.
package srq

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{
			Name: "srq/query", Basis: suite.Manual("dat_srq_query"), Run: query,
			Rule: "A new queue reports its adapter and zone, at least the sizes asked for, no watermark and no buffers, and is operational.",
		},
		suite.Case{
			Name: "srq/announced", Basis: suite.Header("udat.h"), Run: announced,
			Rule: "A provider that has shared receive queues says so, and gives their limits.",
		},
		suite.Case{
			Name: "srq/counts", Basis: suite.Manual("dat_srq_query"), Run: countsBuffers,
			Rule: "Posted buffers count as outstanding until their completions are taken.",
		},
		suite.Case{
			Name: "srq/holds-its-length", Basis: suite.Manual("dat_srq_post_recv"), Run: holdsItsLength,
			Rule: "A queue takes as many buffers as it reports and refuses the next, and each is then used once.",
		},
		suite.Case{
			Name: "srq/free-in-use", Basis: suite.Manual("dat_srq_free"), Run: freeInUse,
			Rule: "A queue cannot be freed until its last endpoint is, and works on after the refusal.",
		},
		suite.Case{
			Name: "srq/churn", Basis: suite.Manual("dat_srq_free"), Run: churn,
			Rule: "Creating and freeing queues, with buffers still posted, leaves nothing behind.",
		},
		suite.Case{
			Name: "srq/create-beyond-the-device", Basis: suite.Manual("dat_srq_create"), Run: createBeyondTheDevice,
			Rule: "A queue that is longer or wider than the device allows is refused, and leaves nothing behind.",
		},
		suite.Case{
			Name: "srq/resize-grows", Basis: suite.Manual("dat_srq_resize"), Run: resizeGrows,
			Rule:  "A queue that was made longer reports the new length and takes that many buffers, and keeps those it had.",
			Needs: suite.Software,
		},
		suite.Case{
			Name: "srq/resize-below-its-buffers", Basis: suite.Manual("dat_srq_resize"), Run: resizeBelowItsBuffers,
			Rule: "A queue cannot be made shorter than its outstanding buffers, and loses none by the attempt.",
		},
		suite.Case{
			Name: "srq/low-watermark", Basis: suite.Manual("dat_srq_set_lw"), Run: lowWatermark,
			Rule: "A low watermark raises one asynchronous event when it is crossed, or is refused by a provider that does not announce watermarks.",
		},
	)
}

func query(t *suite.T) {
	fixture.Open(t) // so that the first adapter's handle is not the right answer
	a := fixture.Open(t)
	a.NeedSRQ()
	zone := a.Zone()
	srq := fixture.Get(a.IA.CreateSRQ(zone, dapl.SRQAttr{MaxRecvDTOs: 300, MaxRecvIOV: 2}))(t)
	a.Own(srq)
	param := fixture.Get(srq.Query())(t)
	fixture.Same(t, "ia_handle", a.IA.Handle(), param.IA)
	fixture.Same(t, "pz_handle", zone.Handle(), param.PZ)
	suite.Equal(t, "srq_state", dapl.SRQOperational, param.State)
	suite.Equal(t, "max_recv_dtos is enough", true, param.Attr.MaxRecvDTOs >= 300)
	suite.Equal(t, "max_recv_iov is enough", true, param.Attr.MaxRecvIOV >= 2)
	suite.Equal(t, "low_watermark", 0, param.Attr.LowWatermark)
	counts(t, srq, 0, 0)
}

func announced(t *suite.T) {
	a := fixture.Open(t)
	a.SRQ(4)
	suite.Equal(t, "srq_supported", true, a.Provider.SRQSupported)
	suite.Equal(t, "max_srqs is positive", true, a.Limits.MaxSRQs > 0)
	suite.Equal(t, "max_ep_per_srq is positive", true, a.Limits.MaxEPsPerSRQ > 0)
	suite.Equal(t, "max_recv_per_srq is positive", true, a.Limits.MaxRecvPerSRQ > 0)
}

func countsBuffers(t *suite.T) {
	p := newPool(t, 8)
	client, server := p.connect()
	p.post(5)
	counts(t, p.SRQ, 5, 5)
	p.pass(client, server, 1)
	p.pass(client, server, 2)
	counts(t, p.SRQ, 3, 3)
}

func holdsItsLength(t *suite.T) {
	p := newPool(t, 8)
	client, server := p.connect()
	length := fixture.Get(p.Query())(t).Attr.MaxRecvDTOs
	p.post(length)
	t.ErrorIs("one buffer too many", p.PostRecv(0, p.a.Buffer(messageSize).All()), dapl.ErrInsufficientResources)
	for seed := range uint64(length) {
		p.pass(client, server, seed)
	}
	counts(t, p.SRQ, 0, 0)
}

func freeInUse(t *suite.T) {
	p := newPool(t, 4)
	idle := p.a.Endpoint(fixture.WithSRQ(p.SRQ))
	client, server := p.connect()
	fixture.Same(t, "the endpoint's srq_handle", p.Handle(), fixture.Get(server.Query())(t).SRQ)
	t.Must(idle.Close())
	t.ErrorIs("free with an endpoint", p.Close(), dapl.ErrInvalidState)
	fixture.Ping(client, server)
	fixture.Disconnect(client, server, dapl.Graceful)
	t.Must(server.Close())
	t.NoError("free with none", p.Close())
}

func churn(t *suite.T) {
	a := fixture.Open(t)
	b := a.Buffer(8)
	fixture.Churn(t, 20, func() {
		srq := a.SRQ(4)
		t.Must(srq.PostRecv(1, b.All()))
		t.Must(srq.Close())
	})
}

func createBeyondTheDevice(t *suite.T) {
	a := fixture.Open(t)
	a.NeedSRQ()
	fixture.Churn(t, 1, func() {
		for what, attr := range map[string]dapl.SRQAttr{
			"too long": {MaxRecvDTOs: a.Device().MaxSRQWR + 1, MaxRecvIOV: 1},
			"too wide": {MaxRecvDTOs: 1, MaxRecvIOV: 1 << 16},
		} {
			t.ErrorIs(what, fixture.Err(a.IA.CreateSRQ(a.PZ, attr)), dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
		}
	})
	t.NoError("free of the zone", a.PZ.Close())
}

func resizeGrows(t *suite.T) {
	p := newPool(t, 4)
	client, server := p.connect()
	p.post(2)
	t.Must(p.Resize(32))
	suite.Equal(t, "the reported length is enough", true, fixture.Get(p.Query())(t).Attr.MaxRecvDTOs >= 32)
	p.post(30)
	for seed := range uint64(32) {
		p.pass(client, server, seed)
	}
}

func resizeBelowItsBuffers(t *suite.T) {
	p := newPool(t, 8)
	client, server := p.connect()
	p.post(5)
	t.ErrorIs("resize", p.Resize(4), dapl.ErrInvalidState)
	for seed := range uint64(5) {
		p.pass(client, server, seed)
	}
}

func lowWatermark(t *suite.T) {
	p := newPool(t, 8)
	client, server := p.connect()
	p.post(3)
	if err := p.SetLowWatermark(3); err != nil {
		t.ErrorIs("setting the watermark", err, dapl.ErrModelNotSupported, dapl.ErrNotImplemented)
		suite.Equal(t, "srq_watermarks_supported", 0, p.a.Provider.SRQWatermarks)
		return
	}
	p.pass(client, server, 1)
	fixture.Same(t, "the event", dapl.AsyncEvent{Handle: p.Handle(), Reason: dapl.ReasonSRQLowWatermarkEvent}, p.a.Async.Next().Async)
	p.pass(client, server, 2)
	p.a.Async.Empty("after a second message")
}
