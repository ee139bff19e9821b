package transfer

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var flagRules = []rule{
	{name: "suppress", run: suppress,
		text: "A transfer with DAT_COMPLETION_SUPPRESS_FLAG has its effect without a completion, and a later completion frees its place."},
	{name: "suppressed-failure", run: suppressedFailure,
		text: "DAT_COMPLETION_SUPPRESS_FLAG hides only success: a failure is reported."},
	{name: "unsignalled", run: unsignalled,
		text: "A transfer with DAT_COMPLETION_UNSIGNALLED_FLAG need wake no waiter, but its completion is queued."},
	{name: "unsignalled-refused", only: standard, run: unsignalledRefused,
		text: "DAT_COMPLETION_UNSIGNALLED_FLAG is an invalid parameter unless the endpoint was created with it."},
	{name: "fence", run: fence, basis: suite.Header("dat.h"),
		text: "A transfer with DAT_COMPLETION_BARRIER_FENCE_FLAG does not start until earlier RDMA reads are complete."},
	{name: "flags-reach-device", run: flagsReachDevice,
		text: "The device is asked for a completion, a fence and a solicited event exactly when the completion flags say so."},
}

func suppress(s Subject) {
	const depth = 4
	l := s.Link(fixture.WithDepth(depth))
	moves := []*Move{l.Move(Small), l.Move(Medium), l.Move(Small + 1), l.Move(Medium + 1)}
	flags := [depth]dapl.CompletionFlags{dapl.CompletionSuppress, dapl.CompletionSuppress, dapl.CompletionSuppress | dapl.CompletionBarrierFence, 0}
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
	spec.Attr.RequestCompletionFlags, spec.Attr.RecvCompletionFlags = dapl.CompletionUnsignalled, dapl.CompletionUnsignalled
}

func unsignalled(s Subject) {
	l := s.Link(Unsignalled)
	// The second completion wakes the waiter, who then finds both.
	Pipeline(l.Move(Medium).With(dapl.CompletionUnsignalled), l.Move(Small))
}

func unsignalledRefused(s Subject) {
	m := s.Link().Move(Small).With(dapl.CompletionUnsignalled)
	s.T.ErrorIs("the post", m.Offer().Try(), dapl.ErrInvalidParameter)
}

// fence has the fenced transfer use the last bytes that a long read brings. If it starts early, it
// sends them before they are there, or the read overwrites what it fetched.
func fence(s Subject) {
	l := s.Link()
	const long = 128 << 10
	read := l.As(Read).Move(long)
	for _, size := range []int{Medium, 2 * Medium} {
		size = s.Kind.fit(size)
		tail := Span{margin + long - size, size}
		m := l.Between(read.Here, l.Far.Buffer(size), 0, tail).With(dapl.CompletionBarrierFence)
		read = read.Again()
		want, sink := read.Payload()[long-size:], m.There.Data
		if s.Kind.is(pulls) {
			want, sink = m.Payload(), m.Here.Data[tail.Offset:][:size]
		}
		m.Offer()
		read.Post()
		s.T.Must(m.Try())
		read.Completed()
		m.Completed()
		if s.Kind.is(consumes) {
			m.Received()
		}
		fixture.SameBytes(s.T, "the destination", want, sink)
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
