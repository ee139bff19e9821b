package ud

import (
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	register(
		suite.Case{Name: "ud/sizes", Run: sizes,
			Rule: "A datagram of any size up to the MTU arrives whole, after 40 bytes of routing header that its length includes."},
		suite.Case{Name: "ud/completion", Run: completion,
			Rule: "A datagram gives one DAT_IB_DTO_EVENT at each end, with the operation, type and status of a UD send or receive."},
		suite.Case{Name: "ud/cookies", Run: cookies,
			Rule: "The cookies of datagrams come back with all 64 bits."},
		suite.Case{Name: "ud/gather", Run: gather,
			Rule: "The segments of a datagram, empty ones too, are taken in the order of the list."},
		suite.Case{Name: "ud/scatter", Run: scatter,
			Rule: "The routing header and the payload fill a receive's segments in order."},
		suite.Case{Name: "ud/solicited", Run: solicited,
			Rule: "The device is asked for a solicited event exactly when a datagram has DAT_COMPLETION_SOLICITED_WAIT_FLAG."},
		suite.Case{Name: "ud/suppress", Run: suppress,
			Rule: "A datagram with DAT_COMPLETION_SUPPRESS_FLAG is sent without a completion."},
		suite.Case{Name: "ud/pipeline", Run: pipeline,
			Rule: "Datagrams that are outstanding together complete in the order posted, and each arrives once."},
		suite.Case{Name: "ud/no-receive", Run: noReceive,
			Rule: "A datagram for which there is no receive still completes, and both endpoints go on working."},
		suite.Case{Name: "ud/short-receive", Run: shortReceive,
			Rule: "A datagram that does not fit behind the routing header is not reported as received, and nothing is written past the receive."},
		suite.Case{Name: "ud/over-mtu", Run: overMTU,
			Rule: "A datagram longer than the MTU does not arrive, whole or in part."},
		suite.Case{Name: "ud/max-message-size", Basis: suite.Manual("dat_ep_create"), Run: maxMessageSize,
			Rule: "A datagram endpoint cannot be created for messages longer than the MTU."},
		suite.Case{Name: "ud/wrong-service", Basis: suite.Robustness, Run: wrongService,
			Rule: "A datagram cannot be posted on a connected endpoint, nor a send or an RDMA transfer on a datagram endpoint."},
		suite.Case{Name: "ud/local-zone", Basis: suite.Manual("dat_ep_post_send"), Run: localZone,
			Rule: "A datagram cannot be sent from memory of another protection zone."},
		suite.Case{Name: "ud/free-with-receives", Basis: suite.Manual("dat_ep_free"), Run: freeWithReceives,
			Rule: "A datagram endpoint can be freed with receives outstanding, whether or not it has resolved an address."},
	)
}

func sizes(t *suite.T) {
	p := newPair(t)
	forth, _ := p.resolve()
	mtu := p.adapter.MTU()
	out := p.active.Buffer(mtu + 1)
	for _, size := range append(transfer.Around(2, dapl.GRHSize, 64, 200, mtu-dapl.GRHSize), 0, mtu-1, mtu) {
		t.Step(fmt.Sprintf("size %d", size))
		in := listenFor(p.passive, mtu)
		sent := forth.Send(1, out.Fill(uint64(size)).Segment(1, size))
		fixture.Same(t, "the send's length", size, int(sent.DTO.Length))
		in.gets(out.Data[1:][:size])
		out.Holds("the source", uint64(size))
	}
	t.Step("no segments")
	in := listenFor(p.passive, 0)
	forth.Send(1)
	in.gets(nil)
}

func completion(t *suite.T) {
	p := newPair(t)
	forth, back := p.resolve()
	in := listenFor(p.passive, noteSize)
	sent := forth.Send(1, p.active.Buffer(noteSize).Fill(1).All())
	transfer.Extended(t, "the send's", sent, dapl.OpSendUD, dapl.ExtUDSend)
	transfer.Extended(t, "the receive's", in.gets(note(1)), dapl.OpRecvUD, dapl.ExtUDRecv)
	forth.Reaches(p.passive)
	back.Reaches(p.active)
	for _, e := range []*fixture.Endpoint{p.active, p.passive} {
		e.Request.Empty("a surplus request completion")
		e.Recv.Empty("a surplus receive completion")
		e.Conn.Empty("a surplus connection event")
	}
}

