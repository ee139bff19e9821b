// Package srq holds the cases for shared receive queues.
package srq

import (
	"bytes"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "srq/query", Basis: suite.Manual("dat_srq_query"), Run: query,
			Rule: "A new queue reports its adapter and zone, at least the sizes asked for, no watermark and no buffers, " +
				"and is operational."},
		suite.Case{Name: "srq/announced", Basis: suite.Header("udat.h"), Run: connected(4, announced),
			Rule: "A provider that has shared receive queues says so, and gives their limits."},
		suite.Case{Name: "srq/counts", Basis: suite.Manual("dat_srq_query"), Run: connected(8, countsBuffers),
			Rule: "Posted buffers count as outstanding until their completions are taken."},
		suite.Case{Name: "srq/holds-its-length", Basis: suite.Manual("dat_srq_post_recv"), Run: connected(8, holdsItsLength),
			Rule: "A queue takes as many buffers as it reports and refuses the next, and each is then used once."},
		suite.Case{Name: "srq/free-in-use", Basis: suite.Manual("dat_srq_free"), Run: freeInUse,
			Rule: "A queue cannot be freed until its last endpoint is, and works on after the refusal."},
		suite.Case{Name: "srq/churn", Basis: suite.Manual("dat_srq_free"), Run: churn,
			Rule: "Creating and freeing queues, with buffers still posted, leaves nothing behind."},
		suite.Case{Name: "srq/create-beyond-the-device", Basis: suite.Manual("dat_srq_create"), Run: createBeyondTheDevice,
			Rule: "A queue that is longer or wider than the device allows is refused, and leaves nothing behind."},
		suite.Case{Name: "srq/resize-grows", Basis: suite.Manual("dat_srq_resize"),
			Run:  connected(4, resizeGrows),
			Rule: "A queue that was made longer reports the new length and takes that many buffers, and keeps those it had."},
		suite.Case{Name: "srq/resize-below-its-buffers", Basis: suite.Manual("dat_srq_resize"),
			Run:  connected(8, resizeBelowItsBuffers),
			Rule: "A queue cannot be made shorter than its outstanding buffers, and loses none by the attempt."},
		suite.Case{Name: "srq/low-watermark", Basis: suite.Manual("dat_srq_set_lw"), Run: connected(8, lowWatermark),
			Rule: "A low watermark raises one asynchronous event when it is crossed, " +
				"or is refused by a provider that does not announce watermarks."},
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

func announced(p *pool) {
	t, limits := p.t, p.a.Limits
	suite.Equal(t, "srq_supported", true, p.a.Provider.SRQSupported)
	for name, limit := range map[string]int{"max_srqs": limits.MaxSRQs, "max_ep_per_srq": limits.MaxEPsPerSRQ,
		"max_recv_per_srq": limits.MaxRecvPerSRQ} {
		if suite.Equal(t, name+" is positive", true, limit > 0); limit < 0 {
			suite.Equal(t, name, 0, limit)
		}
	}
	stage.AtLeast(t, "the device's max_srq_wr", limits.MaxRecvPerSRQ, p.a.Device().MaxSRQWR)
	p.post(1)
	p.passAll(1)
}

func countsBuffers(p *pool) {
	p.post(5)
	counts(p.t, p.SRQ, 5, 5)
	p.pass(p.client, p.server, 1)
	p.pass(p.client, p.server, 2)
	counts(p.t, p.SRQ, 3, 3)
}

