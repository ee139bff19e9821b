package transfer

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var completionRules = []rule{
	{name: "completion", run: linked(completion),
		text: "A transfer gives one completion on the request dispatcher, one at the peer only if it takes a receive, " +
			"and no other event."},
	{name: "cookies", run: cookies,
		text: "Cookies come back with all 64 bits, and may be zero or repeated."},
	{name: "order", run: linked(order),
		text: "Transfers that are outstanding together complete in the order posted, each with its own length and data."},
	{name: "shared-dispatcher", run: sharedDispatcher,
		text: "On a dispatcher that endpoints share, each completion names the endpoint that posted it."},
	{name: "queue-full", run: queueFull,
		text: "max_request_dtos requests fit; one that does not is refused with DAT_INSUFFICIENT_RESOURCES, " +
			"and harms no other."},
	{name: "too-many-segments", only: anySize, run: tooManySegments,
		text: "A list longer than the adapter allows is an invalid parameter, has no effect, " +
			"and leaves the endpoint usable."},
}

func completion(l Link) {
	l.Move(Medium).Run()
	l.Settled()
}

// Cookies are the values that a provider is likeliest to damage.
var Cookies = []uint64{0, 0, 1, 1 << 31, 1 << 32, 1 << 63, 0x0123456789abcdef, math.MaxUint64}

func cookies(s Subject) {
	m := s.Link().Move(Small)
	for _, cookie := range Cookies {
		m = m.Again()
		m.Cookie, m.RecvCookie = cookie, ^cookie
		m.Run()
	}
}

// Pipeline posts every move, and then finishes each in turn.
func Pipeline(moves ...*Move) {
	for _, m := range moves {
		m.Post()
	}
	for _, m := range moves {
		m.Finish()
	}
}

func order(l Link) {
	var moves []*Move
	for i := range 8 {
		// A small transfer behind a long one is the likeliest to overtake.
		moves = append(moves, l.Move(9000+i), l.Move(1+i))
	}
	Pipeline(moves...)
}

