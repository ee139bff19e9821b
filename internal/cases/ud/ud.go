// Package ud holds the cases of datagram endpoints: resolving addresses, and sending to them.
package ud

import (
	"errors"
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// inbox is a posted receive.
type inbox struct {
	*fixture.Buffer
	owner  *fixture.Endpoint
	cookie uint64
}

// listenFor posts a receive with room for a datagram of that size.
func listenFor(e *fixture.Endpoint, size int) inbox {
	t := e.Adapter.T
	in := inbox{e.Buffer(dapl.GRHSize + size), e, t.Rand().Uint64()}
	t.Must(e.PostRecv(in.cookie, 0, in.All()))
	return in
}

// gets awaits the datagram. What the first GRHSize bytes hold is up to the device.
func (in inbox) gets(payload []byte) dapl.Event {
	event := in.owner.Received(in.cookie)
	fixture.Same(in.owner.Adapter.T, "the receive's length", dapl.GRHSize+len(payload), int(event.DTO.Length))
	clear(in.Data[:dapl.GRHSize])
	in.HoldsOnly("the datagram", 0, append(make([]byte, dapl.GRHSize), payload...))
	return event
}

const noteSize = 48

// note is the payload that tell sends for that number.
func note(number int) []byte { return fixture.Pattern(uint64(number), noteSize) }

func tell(route *fixture.Route, number int) {
	route.Send(uint64(number), route.From.Buffer(noteSize).Fill(uint64(number)).All())
}

func init() {
	rig.RegisterUD(
		suite.Case{Name: "ud/sizes", Run: rig.Resolved(sizes),
			Rule: "A datagram of any size up to the MTU arrives whole, " +
				"after 40 bytes of routing header that its length includes."},
		suite.Case{Name: "ud/completion", Run: rig.Resolved(completion),
			Rule: "A datagram gives one DAT_IB_DTO_EVENT at each end, with the operation, " +
				"type and status of a UD send or receive."},
		suite.Case{Name: "ud/cookies", Run: rig.Resolved(cookies),
			Rule: "The cookies of datagrams come back with all 64 bits."},
		suite.Case{Name: "ud/gather", Run: rig.Resolved(gather),
			Rule: "The segments of a datagram, empty ones too, are taken in the order of the list."},
		suite.Case{Name: "ud/scatter", Run: rig.Resolved(scatter),
			Rule: "The routing header and the payload fill a receive's segments in order."},
		suite.Case{Name: "ud/solicited", Run: rig.Resolved(solicited),
			Rule: "The device is asked for a solicited event exactly when a datagram has DAT_COMPLETION_SOLICITED_WAIT_FLAG."},
		suite.Case{Name: "ud/suppress", Run: suppress,
			Rule: "A datagram with DAT_COMPLETION_SUPPRESS_FLAG is sent without a completion."},
		suite.Case{Name: "ud/pipeline", Run: pipeline,
			Rule: "Datagrams that are outstanding together complete in the order posted, and each arrives once."},
		suite.Case{Name: "ud/no-receive", Run: rig.Resolved(noReceive),
			Rule: "A datagram for which there is no receive still completes, and both endpoints go on working."},
		suite.Case{Name: "ud/short-receive", Run: rig.Resolved(shortReceive),
			Rule: "A datagram that does not fit behind the routing header is not reported as received, " +
				"and nothing is written past the receive."},
		suite.Case{Name: "ud/over-mtu", Run: rig.Resolved(overMTU),
			Rule: "A datagram longer than the MTU does not arrive, whole or in part."},
		suite.Case{Name: "ud/max-message-size", Basis: suite.Manual("dat_ep_create"), Run: maxMessageSize,
			Rule: "A datagram endpoint cannot be created for messages longer than the MTU."},
		suite.Case{Name: "ud/wrong-service", Basis: suite.Robustness, Run: rig.Resolved(wrongService),
			Rule: "A datagram cannot be posted on a connected endpoint, nor a send or an RDMA transfer on a datagram endpoint."},
		suite.Case{Name: "ud/local-zone", Basis: suite.Manual("dat_ep_post_send"), Run: rig.Resolved(localZone),
			Rule: "A datagram cannot be sent from memory of another protection zone."},
		suite.Case{Name: "ud/free-with-receives", Basis: suite.Manual("dat_ep_free"), Run: rig.OnPair(freeWithReceives),
			Rule: "A datagram endpoint can be freed with receives outstanding, whether or not it has resolved an address."},
	)
}

func sizes(p rig.Pair) {
	mtu := p.Adapter.MTU()
	out := p.Active.Buffer(mtu + 1)
	for _, size := range append(transfer.Around(2, dapl.GRHSize, 64, 200, mtu-dapl.GRHSize), 0, mtu-1, mtu) {
		p.T.Step(fmt.Sprintf("size %d", size))
		in := listenFor(p.Passive, mtu)
		sent := p.Forth.Send(1, out.Fill(uint64(size)).Segment(1, size))
		fixture.Same(p.T, "the send's length", size, int(sent.DTO.Length))
		in.gets(out.Data[1:][:size])
		out.Holds("the source", uint64(size))
	}
	p.T.Step("no segments")
	in := listenFor(p.Passive, 0)
	p.Forth.Send(1)
	in.gets(nil)
}

func completion(p rig.Pair) {
	in := listenFor(p.Passive, noteSize)
	sent := p.Forth.Send(1, p.Active.Buffer(noteSize).Fill(1).All())
	transfer.Extended(p.T, "the send's", sent, dapl.OpSendUD, dapl.ExtUDSend)
	transfer.Extended(p.T, "the receive's", in.gets(note(1)), dapl.OpRecvUD, dapl.ExtUDRecv)
	p.Reach(p.Forth, p.Back)
	transfer.NoEvents(p.Active, p.Passive)
}

func cookies(p rig.Pair) {
	in := p.Passive.Buffer(dapl.GRHSize)
	for _, cookie := range transfer.Cookies {
		p.T.Must(p.Passive.PostRecv(^cookie, 0, in.All()))
		p.Forth.Send(cookie)
		p.Passive.Received(^cookie)
	}
}

func gather(p rig.Pair) {
	out := p.Active.Buffer(1000).Fill(1)
	for _, lengths := range [][]int{{3, 1, 11, 6}, {0, 9, 0, 5}, {1, 200, 2, 50}} {
		var iov []dapl.Segment
		var payload []byte
		for _, span := range transfer.Descending(lengths[:min(len(lengths), p.Active.Attr.MaxRequestIOV)]...) {
			iov = append(iov, out.Segment(span.Offset, span.Length))
			payload = append(payload, out.Data[span.Offset:][:span.Length]...)
		}
		in := listenFor(p.Passive, len(payload))
		fixture.Same(p.T, "the send's length", len(payload), int(p.Forth.Send(1, iov...).DTO.Length))
		in.gets(payload)
	}
}

func scatter(p rig.Pair) {
	header, body := p.Passive.Buffer(dapl.GRHSize), p.Passive.Buffer(300)
	spans := transfer.Descending(7, 100)
	p.T.Must(p.Passive.PostRecv(1, 0, header.All(), body.Segment(spans[0].Offset, 7), body.Segment(spans[1].Offset, 100)))
	tell(p.Forth, 1)
	suite.Equal(p.T, "the receive's length", dapl.GRHSize+noteSize, p.Passive.Received(1).DTO.Length)
	transfer.HoldsScattered(p.T, body, note(1), spans...)
}

func suppress(t *suite.T) {
	p := rig.NewPair(t, fixture.WithDepth(2))
	forth, _ := p.Resolve()
	out := p.Active.Buffer(noteSize).Fill(1)
	for range 4 {
		first, second := listenFor(p.Passive, noteSize), listenFor(p.Passive, noteSize)
		t.Must(p.Active.PostSendUD(1, dapl.CompletionSuppress, forth.AH, out.All()))
		first.gets(note(1))
		tell(forth, 2)
		second.gets(note(2))
	}
}

// solicited looks below the provider, because a receiver that wakes for every message hides a missing flag.
func solicited(p rig.Pair) {
	out := p.Active.Buffer(noteSize).Fill(1)
	for _, flags := range []dapl.CompletionFlags{dapl.CompletionSolicitedWait, 0} {
		in := listenFor(p.Passive, noteSize)
		p.T.Must(p.Active.PostSendUD(1, flags, p.Forth.AH, out.All()))
		suite.Equal(p.T, "sends with IBV_SEND_SOLICITED", 1, fixture.Snapshot(p.T).Requested.SolicitedDatagrams)
		p.Active.Sent(1)
		in.gets(note(1))
	}
}

func pipeline(t *suite.T) {
	const count = 32
	p := rig.NewPair(t)
	forth, _ := p.Resolve()
	out, inboxes := p.Active.Buffer(count).Fill(1), make([]inbox, count)
	for i := range inboxes {
		inboxes[i] = listenFor(p.Passive, count)
	}
	for i := range count {
		t.Must(p.Active.PostSendUD(uint64(i), 0, forth.AH, out.Segment(0, i)))
	}
	// Datagrams may overtake each other, so each is known by its length.
	var seen [count]bool
	for i, in := range inboxes {
		fixture.Same(t, "the send's length", i, int(p.Active.Sent(uint64(i)).DTO.Length))
		size := int(p.Passive.Received(in.cookie).DTO.Length) - dapl.GRHSize
		if size < 0 || size >= count || seen[size] {
			t.Fatalf("the receive's length", "no datagram of %d bytes is on its way", size)
		}
		seen[size] = true
		in.HoldsAt("the datagram", dapl.GRHSize, out.Data[:size])
	}
}

func noReceive(p rig.Pair) {
	tell(p.Forth, 1)
	p.Back.Reaches(p.Active)
	// The first may still be on its way, so the second says the same.
	in := listenFor(p.Passive, noteSize)
	tell(p.Forth, 1)
	in.gets(note(1))
}

func shortReceive(p rig.Pair) {
	short := listenFor(p.Passive, noteSize-1)
	tell(p.Forth, 1)
	// A device may drop the long one in silence, and keep the receive for the next.
	p.Forth.Send(2)
	event := p.Passive.Recv.Finished(short.cookie, dapl.StatusLocalLength, dapl.StatusSuccess)
	if event.DTO.Status == dapl.StatusSuccess {
		suite.Equal(p.T, "the length of what was received", dapl.GRHSize, event.DTO.Length)
	}
}

func overMTU(p rig.Pair) {
	other, _ := p.Listener.Resolve(p.Adapter.Datagram(), p.Passive)
	size := p.Adapter.Device().MTU + 1
	in := listenFor(p.Passive, size)
	out := p.Active.Buffer(size).Fill(1)
	if err := transfer.Invalid(func() error { return p.Active.PostSendUD(1, 0, p.Forth.AH, out.All()) }); err != nil {
		p.T.ErrorIs("the post", err, dapl.ErrInvalidParameter, dapl.ErrLengthError)
	} else {
		// InfiniBand lets a device drop it without an error.
		p.Active.Request.Finished(1, dapl.StatusLocalLength, dapl.StatusSuccess)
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

func wrongService(p rig.Pair) {
	client, server := p.Adapter.Pair()
	b := p.Adapter.Buffer(noteSize)
	for what, err := range map[string]error{
		"dat_ib_post_send_ud":    client.PostSendUD(1, 0, p.Forth.AH, b.All()),
		"dat_ep_post_send":       p.Active.PostSend(2, 0, b.All()),
		"dat_ep_post_rdma_write": p.Active.PostRDMAWrite(3, 0, b.AllRemote(), b.All()),
		"dat_ep_post_rdma_read":  p.Active.PostRDMARead(4, 0, b.AllRemote(), b.All()),
	} {
		if p.T.ErrorIs(what, err, dapl.ErrInvalidHandle, dapl.ErrInvalidState, dapl.ErrInvalidParameter) &&
			errors.Is(err, dapl.ErrInvalidHandle) {
			stage.RefusedAs(p.T, what, err, dapl.ErrInvalidHandle, dapl.SubInvalidHandleEP)
		}
	}
	fixture.Ping(client, server)
	p.Forth.Reaches(p.Passive)
}

func localZone(p rig.Pair) {
	foreign := p.Passive.Buffer(p.Adapter.MTU())
	if err := p.Active.PostSendUD(1, 0, p.Forth.AH, foreign.All()); err != nil {
		p.T.ErrorIs("the post", err, transfer.LocalProtection.Code)
		return
	}
	p.Active.Request.Finished(1, dapl.StatusLocalProtection)
}

func freeWithReceives(p rig.Pair) {
	p.Resolve()
	for _, e := range []*fixture.Endpoint{p.Active, p.Passive, p.Adapter.Datagram()} {
		listenFor(e, noteSize)
		listenFor(e, noteSize)
		p.T.Returns("dat_ep_free", 10*time.Second, func() { p.T.NoError("dat_ep_free", e.Close()) })
	}
}