func holdsItsLength(p *pool) {
	length := fixture.Get(p.Query())(p.t).Attr.MaxRecvDTOs
	p.post(length)
	p.t.ErrorIs("one buffer too many", p.PostRecv(0, p.a.Buffer(messageSize).All()), dapl.ErrInsufficientResources)
	p.passAll(length)
	counts(p.t, p.SRQ, 0, 0)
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

func resizeGrows(p *pool) {
	const length = 32
	if !p.a.Device().SRQResize {
		p.t.Skipf("the device cannot resize a shared receive queue")
	}
	p.post(2)
	before := fixture.Get(p.Query())(p.t).Attr
	p.t.Must(p.Resize(length))
	after := fixture.Get(p.Query())(p.t).Attr
	reported := after.MaxRecvDTOs
	after.MaxRecvDTOs = before.MaxRecvDTOs
	suite.Equal(p.t, "the other attributes", before, after)
	suite.Equal(p.t, "the reported length is enough", true, reported >= length)
	for took := true; took && len(p.posted) < length; {
		took = p.t.NoError("", p.tryPost())
	}
	suite.Equal(p.t, "buffers that the queue took", length, len(p.posted))
	suite.Equal(p.t, "buffers taken, of the reported length", min(reported, length), len(p.posted))
	p.passAll(len(p.posted))
}

func resizeBelowItsBuffers(p *pool) {
	p.post(5)
	p.t.ErrorIs("resize", p.Resize(4), dapl.ErrInvalidState)
	if p.a.Device().SRQResize {
		p.t.NoError("a resize to their number", p.Resize(5))
	}
	p.passAll(5)
}

func lowWatermark(p *pool) {
	p.post(3)
	if err := p.SetLowWatermark(3); err != nil {
		p.t.ErrorIs("setting the watermark", err, p.a.Refusals(offer.SRQLowWatermark)...)
		suite.Equal(p.t, "srq_watermarks_supported", 0, p.a.Provider.SRQWatermarks)
		return
	}
	p.pass(p.client, p.server, 1)
	want := dapl.AsyncEvent{Handle: p.Handle(), Reason: dapl.ReasonSRQLowWatermarkEvent}
	fixture.Same(p.t, "the event", want, p.a.Async.Next().Async)
	p.pass(p.client, p.server, 2)
	p.a.Async.Empty("after a second message")
}

const messageSize = 64

// pool is a shared receive queue that knows which buffers it has posted.
type pool struct {
	*dapl.SRQ
	t      *suite.T
	a      *fixture.Adapter
	posted map[uint64]*fixture.Buffer
	cookie uint64
	// client and server are the connection that a case starts with.
	client, server *fixture.Endpoint
}

func newPool(t *suite.T, length int) *pool {
	a := fixture.Open(t)
	return &pool{SRQ: a.SRQ(length), t: t, a: a, posted: map[uint64]*fixture.Buffer{}}
}

// connected runs a case on a pool of that length with one connection.
func connected(length int, run func(*pool)) func(*suite.T) {
	return func(t *suite.T) {
		p := newPool(t, length)
		p.client, p.server = p.connect()
		run(p)
	}
}

// connect returns an ordinary endpoint that is connected to a new one on the queue.
func (p *pool) connect() (client, server *fixture.Endpoint) {
	client, server = p.a.Endpoint(), p.a.Endpoint(fixture.WithSRQ(p.SRQ))
	fixture.Connect(client, server)
	return client, server
}

// dial is connect with the receiver as the active side, which can safely reap a failure.
func (p *pool) dial() (sender, receiver *fixture.Endpoint) {
	sender, receiver = p.a.Endpoint(), p.a.Endpoint(fixture.WithSRQ(p.SRQ))
	fixture.Connect(receiver, sender)
	return sender, receiver
}

func (p *pool) post(n int) {
	for range n {
		p.t.Must(p.tryPost())
	}
}

func (p *pool) tryPost() error {
	p.cookie++
	buffer := p.a.Buffer(messageSize)
	err := p.PostRecv(p.cookie, buffer.All())
	if err == nil {
		p.posted[p.cookie] = buffer
	}
	return err
}

func (p *pool) send(from *fixture.Endpoint, seed uint64) {
	p.t.Must(from.PostSend(seed, 0, from.Buffer(messageSize).Fill(seed).All()))
	from.Sent(seed)
}

// receive takes a completion. It may be that of any posted buffer, which must hold the message.
func (p *pool) receive(to *fixture.Endpoint, seed uint64) dapl.Event {
	event := to.Recv.Completion()
	suite.Require(p.t, "status", dapl.StatusSuccess, event.DTO.Status)
	buffer := p.posted[event.DTO.Cookie]
	if buffer == nil {
		p.t.Fatalf("cookie", "%#x is that of no outstanding buffer", event.DTO.Cookie)
	}
	suite.Equal(p.t, "length", messageSize, event.DTO.Length)
	const what = "the buffer that the cookie names"
	for cookie, other := range p.posted {
		if cookie < event.DTO.Cookie && bytes.Equal(other.Data, fixture.Pattern(seed, messageSize)) {
			suite.Equal(p.t, what, "that of the message", "one that was posted later")
			delete(p.posted, cookie)
			return event
		}
	}
	delete(p.posted, event.DTO.Cookie)
	buffer.Holds(what, seed)
	return event
}

func (p *pool) pass(from, to *fixture.Endpoint, seed uint64) dapl.Event {
	p.send(from, seed)
	return p.receive(to, seed)
}

// counts checks the queue's two counts, each of which a provider may also call unknown.
func counts(t *suite.T, srq *dapl.SRQ, available, outstanding int) {
	param := fixture.Get(srq.Query())(t)
	if param.Available != dapl.ValueUnknown {
		suite.Equal(t, "available_dto_count", available, param.Available)
	}
	if param.Outstanding != dapl.ValueUnknown {
		suite.Equal(t, "outstanding_dto_count", outstanding, param.Outstanding)
	}
}

// passAll uses up n buffers.
func (p *pool) passAll(n int) {
	for seed := range uint64(n) {
		p.pass(p.client, p.server, seed)
	}
}
