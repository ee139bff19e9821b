package group

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/daplharness/dtestx/harness"
)

// outboxDepth covers a release, a failure and a note: no more can be due to one rank at a time.
const outboxDepth = 4

// Hub is the centre of a group.
type Hub struct {
	// OnNote, if set before Serve, receives each rank's notes, on that rank's Serve goroutine.
	OnNote func(rank int, data []byte)

	mu      sync.Mutex
	seats   []seat
	failure *harness.RankError
	failed  chan struct{}
}

// seat is the hub's view of one rank.
type seat struct {
	outbox chan message
	*outlet
	// served is closed once the rank has left or is lost.
	served  chan struct{}
	arrived *message
	left    bool
	retired bool
}

// outlet is a rank's stream. The hub's lock does not cover it.
type outlet struct {
	// taken is closed once stream is set.
	taken   chan struct{}
	stream  io.Writer
	writing sync.Mutex
}

// NewHub makes the hub of a group of size ranks.
func NewHub(size int) *Hub {
	h := &Hub{seats: make([]seat, size), failed: make(chan struct{})}
	for rank := range h.seats {
		h.seats[rank] = seat{
			outbox: make(chan message, outboxDepth), outlet: &outlet{taken: make(chan struct{})}, served: make(chan struct{}),
		}
	}
	return h
}

// Local returns a member that lives in this process, and the function that closes its stream.
func (h *Hub) Local(rank int) (*Member, func()) {
	near, far := net.Pipe()
	go func() {
		h.Serve(rank, far)
		_ = far.Close()
	}()
	return Join(near, rank, len(h.seats)), func() { _ = near.Close() }
}

// Serve talks to one rank until it leaves or its stream ends. What was due to the rank by then
// has been written when Serve returns. The caller closes the stream.
func (h *Hub) Serve(rank int, stream io.ReadWriter) {
	h.seats[rank].stream = stream
	close(h.seats[rank].taken)
	var writer sync.WaitGroup
	writer.Go(h.seats[rank].deliver)
	defer writer.Wait()
	defer close(h.seats[rank].served)
	if len(h.seats) == 2 {
		defer func() { go h.pass(1-rank, nil) }()
	}

	reader := bufio.NewReader(stream)
	for {
		received, err := readMessage(reader)
		switch {
		case err != nil:
			h.failUnlessRetired(lost(rank, err))
			return
		case received.Op == opLine && len(h.seats) == 2:
			h.pass(1-rank, received.Data)
		case received.Op == opNote:
			if h.OnNote != nil {
				h.OnNote(rank, received.Data)
			}
		case received.Op == opFail && received.Failure != nil:
			h.Fail(&harness.RankError{Rank: rank, Reason: clip(received.Failure.Reason)})
		case received.Op == opArrive && len(received.Data) <= MaxContribution:
			received.Name = clip(received.Name)
			h.update(rank, func(s *seat) { s.arrived = &received })
		case received.Op == opLeave:
			h.update(rank, func(s *seat) { s.left = true })
			return
		default:
			h.Fail(lost(rank, fmt.Errorf("unexpected control message %.32q", received.Op)))
			return
		}
	}
}

// deliver has a goroutine of its own for each rank, so that a stopped rank holds up nobody.
func (s *seat) deliver() {
	for {
		select {
		case next := <-s.outbox:
			s.write(next)
		case <-s.served:
			if len(s.outbox) == 0 {
				return
			}
		}
	}
}

func (o *outlet) write(next message) {
	o.writing.Lock()
	defer o.writing.Unlock()
	_ = next.write(o.stream) // The reader notices a broken stream.
}

func (h *Hub) update(rank int, change func(*seat)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.seats[rank])
	h.advance()
}

// advance releases the ranks once all have arrived, and fails the group if they never can.
func (h *Hub) advance() {
	if h.failure != nil {
		return
	}
	first, gone, complete := -1, -1, true
	for rank, s := range h.seats {
		switch {
		case s.retired:
		case s.left:
			gone = rank
		case s.arrived == nil:
			complete = false
		case first < 0:
			first = rank
		case s.arrived.Name != h.seats[first].arrived.Name:
			h.outOfStep(rank, fmt.Sprintf("at %q", s.arrived.Name), first)
			return
		}
	}
	switch {
	case first < 0:
	case gone >= 0:
		h.outOfStep(gone, "finished", first)
	case complete:
		h.release()
	}
}

func (h *Hub) outOfStep(rank int, where string, other int) {
	reason := fmt.Sprintf("out of step: %s while rank %d waits at %q", where, other, h.seats[other].arrived.Name)
	h.fail(&harness.RankError{Rank: rank, Reason: reason})
}

func (h *Hub) release() {
	all := make([][]byte, len(h.seats))
	for rank, s := range h.seats {
		if !s.retired {
			all[rank] = s.arrived.Data
		}
	}
	for rank := range h.seats {
		if s := &h.seats[rank]; !s.retired {
			s.arrived = nil
			s.post(message{Op: opRelease, All: all})
		}
	}
}

// post never blocks. The outbox fills only if a rank calls again without reading its answers.
func (s *seat) post(next message) {
	select {
	case s.outbox <- next:
	default:
	}
}

// Fail fails the group, unless it has failed already.
func (h *Hub) Fail(failure *harness.RankError) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fail(failure)
}

func (h *Hub) failUnlessRetired(failure *harness.RankError) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.seats[failure.Rank].retired {
		h.fail(failure)
	}
}

func (h *Hub) fail(failure *harness.RankError) {
	if h.failure != nil {
		return
	}
	h.failure = failure
	close(h.failed)
	for rank := range h.seats {
		h.seats[rank].post(message{Op: opFailed, Failure: failure})
	}
}

// Failed is closed when the group has failed.
func (h *Hub) Failed() <-chan struct{} { return h.failed }

// Failure returns the first failure, or nil.
func (h *Hub) Failure() *harness.RankError {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failure
}

// SetRetired takes a rank out of the collective calls, or puts it back. The loss of a retired
// rank is no failure.
func (h *Hub) SetRetired(rank int, retired bool) {
	h.update(rank, func(s *seat) { s.retired = retired })
}

// Tell sends a note to one rank.
func (h *Hub) Tell(rank int, data []byte) {
	h.seats[rank].post(message{Op: opNote, Data: data})
}

// WaitingAt returns the name of the collective call in which a rank waits for others, if it does.
func (h *Hub) WaitingAt(rank int) (string, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if arrived := h.seats[rank].arrived; arrived != nil {
		return arrived.Name, true
	}
	return "", false
}
