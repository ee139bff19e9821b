package split

import (
	"encoding/gob"
	"io"
	"sync"
)

// message is a question from the near process, or the answer that has its ID.
type message struct {
	ID    uint64
	Topic string
	Body  []byte
	// Changes are those to the sender's memory since its last message.
	Changes []change
}

// line is one process's end of the stream between the two.
type line struct {
	memory  *mirror
	decoder *gob.Decoder

	sending sync.Mutex
	encoder *gob.Encoder
}

func newLine(stream io.ReadWriter, memory *mirror) *line {
	return &line{memory: memory, decoder: gob.NewDecoder(stream), encoder: gob.NewEncoder(stream)}
}

func (l *line) send(m message) {
	l.sending.Lock()
	defer l.sending.Unlock()
	m.Changes = l.memory.changes()
	_ = l.encoder.Encode(m) // The launcher tells both ranks of a broken stream.
}

// each passes on the messages that arrive, until the other process has gone.
func (l *line) each(handle func(message)) {
	for {
		var m message
		if l.decoder.Decode(&m) != nil {
			return
		}
		l.memory.apply(m.Changes)
		handle(m)
	}
}

// caller is the near process's end. Any number of its questions may be open at once.
type caller struct {
	*line
	// gone is closed once the far process has ended.
	gone chan struct{}

	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan []byte
}

func newCaller(stream io.ReadWriter, memory *mirror) *caller {
	c := &caller{line: newLine(stream, memory), gone: make(chan struct{}), waiting: map[uint64]chan []byte{}}
	go func() {
		defer close(c.gone)
		c.each(c.deliver)
	}()
	return c
}

func (c *caller) deliver(answer message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if asker := c.waiting[answer.ID]; asker != nil {
		asker <- answer.Body
		delete(c.waiting, answer.ID)
	}
}

// ask returns where the answer will come. If the far process has gone it never does, just as a call never returns
// in a process that has crashed.
func (c *caller) ask(topic string, body []byte) <-chan []byte {
	answer := make(chan []byte, 1)
	c.mu.Lock()
	c.last++
	id := c.last
	c.waiting[id] = answer
	c.mu.Unlock()
	c.send(message{ID: id, Topic: topic, Body: body})
	return answer
}
