package split

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite/threads"
)

// mapping asks the far process for its copy of a piece of memory, and is the answer too.
type mapping struct {
	Near, Far uint64
	Size      int
}

// Serve is the far process's part: it answers the near one until that has gone. Adapters are opened on the named
// provider. Questions that come through Relay.Ask go to other. Neither those nor calls wait for each other.
func Serve(carrier Carrier, provider string, other func(topic string, body []byte) []byte) {
	objects := &end{objects: map[dapl.Handle]dapl.Object{}, open: func(options dapl.OpenOptions) (*dapl.IA, error) {
		return dapl.OpenWith(provider, options)
	}}
	l, mapped, helpers := newLine(carrier, newMirror()), map[uint64]*dapl.Memory{}, make(crew)
	defer close(helpers)
	l.each(func(m message) {
		answer := func(body []byte) { l.send(message{ID: m.ID, Body: body, Used: threads.UsedByAll()}) }
		switch m.Topic {
		case topicCall:
			helpers.do(func() { answer(Encode(objects.do(Decode[call](m.Body)))) })
		case topicMap:
			asked := Decode[mapping](m.Body)
			if memory, err := dapl.Alloc(asked.Size); err == nil {
				mapped[asked.Near], asked.Far = memory, memory.Address()
				l.memory.add(asked.Near, memory.Bytes())
			}
			answer(Encode(asked))
		case topicUnmap: // Nobody waits for this.
			near := Decode[uint64](m.Body)
			l.memory.remove(near)
			_ = mapped[near].Close()
			delete(mapped, near)
		case topicSync:
			answer(nil)
		default:
			helpers.do(func() { answer(other(m.Topic, m.Body)) })
		}
	})
}

// crew runs work that may block. It keeps its goroutines, since a new one has to grow its stack.
type crew chan func()

func (c crew) do(work func()) {
	select {
	case c <- work:
	default:
		go func() {
			for ; work != nil; work = <-c {
				work()
			}
		}()
	}
}
