package group

import (
	"io"
	"slices"
)

// lineChunk is the most that one message carries of a line.
const lineChunk = 1 << 20

// line is a rank's end of the byte stream to the other rank of a pair.
type line struct {
	*io.PipeReader
	arriving *io.PipeWriter
	member   *Member
}

// Line is a byte stream between the two ranks of a pair. It outlives a failure of the group, and ends when the other
// rank has left or is lost. If one rank writes, the other must keep reading.
func (m *Member) Line() io.ReadWriter { return &m.line }

func (l *line) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, lineChunk) {
		if err := l.member.send(message{Op: opLine, Data: chunk}); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

func (l *line) receive(data []byte) {
	if len(data) == 0 {
		_ = l.arriving.Close()
	} else {
		_, _ = l.arriving.Write(data)
	}
}

// pass waits until a rank has taken what the other wrote to their line, or has gone.
func (h *Hub) pass(to int, data []byte) {
	select {
	case h.seats[to].line <- message{Op: opLine, Data: data}:
	case <-h.seats[to].served:
	}
}
