package transfer

import (
	"fmt"
	"os"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var dataRules = []rule{
	{name: "sizes", only: anySize, run: linked(sizes),
		text: "Exactly the bytes asked for are moved, at each size around the inline, MTU, page and 16-bit limits."},
	{name: "large", only: anySize, run: linked(large),
		text: "A transfer of more than a mebibyte arrives whole."},
	{name: "zero-length", only: anySize, run: linked(zeroLength),
		text: "A transfer without segments, or with an empty one, completes with length 0 and changes no memory."},
	{name: "segments", only: anySize, run: segments,
		text: "Uneven segments are taken in the order of the list, not that of their addresses."},
	{name: "most-segments", only: anySize, run: mostSegments,
		text: "Every segment of the longest list that the adapter announces is used, " +
			"for a short transfer as for a long one."},
	{name: "empty-segments", only: anySize, run: emptySegments,
		text: "An empty segment, wherever it is in the list, neither ends the list nor moves data."},
	{name: "several-regions", only: anySize, run: linked(severalRegions),
		text: "Each segment is used with its own LMR."},
	{name: "unaligned", only: anySize, run: unaligned,
		text: "Neither address needs any alignment, and either range may straddle a page."},
	{name: "from-passive-side", run: func(s Subject) { s.Link().Reverse().Move(Medium).Run() },
		text: "The side that accepted a connection can post requests too."},
	{name: "between-processes", ranks: 2, run: betweenProcesses,
		text: "Data moves between processes in both directions, while the target makes no DAT call."},
}

// Around lists the sizes just below, at and just above each limit.
func Around(limits ...int) []int {
	var sizes []int
	for _, limit := range limits {
		sizes = append(sizes, limit-1, limit, limit+1)
	}
	slices.Sort(sizes)
	return slices.DeleteFunc(slices.Compact(sizes), func(size int) bool { return size < 1 })
}

func sizes(l Link) {
	inline, mtu := fixture.Snapshot(l.T).Requested.RC.Inline, l.Adapter.MTU()
	for _, size := range Around(2, 8, 64, 256, inline, mtu, 2*mtu, os.Getpagesize(), 1<<16) {
		l.T.Step(fmt.Sprintf("size %d", size))
		l.Move(size).Run()
	}
}

func large(l Link) {
	l.Move(1<<20 + 3).Run()
	// On hardware this would need more locked memory than is usual.
	const past24Bits = 1<<24 + 3
	if l.T.Thorough() && l.T.Provider.Software && past24Bits < l.Adapter.Device().MaxMessage {
		l.Move(past24Bits).Run()
	}
}

func zeroLength(l Link) {
	l.T.Step("no segments")
	l.Scattered(margin).Run()
	l.T.Step("one empty segment")
	l.Move(0).Run()
	l.Settled()
}

// MaxSegments is how long a list of a default endpoint can be for this kind.
func (l Link) MaxSegments() int {
	if l.Kind.is(pulls) {
		return l.Near.Attr.MaxRDMAReadIOV
	}
	return l.Near.Attr.MaxRequestIOV
}

// Descending lays out spans of these lengths with gaps between them, the first at the highest address.
func Descending(lengths ...int) []Span {
	spans, offset := make([]Span, len(lengths)), margin
	for i, length := range slices.Backward(lengths) {
		spans[i] = Span{offset, length}
		offset += length + 5
	}
	return spans
}

// runLists moves each list of segment lengths, cut to what the endpoint can take.
func (l Link) runLists(lists ...[]int) {
	for _, lengths := range lists {
		l.T.Step(fmt.Sprint("segments of ", lengths))
		l.Scattered(margin, Descending(lengths[:min(len(lengths), l.MaxSegments())]...)...).Run()
	}
}

func segments(s Subject) {
	// The second list goes inline only if its segments are judged one by one.
	s.Link().runLists([]int{3, 1, 11, 6}, []int{60, 61, 62, 63}, []int{1, 5000}, []int{4097, 2, 700, 1})
}

// WithMostSegments gives an endpoint the longest lists that its adapter announces.
func WithMostSegments(a *fixture.Adapter) fixture.Option {
	return func(spec *fixture.EndpointSpec) {
		fixture.WithDepth(4)(spec) // A device may not offer its longest lists on a deep queue.
		spec.Attr.MaxRequestIOV, spec.Attr.MaxRecvIOV = a.Limits.MaxIOVPerDTO, a.Limits.MaxIOVPerDTO
		spec.Attr.MaxRDMAReadIOV, spec.Attr.MaxRDMAWriteIOV = a.Limits.MaxIOVPerRDMARead, a.Limits.MaxIOVPerRDMAWrite
	}
}

func mostSegments(s Subject) {
	l := s.Link(WithMostSegments(s.Adapter))
	for _, length := range []int{1, 100} {
		s.T.Step(fmt.Sprintf("segments of %d bytes", length))
		l.Scattered(margin, Descending(slices.Repeat([]int{length}, l.MaxSegments())...)...).Run()
	}
}

func emptySegments(s Subject) {
	s.Link().runLists([]int{0, 9, 5}, []int{9, 0, 0, 5}, []int{0, 900, 0, 700}, []int{900, 0})
}

func severalRegions(l Link) {
	if l.MaxSegments() < 2 {
		l.Adapter.CheckLimit(offer.Segments)
		l.Adapter.CheckLimit(offer.ReadSegments)
		l.T.Skipf("the device takes only one segment")
	}
	m := l.Scattered(margin, Span{margin, Medium}, Span{2 * Medium, Medium})
	// Each region covers only its own segment, so the other's key is of no use.
	for i, span := range m.spans {
		m.Local[i] = l.Alias(m.Here, span, l.NearZone, dapl.PrivAll).Segment(0, span.Length)
	}
	m.Run()
}

func unaligned(s Subject) {
	l, page := s.Link(), os.Getpagesize()
	here, there := l.Near.Buffer(page+2*Medium), l.Far.Buffer(page+2*Medium)
	for _, size := range []int{Small + 1, Medium + 1} {
		for _, offsets := range [][2]int{{1, 0}, {0, 1}, {2, 7}, {7, 4}, {4, 3}, {page - 1, 5}, {6, page - 3}} {
			s.T.Step(fmt.Sprintf("%d bytes, local offset %d, remote offset %d", size, offsets[0], offsets[1]))
			l.Between(here, there, offsets[1], Span{offsets[0], size}).Run()
		}
	}
}

func betweenProcesses(s Subject) {
	t, size := s.T, s.Kind.fit(3*Medium)
	e := s.Adapter.Endpoint()
	fixture.ConnectAcross(e)
	mine, theirs := uint64(t.Rank()), uint64(1-t.Rank())
	source, sink := e.Buffer(size).Fill(mine), e.Buffer(size)
	local, exposed := source, sink
	if s.Kind.is(pulls) {
		local, exposed = sink, source
	}
	if s.Kind.is(consumes) {
		t.Must(e.PostRecv(1, 0, sink.All()))
	}
	remote := fixture.Swap(t, "keys", exposed.AllRemote())
	for _, requester := range []int{fixture.Client, fixture.Server} {
		if t.Rank() == requester {
			t.Must(s.Kind.Post(e.EP, 2, 0, remote, 0, local.All()))
			e.Sent(2)
		}
		t.Barrier("moved")
	}
	if s.Kind.is(consumes) {
		suite.Equal(t, "the receive's length", size, int(e.Received(1).DTO.Length))
	}
	sink.Holds("the destination", theirs)
	source.Holds("the source", mine)
}
