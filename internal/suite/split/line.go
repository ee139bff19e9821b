package split

import (
	"bytes"
	"encoding/gob"
	"sync"
	"time"
)

// message is a question from the near process, or the answer that has its ID.
type message struct {
	ID    uint64
	Topic string
	Body  []byte
	// Changes are those to the sender's memory since its last message.
	Changes []change
	// Used is the processor time that the sender has used.
	Used time.Duration
}

// Carrier takes messages between the two processes.
type Carrier interface {
	Send(data []byte)
	// Listen passes on what the other process sends, one message at a time, until that has gone.
	Listen(handle func(data []byte))
}

// line is one process's end of the talk between the two.
type line struct {
	carrier Carrier
	memory  *mirror

	sending sync.Mutex
	encoder *gob.Encoder
	encoded bytes.Buffer
	// changed is the ID of the last message that had changes.
	changed uint64
}

func newLine(carrier Carrier, memory *mirror) *line {
	l := &line{carrier: carrier, memory: memory}
	l.encoder = gob.NewEncoder(&l.encoded)
	return l
}

func (l *line) send(m message) {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.write(m)
}

func (l *line) write(m message) {
	if m.Changes = l.memory.changes(); len(m.Changes) > 0 {
		l.changed = m.ID
	}
	l.encoded.Reset()
	check(l.encoder.Encode(m))
	l.carrier.Send(l.encoded.Bytes())
}

// each passes on the messages that arrive, until the other process has gone.
func (l *line) each(handle func(message)) {
	var arrived bytes.Reader
	decoder := gob.NewDecoder(&arrived)
	l.carrier.Listen(func(data []byte) {
		var m message
		arrived.Reset(data)
		check(decoder.Decode(&m))
		l.memory.apply(m.Changes)
		handle(m)
	})
}

// caller is the near process's end. Any number of its questions may be open at once.
type caller struct {
	*line
	// gone is closed once the far process has ended.
	gone chan struct{}

	// asked counts the questions, in the order in which they were sent.
	asked uint64

	mu sync.Mutex
	// answered is the latest question that the far process is known to have read.
	answered uint64
	used     time.Duration
	waiting  map[uint64]chan []byte
}

func newCaller(carrier Carrier, memory *mirror) *caller {
	c := &caller{line: newLine(carrier, memory), gone: make(chan struct{}), waiting: map[uint64]chan []byte{}}
	go func() {
		defer close(c.gone)
		c.each(c.deliver)
	}()
	return c
}

func (c *caller) deliver(answer message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answered, c.used = max(c.answered, answer.ID), max(c.used, answer.Used)
	if asker := c.waiting[answer.ID]; asker != nil {
		asker <- answer.Body
		delete(c.waiting, answer.ID)
	}
}

// ask returns where the answer will come. If the far process has gone it never does, just as a call never returns
// in a process that has crashed.
func (c *caller) ask(topic string, body []byte) <-chan []byte {
	answer := make(chan []byte, 1)
	c.sending.Lock()
	defer c.sending.Unlock()
	c.asked++
	c.mu.Lock()
	c.waiting[c.asked] = answer
	c.mu.Unlock()
	c.write(message{ID: c.asked, Topic: topic, Body: body})
	return answer
}

// behind reports whether the far process's memory may lack changes, sent or not.
func (c *caller) behind() bool {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.answered < c.changed || c.memory.differs()
}
