package transfer

import (
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var queueRules = []rule{
	{name: "queue-full", run: queueFull,
		text: "max_request_dtos requests fit; one that does not is refused with DAT_INSUFFICIENT_RESOURCES, and harms no other."},
	{name: "too-many-segments", only: anySize, run: tooManySegments,
		text: "A list longer than the adapter allows is an invalid parameter, has no effect, and leaves the endpoint usable."},
}

// Overlong is a list with one segment more than the adapter allows.
func Overlong(a *fixture.Adapter, b *fixture.Buffer) []dapl.Segment {
	return slices.Repeat([]dapl.Segment{b.Segment(0, 1)}, a.Limits.MaxIOVPerDTO+1)
}

// Fill calls post until it is refused, and returns how often it succeeded. A queue may be longer
// than asked for, but not by far.
func Fill(t *suite.T, depth int, post func(i int) error) int {
	for i := range 8 * depth {
		if err := post(i); err != nil {
			t.ErrorIs("a post to a full queue", err, dapl.ErrInsufficientResources)
			if i < depth {
				t.Errorf("the queue's depth", "it took %d of %d", i, depth)
			}
			return i
		}
	}
	t.Fatalf("a post to a full queue", "a queue of %d took %d", depth, 8*depth)
	return 0
}

func queueFull(s Subject) {
	const depth = 5
	l := s.Link(fixture.WithDepth(depth))
	for range 3 {
		// Nothing completes until the peer posts a receive for the send at the head.
		var moves []*Move
		posted := Fill(s.T, depth, func(i int) error {
			if i == 0 {
				moves = append(moves, l.As(Send).Move(Small))
			} else {
				moves = append(moves, l.Move(Small+i))
			}
			return moves[i].Try()
		})
		for _, m := range moves[:posted] {
			m.Offer()
		}
		for _, m := range moves[:posted] {
			m.Finish()
		}
		l.Settled()
		moves[posted].Unmoved()
	}
}

func tooManySegments(s Subject) {
	l := s.Link(fixture.WithDepth(2))
	m := l.Move(Medium)
	m.Local = Overlong(s.Adapter, m.Here)
	for range 4 { // More than the queue holds, in case each keeps a place.
		s.T.ErrorIs("the post", Invalid(m.Try), dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
	}
	l.Move(Small).Run()
	l.Settled()
	m.Unmoved()
}
