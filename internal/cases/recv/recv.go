// Package recv holds the cases of dat_ep_post_recv.
package recv

import (
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

var basis, linked, opened = suite.Manual("dat_ep_post_recv"), transfer.Send.OnLink, transfer.Send.OnSubject

func init() {
	suite.Register(
		suite.Case{Name: "recv/most-segments", Basis: basis, Run: mostSegments,
			Rule: "A message fills every segment of the longest list that the adapter announces."},
		suite.Case{Name: "recv/scatter", Basis: basis, Run: linked(scatter),
			Rule: "Segments are filled in the order of the list: the front ones whole, at most one in part, " +
				"and the rest not at all."},
		suite.Case{Name: "recv/empty-segments", Basis: basis, Run: linked(emptySegments),
			Rule: "An empty segment is passed over, wherever it is in the list."},
		suite.Case{Name: "recv/several-regions", Basis: basis, Run: linked(severalRegions),
			Rule: "Each segment is used with its own LMR."},
		suite.Case{Name: "recv/exact-fit", Basis: basis, Run: linked(exactFit),
			Rule: "A message fits a receive of exactly its size, and an empty one fits a receive without segments."},
		suite.Case{Name: "recv/one-message-each", Basis: basis, Run: linked(oneMessageEach),
			Rule: "Each message takes the oldest receive, whatever its size, and leaves the others alone."},
		suite.Case{Name: "recv/before-connect", Basis: basis, Run: beforeConnect,
			Rule: "Receives can be posted while an endpoint is unconnected or connecting, and take the first messages."},
		suite.Case{Name: "recv/shared-dispatcher", Basis: basis, Run: opened(sharedDispatcher),
			Rule: "On a dispatcher that endpoints share, each completion names the endpoint that received."},
		suite.Case{Name: "recv/unsignalled", Basis: basis, Run: unsignalled,
			Rule: "A receive with DAT_COMPLETION_UNSIGNALLED_FLAG need wake no waiter, but its completion is queued."},
		suite.Case{Name: "recv/unsignalled-refused", Basis: basis, Run: linked(unsignalledRefused),
			Rule: "DAT_COMPLETION_UNSIGNALLED_FLAG is an invalid parameter unless the endpoint was created with it."},
		suite.Case{Name: "recv/notification-threshold", Basis: suite.Manual("dat_evd_wait"), Run: notificationThreshold,
			Rule: "Where completion flags decide when a waiter wakes, a threshold above 1 gives DAT_INVALID_STATE."},
		suite.Case{Name: "recv/queue-full", Basis: basis, Run: queueFull,
			Rule: "max_recv_dtos receives fit; one that does not is refused with DAT_INSUFFICIENT_RESOURCES, " +
				"and harms no other."},
		suite.Case{Name: "recv/full-before-connect", Basis: basis, Run: opened(fullBeforeConnect),
			Rule: "Either side's receive queue can be filled before or during the connect, and takes the first messages."},
		suite.Case{Name: "recv/too-many-segments", Basis: basis, Run: tooManySegments,
			Rule: "A list longer than the adapter allows is an invalid parameter, and takes no message."},
		suite.Case{Name: "recv/refusal-keeps-cookies", Basis: basis, Run: refusalKeepsCookies,
			Rule: "Refused posts do not change the completions of the receives that are outstanding."},
		suite.Case{Name: "recv/flush", Basis: suite.Manual("dat_ep_disconnect"), Run: opened(flush),
			Rule: "A disconnect flushes the unused receives of both ends in order, after those that succeeded."},
		suite.Case{Name: "recv/flush-event-number", Basis: suite.Header("dat.h"), Run: flushEventNumber,
			Rule: "A flushed receive is reported as DAT_DTO_COMPLETION_EVENT."},
		suite.Case{Name: "recv/disconnected", Basis: basis, Run: linked(disconnected),
			Rule: "A receive on a disconnected endpoint is accepted, and flushed to the receive dispatcher."},
	)
}

// scatterInto sends size bytes to a receive with segments of these lengths.
func scatterInto(l transfer.Link, size int, lengths ...int) {
	l.T.Step(fmt.Sprint(size, " bytes into segments of ", lengths))
	l.Adapter.NeedAtLeast(offer.Segments, len(lengths))
	spans := transfer.Descending(lengths...)
	m, landing := l.Move(size), l.Far.Buffer(spans[0].Offset+spans[0].Length+1)
	m.Landing = nil
	for _, span := range spans {
		m.Landing = append(m.Landing, landing.Segment(span.Offset, span.Length))
	}
	m.Post().Completed()
	m.Received()
	transfer.HoldsScattered(l.T, landing, m.Payload(), spans...)
}

func scatter(l transfer.Link) {
	for _, size := range []int{0, 2, 3, 4, 4103, 4104, 4105, 4804} {
		scatterInto(l, size, 3, 4100, 1, 700)
	}
}

func mostSegments(t *suite.T) {
	const length = 7
	s := transfer.Send.Subject(t)
	l := s.Link(transfer.WithMostSegments(s.Adapter)).Reverse()
	scatterInto(l, length*l.Far.Attr.MaxRecvIOV, slices.Repeat([]int{length}, l.Far.Attr.MaxRecvIOV)...)
}

// needEmptySegments skips the case if the provider hands the device an empty segment as it is, and the device
// takes that for 2 GiB, as mlx4 does.
func needEmptySegments(s transfer.Subject) {
	m := s.Link().Reverse().Move(transfer.Small)
	m.Landing = []dapl.Segment{m.There.Segment(0, 0), m.Landing[0]}
	m.Offer()
	passedOn := ledger.LatestReceive() == [2]ledger.Segment{ledger.Segment(m.Landing[0]), ledger.Segment(m.Landing[1])}
	s.T.Must(m.Try())
	if status := m.Far.Recv.Completion().DTO.Status; passedOn && status == dapl.StatusLocalProtection {
		refusedByReceiver(m)
		s.T.Skipf("the device takes an empty segment of a receive for one of 2 GiB")
	}
	m.Completed()
	m.Moved()
}

func emptySegments(l transfer.Link) {
	needEmptySegments(l.Subject)
	scatterInto(l, 14, 0, 9, 5)
	scatterInto(l, 1000, 900, 0, 0, 700)
	scatterInto(l, 9, 9, 0)
}

func severalRegions(l transfer.Link) {
	m, front, back := l.Move(300), l.Far.Buffer(100), l.Far.Buffer(400)
	m.Landing = []dapl.Segment{front.All(), back.All()}
	m.Post().Completed()
	m.Received()
	front.HoldsOnly("the first region", 0, m.Payload()[:100])
	back.HoldsOnly("the second region", 0, m.Payload()[100:])
}

func exactFit(l transfer.Link) {
	for _, size := range []int{1, transfer.Small, l.Adapter.MTU(), 1 << 16} {
		scatterInto(l, size, size)
	}
	l.T.Step("no segments")
	m := l.Scattered(0)
	m.Landing = nil
	m.Run()
}

func oneMessageEach(l transfer.Link) {
	var moves []*transfer.Move
	for _, size := range []int{1, 0, 900, 2} {
		roomy := l.Far.Buffer(4000 - size)
		moves = append(moves, l.Between(l.Near.Buffer(1000), roomy, 0, transfer.Span{Length: size}).Offer())
	}
	for i, m := range moves {
		m.Deliver()
		l.Far.Recv.Empty("a second completion for one message")
		for _, later := range moves[i+1:] {
			later.Unmoved()
		}
	}
}

func beforeConnect(t *suite.T) {
	l := transfer.Send.Subject(t).Unlinked(nil, nil)
	back := l.Reverse()
	moves := []*transfer.Move{l.Move(10).Offer(), back.Move(20).Offer()}
	request := stage.Ask(l.Adapter.Listen(), l.Near, nil)
	moves = append(moves, back.Move(30).Offer())
	t.Must(request.Accept(l.Far.EP, nil))
	moves = append(moves, l.Move(40).Offer())
	stage.Established(l.Near, l.Far)
	for _, m := range moves {
		m.Deliver()
	}
}

func sharedDispatcher(s transfer.Subject) {
	shared := fixture.WithQueues(s.Adapter.Queue(fixture.Depth, dapl.StreamDTO), nil, nil)
	var moves []*transfer.Move
	for range 3 {
		moves = append(moves, s.Link(shared).Reverse().Move(transfer.Small).Offer())
	}
	for _, i := range []int{1, 2, 0} {
		moves[i].Deliver()
	}
}

func unsignalled(t *suite.T) {
	l := transfer.Send.Link(t, transfer.Unsignalled).Reverse()
	quiet := l.Move(transfer.Small)
	t.Must(l.Far.PostRecv(quiet.RecvCookie, dapl.CompletionUnsignalled, quiet.Landing...))
	t.Must(quiet.Try())
	loud := l.Move(transfer.Medium).Post()
	quiet.Finish()
	loud.Finish()
}

func unsignalledRefused(l transfer.Link) {
	unsignalled(l.T)
	m := l.Move(transfer.Small)
	err := l.Far.PostRecv(m.RecvCookie, dapl.CompletionUnsignalled, m.Landing...)
	if l.T.ErrorIs("the post", err, dapl.ErrInvalidParameter); err != nil {
		m.Offer()
	}
	m.Deliver()
	l.Settled()
}

func notificationThreshold(t *suite.T) {
	s := transfer.Send.Subject(t)
	for _, flags := range []dapl.CompletionFlags{0, dapl.CompletionSolicitedWait, dapl.CompletionUnsignalled} {
		l := s.Link(func(s *fixture.EndpointSpec) { s.Attr.RecvCompletionFlags = flags }).Reverse()
		if _, _, err := l.Far.Recv.WaitRaw(0, 2); flags == 0 {
			t.ErrorIs("the wait without flags", err, dapl.ErrTimeoutExpired)
		} else {
			t.ErrorIs("the wait", err, dapl.ErrInvalidState)
		}
		l.Move(transfer.Small).With(dapl.CompletionSolicitedWait).Run()
	}
}

const depth = 5

// shallow is a link whose receiver has room for depth receives.
func shallow(t *suite.T) transfer.Link {
	return transfer.Send.Link(t, fixture.WithDepth(depth)).Reverse()
}

// fill fills Far's receive queue, and returns the function that uses it up.
func fill(l transfer.Link) (drain func()) {
	var moves []*transfer.Move
	posted := transfer.Fill(l.T, depth, func(i int) error {
		m := l.Move(transfer.Small + i)
		moves = append(moves, m)
		return l.Far.PostRecv(m.RecvCookie, 0, m.Landing...)
	})
	return func() {
		for _, m := range moves[:posted] {
			m.Deliver()
		}
	}
}

func queueFull(t *suite.T) {
	l := shallow(t)
	for range 3 {
		fill(l)()
		l.Settled()
	}
}

func fullBeforeConnect(s transfer.Subject) {
	short := []fixture.Option{fixture.WithDepth(depth)}
	for _, when := range []string{"unconnected", "asked", "accepted"} {
		s.T.Step(when)
		l := s.Unlinked(short, short)
		var drainFar, drainNear func()
		reach := func(state string) {
			if state == when {
				drainFar, drainNear = fill(l), fill(l.Reverse())
			}
		}
		reach("unconnected")
		request := stage.Ask(s.Adapter.Listen(), l.Near, nil)
		reach("asked")
		s.T.Must(request.Accept(l.Far.EP, nil))
		reach("accepted")
		stage.Established(l.Near, l.Far)
		drainFar()
		drainNear()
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
	m.Completed()
	transfer.KeptCookie(t, m.Far.Recv, transfer.Small, m.RecvCookie, 1)
	m.Moved()
	m.Settled()
}

// ends awaits the completion of the move's receive with an error status.
func ends(m *transfer.Move, status dapl.Status) dapl.Event {
	event := m.Far.Recv.Finished(m.RecvCookie, status)
	fixture.Same(m.T, "the completion's ep_handle", m.Far.Handle(), event.DTO.EP)
	return event
}

func flush(s transfer.Subject) {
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
		transfer.NoEvents(l.Near, l.Far)
	}
}

func flushEventNumber(t *suite.T) {
	m := transfer.Send.Link(t).Move(transfer.Small).Offer()
	fixture.Disconnect(m.Near, m.Far, dapl.Graceful)
	suite.Equal(t, "event", dapl.EventCompletion, ends(m, dapl.StatusFlushed).Number)
	m.Unmoved()
	transfer.NoEvents(m.Near, m.Far)
}

func disconnected(l transfer.Link) {
	fixture.Disconnect(l.Near, l.Far, dapl.Graceful)
	l.Near.NeedLateFlush()
	for _, side := range []transfer.Link{l, l.Reverse()} {
		ends(side.Move(transfer.Small).Offer(), dapl.StatusFlushed)
		side.Far.Request.Empty("a request completion")
	}
}
