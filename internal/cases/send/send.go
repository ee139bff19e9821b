// Package send holds the cases of dat_ep_post_send, and of requests of mixed kinds.
package send

import (
	"slices"
	"strings"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var basis, linked, opened = transfer.Send.Basis(), transfer.Send.OnLink, transfer.Send.OnSubject

func init() {
	transfer.Register("send", transfer.Send)
	suite.Register(
		suite.Case{Name: "send/waits-for-receive", Basis: basis, Run: linked(transfer.WaitsForReceive(transfer.Medium)),
			Rule: "A send for which the peer has no receive yet is delivered when it posts one."},
		suite.Case{Name: "send/solicited", Basis: basis, Run: solicited,
			Rule: "A send with DAT_COMPLETION_SOLICITED_WAIT_FLAG wakes a receiver that waits only for those, " +
				"who finds the earlier messages too."},
		suite.Case{Name: "send/source-reusable", Basis: basis, Run: linked(sourceReusable),
			Rule: "Once a send has completed, changing its source does not change the message."},
		suite.Case{Name: "send/same-source-twice", Basis: basis, Run: linked(sameSourceTwice),
			Rule: "Segments of one send may overlap, and each is sent in full."},
		suite.Case{Name: "send/both-directions", Basis: basis, Run: opened(bothDirections),
			Rule: "Messages that cross each other all arrive, and one dispatcher can serve an endpoint's sends and receives."},
		suite.Case{Name: "send/right-connection", Basis: basis, Run: opened(rightConnection),
			Rule: "A message arrives only at the endpoint that the sender is connected to."},
		suite.Case{Name: "send/mixed-order", Basis: suite.Manual("dat_evd_wait"), Run: linked(mixedOrder),
			Rule: "Sends, RDMA writes and RDMA reads of one endpoint complete in the order posted."},
		suite.Case{Name: "send/long-run", Basis: basis, Run: longRun,
			Rule: "Cookies, lengths and data stay right while short queues wrap round many times."},
		suite.Case{Name: "send/operation-field", Basis: suite.Header("dat.h"), Run: linked(operationField),
			Rule: "The completion of a send, a receive, an RDMA write and an RDMA read each names its operation."},
	)
}

func solicited(t *suite.T) {
	onlySolicited := func(s *fixture.EndpointSpec) { s.Attr.RecvCompletionFlags = dapl.CompletionSolicitedWait }
	l := transfer.Send.Link(t, onlySolicited).Reverse()
	plain := l.Move(transfer.Small).Offer()
	urgent := l.Move(transfer.Medium).With(dapl.CompletionSolicitedWait).Offer()
	wait := t.Go(func() {
		plain.Arrived()
		urgent.Arrived()
	})
	t.Must(plain.Try())
	plain.Completed()
	t.Must(urgent.Try())
	urgent.Completed()
	wait()
}

func sourceReusable(l transfer.Link) {
	for _, size := range []int{transfer.Small, 60000} {
		m := l.Move(size).Post()
		m.Completed()
		m.Here.Clear()
		m.Received()
		m.There.HoldsAt("the message", int(m.Landing[0].Address-m.There.All().Address), m.Payload())
	}
}

func sameSourceTwice(l transfer.Link) {
	for _, size := range []int{10, transfer.Medium} {
		spans := []transfer.Span{{Length: size}, {Length: size}, {Offset: size / 2, Length: size}}
		l.Scattered(0, spans[:min(len(spans), l.MaxSegments())]...).Run()
	}
}

func bothDirections(s transfer.Subject) {
	both := s.Adapter.Queue(fixture.Depth, dapl.StreamDTO)
	l := s.Link(fixture.WithQueues(both, both, nil))
	var sent, received []*transfer.Move
	for i := range 8 {
		sent, received = append(sent, l.Move(100+i).Post()), append(received, l.Reverse().Move(200+i).Post())
	}
	// The two streams interleave in any way, but each keeps its order.
	for out, in := sent, received; len(out)+len(in) > 0; {
		dto := both.Completion().DTO
		suite.Require(s.T, "completion status", dapl.StatusSuccess, dto.Status)
		switch {
		case len(out) > 0 && dto.Cookie == out[0].Cookie:
			out = out[1:]
		case len(in) > 0 && dto.Cookie == in[0].RecvCookie:
			in[0].Moved()
			in = in[1:]
		default:
			s.T.Fatalf("completion cookie", "%#x is neither the next send's nor the next receive's", dto.Cookie)
		}
	}
	for i := range sent {
		sent[i].Arrived()
		received[i].Completed()
	}
}

func rightConnection(s transfer.Subject) {
	var moves []*transfer.Move
	for i := range 4 {
		moves = append(moves, s.Link().Move(transfer.Small+i).Offer())
	}
	for _, m := range slices.Backward(moves) {
		m.Unmoved()
		m.Deliver()
	}
}

func mixedOrder(l transfer.Link) {
	var moves []*transfer.Move
	for _, size := range []int{20000, transfer.Small, transfer.Medium} {
		moves = append(moves, l.As(transfer.Read).Move(size), l.Move(size), l.As(transfer.Write).Move(size), l.Move(1))
	}
	transfer.Pipeline(moves...)
}

func longRun(t *suite.T) {
	short := []fixture.Option{fixture.WithDepth(3)}
	l := transfer.Send.Subject(t).Unlinked(short, short).Connect()
	window := []*transfer.Move{l.Move(1).Post(), l.Move(100).Post(), l.Move(300).Post()}
	for i := range 300 { // Past what a counter of 8 bits holds.
		m := window[i%len(window)]
		m.Finish()
		window[i%len(window)] = m.Again().Post()
	}
	for _, m := range window {
		m.Finish()
	}
}

func operationField(l transfer.Link) {
	check := func(want, got dapl.Operation) {
		name := got.String()
		// A field that is never set holds the pattern with which the ledger fills new blocks.
		if strings.HasPrefix(name, "unknown") {
			name = "an unset field"
		}
		suite.Equal(l.T, "operation", want.String(), name)
	}
	for _, kind := range []transfer.Kind{transfer.Write, transfer.Read, transfer.Send} {
		m := l.As(kind).Move(transfer.Small).Post()
		check(kind.Operation, m.Completed().DTO.Operation)
		if kind == transfer.Send {
			check(dapl.OpReceive, m.Received().DTO.Operation)
		}
		m.Moved()
	}
}