func sharedDispatcher(s Subject) {
	shared := fixture.WithQueues(nil, s.Adapter.Queue(fixture.Depth, dapl.StreamDTO), nil)
	links := []Link{s.Link(shared), s.Link(shared), s.Link(shared)}
	for _, i := range []int{1, 0, 2, 2, 0} {
		links[i].Move(Small).Run()
	}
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
	s.Adapter.NeedRNR()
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
	m.Remote.Length = 0 // The lengths agree, so that the number is the only fault.
	for _, segment := range m.Local {
		m.Remote.Length += segment.Length
	}
	for range 4 { // More than the queue holds, in case each keeps a place.
		s.T.ErrorIs("the post", Invalid(m.Try), dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
	}
	l.Move(Small).Run()
	l.Settled()
	m.Unmoved()
}

// WaitsForReceive posts a move of that size before its receive.
func WaitsForReceive(size int) func(Link) {
	return func(l Link) {
		l.Adapter.NeedRNR()
		m := l.Move(size)
		l.T.Must(m.Try())
		// A round trip the other way gives the move time to find no receive.
		l.Reverse().As(Read).Move(Small).Run()
		l.Near.Request.Empty("a completion before the peer has a receive")
		m.Offer().Finish()
	}
}

var flagRules = []rule{
	{name: "suppress", run: suppress,
		text: "A transfer with DAT_COMPLETION_SUPPRESS_FLAG has its effect without a completion, " +
			"and a later completion frees its place."},
	{name: "suppressed-failure", run: suppressedFailure,
		text: "DAT_COMPLETION_SUPPRESS_FLAG hides only success: a failure is reported."},
	{name: "unsignalled", run: unsignalled,
		text: "A transfer with DAT_COMPLETION_UNSIGNALLED_FLAG need wake no waiter, but its completion is queued."},
	{name: "unsignalled-refused", only: standard, run: unsignalledRefused,
		text: "DAT_COMPLETION_UNSIGNALLED_FLAG is an invalid parameter unless the endpoint was created with it."},
	{name: "fence", run: linked(fence), basis: suite.Header("dat.h"),
		text: "A transfer with DAT_COMPLETION_BARRIER_FENCE_FLAG does not start until earlier RDMA reads are complete."},
	{name: "flags-reach-device", run: flagsReachDevice,
		text: "The device is asked for a completion, a fence and a solicited event exactly when the " +
			"completion flags say so."},
}

func suppress(s Subject) {
	const depth = 4
	l := s.Link(fixture.WithDepth(depth))
	moves := []*Move{l.Move(Small), l.Move(Medium), l.Move(Small + 1), l.Move(Medium + 1)}
	const quiet = dapl.CompletionSuppress
	flags := [depth]dapl.CompletionFlags{quiet, quiet, quiet | dapl.CompletionBarrierFence, 0}
	for range depth + 1 {
		for i, m := range moves {
			moves[i] = m.Again().With(flags[i]).Post()
		}
		moves[depth-1].Completed()
		for _, m := range moves {
			m.Arrived()
		}
	}
	l.Settled()
}

func suppressedFailure(s Subject) {
	m := s.Link().Move(Medium).With(dapl.CompletionSuppress)
	m.Fails(m.Spoil())
}

// Unsignalled lets an endpoint's requests and receives have DAT_COMPLETION_UNSIGNALLED_FLAG.
func Unsignalled(spec *fixture.EndpointSpec) {
	spec.Attr.RequestCompletionFlags = dapl.CompletionUnsignalled
	spec.Attr.RecvCompletionFlags = dapl.CompletionUnsignalled
}

func unsignalled(s Subject) {
	l := s.Link(Unsignalled)
	// The second completion wakes the waiter, who then finds both.
	Pipeline(l.Move(Medium).With(dapl.CompletionUnsignalled), l.Move(Small))
}

func unsignalledRefused(s Subject) {
	unsignalled(s)
	s.Link().Move(Small).With(dapl.CompletionUnsignalled).Refused(dapl.ErrInvalidParameter)
}

// fence has the fenced transfer use the last bytes that a long read brings. If it starts early, it
// sends them before they are there, or the read overwrites what it fetched.
func fence(l Link) {
	const long = 128 << 10
	read := l.As(Read).Move(long)
	for _, size := range []int{Medium, 2 * Medium} {
		size = l.Kind.fit(size)
		tail := Span{margin + long - size, size}
		m := l.Between(read.Here, l.Far.Buffer(size), 0, tail).With(dapl.CompletionBarrierFence)
		read = read.Again()
		want, sink := read.Payload()[long-size:], m.There.Data
		if l.Kind.is(pulls) {
			want, sink = m.Payload(), m.Here.Data[tail.Offset:][:size]
		}
		m.Offer()
		read.Post()
		l.T.Must(m.Try())
		read.Completed()
		m.Completed()
		if l.Kind.is(consumes) {
			m.Received()
		}
		fixture.SameBytes(l.T, "the destination", want, sink)
	}
}

// flagsReachDevice looks below the provider, because a fast device hides a missing fence, and a
// receiver that wakes for every message hides a missing solicited flag.
func flagsReachDevice(s Subject) {
	l, fenced := s.Link(), dapl.CompletionBarrierFence
	all := []dapl.CompletionFlags{0, dapl.CompletionSuppress, fenced, fenced | dapl.CompletionSuppress}
	if s.Kind.is(consumes) {
		all = append(all, dapl.CompletionSolicitedWait, fenced|dapl.CompletionSolicitedWait|dapl.CompletionSuppress)
	}
	for _, flags := range all {
		for _, size := range []int{Small, Medium} {
			m := l.Move(size).With(flags).Post()
			sent := fixture.Snapshot(s.T).Requested.SendFlags
			what := fmt.Sprintf("with flags %#x, ", uint32(flags))
			suite.Equal(s.T, what+"IBV_SEND_SIGNALED", flags&dapl.CompletionSuppress == 0, sent&harness.SendSignaled != 0)
			suite.Equal(s.T, what+"IBV_SEND_FENCE", flags&dapl.CompletionBarrierFence != 0, sent&harness.SendFence != 0)
			suite.Equal(s.T, what+"IBV_SEND_SOLICITED", flags&dapl.CompletionSolicitedWait != 0, sent&harness.SendSolicited != 0)
			if flags&dapl.CompletionSuppress == 0 {
				m.Completed()
			} else {
				l.As(Write).Move(1).Run()
			}
			m.Arrived()
		}
	}
}

// KeptCookie takes the completion of a transfer that was outstanding while another post was refused.
func KeptCookie(t *suite.T, q *fixture.Queue, length int, own, refused uint64) {
	dto := q.Completion().DTO
	suite.Equal(t, "completion status", dapl.StatusSuccess, dto.Status)
	whose := map[uint64]string{own: "its own", refused: "that of the refused post"}
	if suite.Equal(t, "completion cookie", whose[own], cmp.Or(whose[dto.Cookie], "an unknown one")) {
		suite.Equal(t, "length", length, int(dto.Length)) // A provider keeps a request's length with its cookie.
	}
}