func cookies(t *suite.T) {
	p := newPair(t)
	forth, _ := p.resolve()
	in := p.passive.Buffer(dapl.GRHSize)
	for _, cookie := range transfer.Cookies {
		t.Must(p.passive.PostRecv(^cookie, 0, in.All()))
		forth.Send(cookie)
		p.passive.Received(^cookie)
	}
}

func gather(t *suite.T) {
	p := newPair(t)
	forth, _ := p.resolve()
	out := p.active.Buffer(1000).Fill(1)
	for _, lengths := range [][]int{{3, 1, 11, 6}, {0, 9, 0, 5}, {1, 200, 2, 50}} {
		var iov []dapl.Segment
		var payload []byte
		for _, span := range transfer.Descending(lengths[:min(len(lengths), p.active.Attr.MaxRequestIOV)]...) {
			iov, payload = append(iov, out.Segment(span.Offset, span.Length)), append(payload, out.Data[span.Offset:][:span.Length]...)
		}
		in := listenFor(p.passive, len(payload))
		fixture.Same(t, "the send's length", len(payload), int(forth.Send(1, iov...).DTO.Length))
		in.gets(payload)
	}
}

func scatter(t *suite.T) {
	p := newPair(t)
	forth, _ := p.resolve()
	header, body := p.passive.Buffer(dapl.GRHSize), p.passive.Buffer(300)
	spans := transfer.Descending(7, 100)
	t.Must(p.passive.PostRecv(1, 0, header.All(), body.Segment(spans[0].Offset, 7), body.Segment(spans[1].Offset, 100)))
	tell(forth, 1)
	suite.Equal(t, "the receive's length", dapl.GRHSize+noteSize, p.passive.Received(1).DTO.Length)
	transfer.HoldsScattered(t, body, note(1), spans...)
}

func suppress(t *suite.T) {
	p := newPair(t, fixture.WithDepth(2))
	forth, _ := p.resolve()
	out := p.active.Buffer(noteSize).Fill(1)
	for range 4 {
		first, second := listenFor(p.passive, noteSize), listenFor(p.passive, noteSize)
		t.Must(p.active.PostSendUD(1, dapl.CompletionSuppress, forth.AH, out.All()))
		first.gets(note(1))
		tell(forth, 2)
		second.gets(note(2))
	}
}

// solicited looks below the provider, because a receiver that wakes for every message hides a missing flag.
func solicited(t *suite.T) {
	p := newPair(t)
	forth, _ := p.resolve()
	out := p.active.Buffer(noteSize).Fill(1)
	for _, flags := range []dapl.CompletionFlags{dapl.CompletionSolicitedWait, 0} {
		in := listenFor(p.passive, noteSize)
		t.Must(p.active.PostSendUD(1, flags, forth.AH, out.All()))
		suite.Equal(t, "sends with IBV_SEND_SOLICITED", 1, fixture.Snapshot(t).Requested.SolicitedDatagrams)
		p.active.Sent(1)
		in.gets(note(1))
	}
}

func pipeline(t *suite.T) {
	const count = 32
	p := newPair(t)
	forth, _ := p.resolve()
	out, inboxes := p.active.Buffer(count).Fill(1), make([]inbox, count)
	for i := range inboxes {
		inboxes[i] = listenFor(p.passive, count)
	}
	for i := range count {
		t.Must(p.active.PostSendUD(uint64(i), 0, forth.AH, out.Segment(0, i)))
	}
	// Datagrams may overtake each other, so each is known by its length.
	var seen [count]bool
	for i, in := range inboxes {
		fixture.Same(t, "the send's length", i, int(p.active.Sent(uint64(i)).DTO.Length))
		size := int(p.passive.Received(in.cookie).DTO.Length) - dapl.GRHSize
		if size < 0 || size >= count || seen[size] {
			t.Fatalf("the receive's length", "no datagram of %d bytes is on its way", size)
		}
		seen[size] = true
		in.HoldsAt("the datagram", dapl.GRHSize, out.Data[:size])
	}
}

