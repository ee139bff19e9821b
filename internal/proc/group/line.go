package group

import "slices"

// lineChunk is the most that one frame carries of a message on the line.
const lineChunk = 1 << 20

// A chunk begins with one of these.
const (
	moreChunks = iota
	lastChunk
)

// line is a rank's end of the line to the other rank of a pair. A split case sends thousands of messages, so they
// pass between no more goroutines than they must.
type line struct {
	// listener is sent once, and ended is closed once the other rank has gone.
	listener chan func([]byte)
	ended    chan struct{}

	// These belong to the goroutine that receives.
	handle  func([]byte)
	partial []byte
}

// Send sends a message to the other rank of a pair, which must Listen. The line between the two outlives a failure
// of the group. Send is not safe for concurrent use.
func (m *Member) Send(data []byte) {
	for ; len(data) > lineChunk; data = data[lineChunk:] {
		m.sendChunk(moreChunks, data[:lineChunk])
	}
	m.sendChunk(lastChunk, data)
}

func (m *Member) sendChunk(kind byte, data []byte) {
	_ = m.send(message{Op: opLine, Data: slices.Concat([]byte{kind}, data)}) // The receiver notices a broken stream.
}

// Listen passes on what the other rank sends, until that has left or is lost. Call it once. While handle runs, this
// rank hears nothing else.
func (m *Member) Listen(handle func(data []byte)) {
	m.line.listener <- handle
	<-m.line.ended
}

// receive takes a chunk, or with none, the end of the line.
func (l *line) receive(chunk []byte) {
	select {
	case <-l.ended:
		return
	default:
	}
	if len(chunk) == 0 {
		close(l.ended)
		return
	}
	if l.partial = append(l.partial, chunk[1:]...); chunk[0] == moreChunks {
		return
	}
	if l.handle == nil {
		l.handle = <-l.listener
	}
	l.handle(l.partial)
	l.partial = nil
}

// pass waits until a rank has taken what the other wrote to their line, or has gone.
func (h *Hub) pass(to int, data []byte) {
	s := &h.seats[to]
	<-s.taken
	select {
	case <-s.served:
	default:
		s.write(message{Op: opLine, Data: data})
	}
}
