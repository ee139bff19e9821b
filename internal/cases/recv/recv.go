// Package recv holds the cases of dat_ep_post_recv.
package recv

import (
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var basis = suite.Manual("dat_ep_post_recv")

func init() {
	suite.Register(
		suite.Case{Name: "recv/most-segments", Basis: basis, Run: mostSegments,
			Rule: "A message fills every segment of the longest list that the adapter announces."},
		suite.Case{Name: "recv/scatter", Basis: basis, Run: scatter,
			Rule: "Segments are filled in the order of the list: the front ones whole, at most one in part, and the rest not at all."},
		suite.Case{Name: "recv/empty-segments", Basis: basis, Run: emptySegments,
			Rule: "An empty segment is passed over, wherever it is in the list."},
		suite.Case{Name: "recv/several-regions", Basis: basis, Run: severalRegions,
			Rule: "Each segment is used with its own LMR."},
		suite.Case{Name: "recv/exact-fit", Basis: basis, Run: exactFit,
			Rule: "A message fits a receive of exactly its size, and an empty one fits a receive without segments."},
		suite.Case{Name: "recv/one-message-each", Basis: basis, Run: oneMessageEach,
			Rule: "Each message takes the oldest receive, whatever its size, and leaves the others alone."},
		suite.Case{Name: "recv/before-connect", Basis: basis, Run: beforeConnect,
			Rule: "Receives can be posted while an endpoint is unconnected or connecting, and take the first messages."},
		suite.Case{Name: "recv/shared-dispatcher", Basis: basis, Run: sharedDispatcher,
			Rule: "On a dispatcher that endpoints share, each completion names the endpoint that received."},
		suite.Case{Name: "recv/unsignalled", Basis: basis, Run: unsignalled,
			Rule: "A receive with DAT_COMPLETION_UNSIGNALLED_FLAG need wake no waiter, but its completion is queued."},
		suite.Case{Name: "recv/unsignalled-refused", Basis: basis, Run: unsignalledRefused,
			Rule: "DAT_COMPLETION_UNSIGNALLED_FLAG is an invalid parameter unless the endpoint was created with it."},
		suite.Case{Name: "recv/notification-threshold", Basis: suite.Manual("dat_evd_wait"), Run: notificationThreshold,
			Rule: "Where completion flags decide when a waiter wakes, a threshold above 1 gives DAT_INVALID_STATE."},
	)
}

// scatterInto sends size bytes to a receive with segments of these lengths.
func scatterInto(l transfer.Link, size int, lengths ...int) {
	l.T.Step(fmt.Sprint(size, " bytes into segments of ", lengths))
	if len(lengths) > l.Far.Attr.MaxRecvIOV {
		l.T.Skipf("the device takes only %d segments", l.Far.Attr.MaxRecvIOV)
	}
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

func scatter(t *suite.T) {
	l := transfer.Send.Link(t)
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

func emptySegments(t *suite.T) {
	l := transfer.Send.Link(t)
	scatterInto(l, 14, 0, 9, 5)
	scatterInto(l, 1000, 900, 0, 0, 700)
	scatterInto(l, 9, 9, 0)
}

func severalRegions(t *suite.T) {
	l := transfer.Send.Link(t)
	m, front, back := l.Move(300), l.Far.Buffer(100), l.Far.Buffer(400)
	m.Landing = []dapl.Segment{front.All(), back.All()}
	m.Post().Completed()
	m.Received()
	front.HoldsOnly("the first region", 0, m.Payload()[:100])
	back.HoldsOnly("the second region", 0, m.Payload()[100:])
}

func exactFit(t *suite.T) {
	l := transfer.Send.Link(t)
	for _, size := range []int{1, transfer.Small, l.Adapter.MTU(), 1 << 16} {
		scatterInto(l, size, size)
	}
	t.Step("no segments")
	m := l.Scattered(0)
	m.Landing = nil
	m.Run()
}

func oneMessageEach(t *suite.T) {
	l := transfer.Send.Link(t)
	var moves []*transfer.Move
	for _, size := range []int{1, 0, 900, 2} {
		roomy := l.Far.Buffer(4000 - size)
		moves = append(moves, l.Between(l.Near.Buffer(1000), roomy, 0, transfer.Span{Length: size}).Offer())
	}
	for i, m := range moves {
		t.Must(m.Try())
		m.Finish()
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
	listener := l.Adapter.Listen()
	l.Near.Dial(listener.Target, nil)
	request := listener.Request()
	moves = append(moves, back.Move(30).Offer())
	t.Must(request.Accept(l.Far.EP, nil))
	moves = append(moves, l.Move(40).Offer())
	l.Near.Expect(dapl.EventEstablished)
	l.Far.Expect(dapl.EventEstablished)
	for _, m := range moves {
		t.Must(m.Try())
		m.Finish()
	}
}

func sharedDispatcher(t *suite.T) {
	s := transfer.Send.Subject(t)
	shared := fixture.WithQueues(s.Adapter.Queue(fixture.Depth, dapl.StreamDTO), nil, nil)
	var moves []*transfer.Move
	for range 3 {
		moves = append(moves, s.Link(shared).Reverse().Move(transfer.Small).Offer())
	}
	for _, i := range []int{1, 2, 0} {
		t.Must(moves[i].Try())
		moves[i].Finish()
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

func unsignalledRefused(t *suite.T) {
	l := transfer.Send.Link(t)
	t.ErrorIs("the post", l.Far.PostRecv(1, dapl.CompletionUnsignalled), dapl.ErrInvalidParameter)
}

func notificationThreshold(t *suite.T) {
	a := fixture.Open(t)
	for _, flags := range []dapl.CompletionFlags{dapl.CompletionSolicitedWait, dapl.CompletionUnsignalled} {
		e := a.Endpoint(func(s *fixture.EndpointSpec) { s.Attr.RecvCompletionFlags = flags })
		_, _, err := e.Recv.WaitRaw(0, 2)
		t.ErrorIs("the wait", err, dapl.ErrInvalidState)
	}
}
