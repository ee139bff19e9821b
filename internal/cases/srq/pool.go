package srq

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

const messageSize = 64

// pool is a shared receive queue that knows which buffers it has posted.
type pool struct {
	*dapl.SRQ
	t      *suite.T
	a      *fixture.Adapter
	posted map[uint64]*fixture.Buffer
	cookie uint64
}

func newPool(t *suite.T, length int) *pool {
	a := fixture.Open(t)
	return &pool{SRQ: a.SRQ(length), t: t, a: a, posted: map[uint64]*fixture.Buffer{}}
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
		p.cookie++
		p.posted[p.cookie] = p.a.Buffer(messageSize)
		p.t.Must(p.PostRecv(p.cookie, p.posted[p.cookie].All()))
	}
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
	delete(p.posted, event.DTO.Cookie)
	suite.Equal(p.t, "length", messageSize, event.DTO.Length)
	buffer.Holds("the buffer that the cookie names", seed)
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
