package recv

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{Name: "recv/queue-full", Basis: basis, Run: queueFull,
			Rule: "max_recv_dtos receives fit; one that does not is refused with DAT_INSUFFICIENT_RESOURCES, and harms no other."},
		suite.Case{Name: "recv/too-many-segments", Basis: basis, Run: tooManySegments,
			Rule: "A list longer than the adapter allows is an invalid parameter, and takes no message."},
		suite.Case{Name: "recv/refusal-keeps-cookies", Basis: basis, Run: refusalKeepsCookies,
			Rule: "Refused posts do not change the completions of the receives that are outstanding."},
		suite.Case{Name: "recv/flush", Basis: suite.Manual("dat_ep_disconnect"), Run: flush,
			Rule: "A disconnect flushes the unused receives of both ends in order, after those that succeeded."},
		suite.Case{Name: "recv/flush-event-number", Basis: suite.Header("dat.h"), Run: flushEventNumber,
			Rule: "A flushed receive is reported as DAT_DTO_COMPLETION_EVENT."},
		suite.Case{Name: "recv/disconnected", Basis: basis, Run: disconnected,
			Rule: "A receive on a disconnected endpoint is accepted, and flushed to the receive dispatcher."},
	)
}

const depth = 5

// shallow is a link whose receiver has room for depth receives.
func shallow(t *suite.T) transfer.Link {
	return transfer.Send.Link(t, fixture.WithDepth(depth)).Reverse()
}

func queueFull(t *suite.T) {
	l := shallow(t)
	for range 3 {
		var moves []*transfer.Move
		posted := transfer.Fill(t, depth, func(i int) error {
			m := l.Move(transfer.Small + i)
			moves = append(moves, m)
			return l.Far.PostRecv(m.RecvCookie, 0, m.Landing...)
		})
		for _, m := range moves[:posted] {
			t.Must(m.Try())
			m.Finish()
		}
		l.Settled()
	}
}

func refuseOverlong(l transfer.Link) {
	list := transfer.Overlong(l.Adapter, l.Far.Buffer(1))
	for range 2 * depth {
		err := transfer.Invalid(func() error { return l.Far.PostRecv(1, 0, list...) })
		l.T.ErrorIs("the post", err, dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
	}
}

func tooManySegments(t *suite.T) {
	l := shallow(t)
	refuseOverlong(l)
	l.Settled()
}

func refusalKeepsCookies(t *suite.T) {
	m := shallow(t).Move(transfer.Small).Offer()
	refuseOverlong(m.Link)
	t.Must(m.Try())
	m.Finish()
}

// ends awaits the completion of the move's receive with an error status.
func ends(m *transfer.Move, status dapl.Status) dapl.Event {
	event := m.Far.Recv.Finished(m.RecvCookie, transfer.Allowed(m.T, status)...)
	fixture.Same(m.T, "the completion's ep_handle", m.Far.Handle(), event.DTO.EP)
	return event
}

func flush(t *suite.T) {
	s := transfer.Send.Subject(t)
	for _, flags := range []dapl.CloseFlags{dapl.Graceful, dapl.Abrupt} {
		l := s.Link()
		used := l.Move(transfer.Small).Post()
		used.Completed()
		var unused []*transfer.Move
		for range 3 {
			unused = append(unused, l.Move(transfer.Small).Offer(), l.Reverse().Move(transfer.Small).Offer())
		}
		fixture.Disconnect(l.Near, l.Far, flags)
		used.Arrived()
		for _, m := range unused {
			ends(m, dapl.StatusFlushed)
		}
		for _, e := range []*fixture.Endpoint{l.Near, l.Far} {
			e.Recv.Empty("a surplus receive completion")
			e.Request.Empty("a request completion")
		}
	}
}

func flushEventNumber(t *suite.T) {
	m := transfer.Send.Link(t).Move(transfer.Small).Offer()
	fixture.Disconnect(m.Near, m.Far, dapl.Graceful)
	suite.Equal(t, "event", dapl.EventCompletion, ends(m, dapl.StatusFlushed).Number)
}

func disconnected(t *suite.T) {
	l := transfer.Send.Link(t)
	fixture.Disconnect(l.Near, l.Far, dapl.Graceful)
	for _, side := range []transfer.Link{l, l.Reverse()} {
		ends(side.Move(transfer.Small).Offer(), dapl.StatusFlushed)
		side.Far.Request.Empty("a request completion")
	}
}