func noReceive(t *suite.T) {
	p := newPair(t)
	forth, back := p.resolve()
	tell(forth, 1)
	back.Reaches(p.active)
	// The first may still be on its way, so the second says the same.
	in := listenFor(p.passive, noteSize)
	tell(forth, 1)
	in.gets(note(1))
}

func shortReceive(t *suite.T) {
	p := newPair(t)
	forth, _ := p.resolve()
	short := listenFor(p.passive, noteSize-1)
	tell(forth, 1)
	// A device may drop the long one in silence, and keep the receive for the next.
	forth.Send(2)
	event := p.passive.Recv.Finished(short.cookie, dapl.StatusLocalLength, dapl.StatusSuccess)
	if event.DTO.Status == dapl.StatusSuccess {
		suite.Equal(t, "the length of what was received", dapl.GRHSize, event.DTO.Length)
	}
}

func overMTU(t *suite.T) {
	p := newPair(t)
	forth, _ := p.resolve()
	other, _ := p.listener.Resolve(p.adapter.Datagram(), p.passive)
	size := p.adapter.Device().MTU + 1
	in := listenFor(p.passive, size)
	out := p.active.Buffer(size).Fill(1)
	if err := transfer.Invalid(func() error { return p.active.PostSendUD(1, 0, forth.AH, out.All()) }); err != nil {
		t.ErrorIs("the post", err, dapl.ErrInvalidParameter, dapl.ErrLengthError)
	} else {
		// InfiniBand lets a device drop it without an error.
		p.active.Request.Finished(1, dapl.StatusLocalLength, dapl.StatusSuccess)
	}
	tell(other, 2)
	in.gets(note(2))
}

func maxMessageSize(t *suite.T) {
	a := fixture.Open(t)
	a.NeedUD()
	_, err := a.TryEndpoint(func(s *fixture.EndpointSpec) {
		s.Attr.Service, s.Attr.MaxMessageSize = dapl.ServiceUD, uint32(a.MTU()+1)
	})
	t.ErrorIs("dat_ep_create", err, dapl.ErrInvalidParameter)
}

func wrongService(t *suite.T) {
	p := newPair(t)
	forth, _ := p.resolve()
	client, server := p.adapter.Pair()
	b := p.adapter.Buffer(noteSize)
	for what, err := range map[string]error{
		"dat_ib_post_send_ud":    client.PostSendUD(1, 0, forth.AH, b.All()),
		"dat_ep_post_send":       p.active.PostSend(2, 0, b.All()),
		"dat_ep_post_rdma_write": p.active.PostRDMAWrite(3, 0, b.AllRemote(), b.All()),
		"dat_ep_post_rdma_read":  p.active.PostRDMARead(4, 0, b.AllRemote(), b.All()),
	} {
		t.ErrorIs(what, err, dapl.ErrInvalidHandle, dapl.ErrInvalidState, dapl.ErrInvalidParameter)
	}
	fixture.Ping(client, server)
	forth.Reaches(p.passive)
}

func localZone(t *suite.T) {
	p := newPair(t)
	forth, _ := p.resolve()
	foreign := p.passive.Buffer(p.adapter.MTU())
	if err := p.active.PostSendUD(1, 0, forth.AH, foreign.All()); err != nil {
		t.ErrorIs("the post", err, transfer.LocalProtection.Code)
		return
	}
	p.active.Request.Finished(1, transfer.Allowed(t, transfer.LocalProtection.Status)...)
}

func freeWithReceives(t *suite.T) {
	p := newPair(t)
	p.resolve()
	for _, e := range []*fixture.Endpoint{p.active, p.passive, p.adapter.Datagram()} {
		listenFor(e, noteSize)
		listenFor(e, noteSize)
		t.Returns("dat_ep_free", 10*time.Second, func() { t.NoError("dat_ep_free", e.Close()) })
	}
}
