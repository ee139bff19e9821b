package transfer

import (
	"bytes"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

const (
	// Small is a size that goes inline on most devices.
	Small = 24
	// Medium is a size that goes inline on none.
	Medium = 1500
	// margin is the registered memory on each side of a move, which must not change.
	margin = 64
)

// Span is a part of a buffer.
type Span struct{ Offset, Length int }

// Move is one transfer with its memory. The source holds a pattern, and the sink is blank. A case
// may change the exported fields before it posts the move.
type Move struct {
	Link
	Cookie, RecvCookie uint64
	Flags              dapl.CompletionFlags
	Immediate          uint32
	// Local lies in Here. Remote lies in There, as does Landing, the receive that a send needs.
	Local       []dapl.Segment
	Remote      dapl.RemoteSegment
	Landing     []dapl.Segment
	Here, There *fixture.Buffer

	source, sink *fixture.Buffer
	spans        []Span
	far          Span
	seed         uint64
}

// Move prepares a transfer of size bytes in one segment.
func (l Link) Move(size int) *Move { return l.Scattered(margin, Span{margin, l.Kind.fit(size)}) }

// Scattered prepares a transfer between the spans of a local buffer, and one range of the peer's.
func (l Link) Scattered(farOffset int, spans ...Span) *Move {
	end, length := 0, 0
	for _, span := range spans {
		end, length = max(end, span.Offset+span.Length), length+span.Length
	}
	return l.Between(l.Near.Buffer(end+margin), l.Far.Buffer(farOffset+length+margin), farOffset, spans...)
}

// Between is Scattered with the buffers given, which may be those of a finished move.
func (l Link) Between(here, there *fixture.Buffer, farOffset int, spans ...Span) *Move {
	random := l.T.Rand()
	m := &Move{
		Link: l, Here: here, There: there, spans: spans, far: Span{Offset: farOffset},
		Cookie: random.Uint64(), RecvCookie: random.Uint64(), Immediate: random.Uint32(), seed: random.Uint64(),
	}
	for _, span := range spans {
		m.Local = append(m.Local, here.Segment(span.Offset, span.Length))
		m.far.Length += span.Length
	}
	m.Remote = there.Remote(m.far.Offset, m.far.Length)
	if !l.Kind.is(oneSided) {
		m.Landing = []dapl.Segment{there.Segment(m.far.Offset, len(there.Data)-m.far.Offset)}
	}
	if m.source, m.sink = here, there; l.Kind.is(pulls) {
		m.source, m.sink = there, here
	}
	m.source.Fill(m.seed)
	m.sink.Clear()
	return m
}

// Again is a new move with the same memory.
func (m *Move) Again() *Move { return m.Between(m.Here, m.There, m.far.Offset, m.spans...) }

// With sets the completion flags.
func (m *Move) With(flags dapl.CompletionFlags) *Move {
	m.Flags = flags
	return m
}

// Payload is the bytes that the move carries.
func (m *Move) Payload() []byte {
	pattern := fixture.Pattern(m.seed, len(m.source.Data))
	if m.Kind.is(pulls) {
		return pattern[m.far.Offset:][:m.far.Length]
	}
	payload := make([]byte, 0, m.far.Length)
	for _, span := range m.spans {
		payload = append(payload, pattern[span.Offset:][:span.Length]...)
	}
	return payload
}

// Offer posts the peer's receive, if this kind needs one.
func (m *Move) Offer() *Move {
	if m.Kind.is(consumes) {
		m.T.Must(m.Far.PostRecv(m.RecvCookie, 0, m.Landing...))
	}
	return m
}

// Try posts the request alone.
func (m *Move) Try() error {
	iov := slices.Clone(m.Local)
	err := m.Kind.Post(m.Near.EP, m.Cookie, m.Flags, m.Remote, m.Immediate, iov...)
	if m.Adapter.Offers(offer.IOVConsumer) {
		fixture.Same(m.T, "the segment list is unchanged", true, slices.Equal(m.Local, iov))
		clear(iov) // The provider has announced that it no longer needs the list.
	}
	return err
}

// Post posts the peer's receive, and then the request.
func (m *Move) Post() *Move {
	m.T.Must(m.Offer().Try())
	return m
}

// Run posts the move and finishes it.
func (m *Move) Run() { m.Post().Finish() }

// Deliver posts the request of a move whose receive is posted already, and finishes it.
func (m *Move) Deliver() {
	m.T.Must(m.Try())
	m.Finish()
}

// Finish is Completed, then Arrived.
func (m *Move) Finish() {
	m.Completed()
	m.Arrived()
}

// Completed awaits the request's success, and checks the event.
func (m *Move) Completed() dapl.Event {
	return m.check("the request's", m.Near.Sent(m.Cookie), m.Kind.Operation, m.Kind.Extension)
}

// Received awaits the success of the peer's receive, and checks the event.
func (m *Move) Received() dapl.Event {
	event := m.check("the receive's", m.Far.Received(m.RecvCookie), dapl.OpRecvImmed, dapl.ExtRDMAWriteImmedData)
	if !m.Kind.is(standard) {
		fixture.Same(m.T, "immediate data", m.Immediate, event.Extension.Immediate)
	}
	return event
}

// check takes the operation and the type that the event must have if it is an extension's.
func (m *Move) check(whose string, event dapl.Event, operation dapl.Operation, kind dapl.ExtensionType) dapl.Event {
	suite.Equal(m.T, whose+" length", m.far.Length, int(event.DTO.Length))
	if m.Kind.is(standard) {
		suite.Equal(m.T, whose+" event", dapl.EventCompletion, event.Number)
	} else {
		Extended(m.T, whose, event, operation, kind)
	}
	return event
}

// Arrived awaits the peer's receive if there is one, and checks the memory.
func (m *Move) Arrived() {
	if m.Kind.is(consumes) {
		m.Received()
	}
	m.Moved()
}

// Moved fails the case unless the payload is in its place, and all else is as it was.
func (m *Move) Moved() {
	places := []Span{m.far}
	if m.Kind.is(pulls) {
		places = m.spans
	}
	HoldsScattered(m.T, m.sink, m.Payload(), places...)
	m.source.Holds("the source", m.seed)
}

// Unmoved fails the case if memory has changed at either end.
func (m *Move) Unmoved() {
	m.sink.Untouched("the destination")
	m.source.Holds("the source", m.seed)
}

// HoldsScattered fails the case unless the payload fills the spans in order, as far as it goes, and
// the rest of the buffer is blank.
func HoldsScattered(t *suite.T, b *fixture.Buffer, payload []byte, spans ...Span) {
	want := bytes.Repeat([]byte{fixture.Blank}, len(b.Data))
	for _, span := range spans {
		payload = payload[copy(want[span.Offset:][:span.Length], payload):]
	}
	fixture.SameBytes(t, "the destination", want, b.Data)
}

// Extended checks the fields that the successful completion of an IB extension has.
func Extended(t *suite.T, whose string, event dapl.Event, operation dapl.Operation, kind dapl.ExtensionType) {
	suite.Equal(t, whose+" event", dapl.EventIBCompletion, event.Number)
	suite.Equal(t, whose+" operation", operation, event.DTO.Operation)
	suite.Equal(t, whose+" extension type", kind, event.Extension.Type)
	suite.Equal(t, whose+" extension status", dapl.ExtOpSuccess, event.Extension.Status)
}
