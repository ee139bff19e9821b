package group

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/daplharness/dtestx/harness"
)

// Member is one rank's end of a group.
type Member struct {
	rank, size int
	stream     io.ReadWriter
	writing    sync.Mutex

	ctx      context.Context
	cancel   context.CancelCauseFunc
	released chan [][]byte
	notes    chan []byte
	closed   chan struct{}
	line     line
}

var _ harness.Group = (*Member)(nil)

// Join makes stream, whose other end a Hub serves, the member of that rank. The caller closes
// the stream. If it ends, the loss is put down to rank 0, which is where a hub runs.
func Join(stream io.ReadWriter, rank, size int) *Member {
	m := &Member{
		rank: rank, size: size, stream: stream,
		released: make(chan [][]byte, 1), notes: make(chan []byte, 1), closed: make(chan struct{}),
		line: line{listener: make(chan func([]byte), 1), ended: make(chan struct{})},
	}
	m.ctx, m.cancel = context.WithCancelCause(context.Background())
	go m.receive()
	return m
}

func (m *Member) receive() {
	defer close(m.closed)
	defer m.line.receive(nil)
	reader := bufio.NewReader(m.stream)
	for {
		received, err := readMessage(reader)
		if err == nil {
			err = m.handle(received)
		}
		if err != nil {
			m.cancel(lost(0, err))
			return
		}
	}
}

func (m *Member) handle(received message) error {
	switch {
	case received.Op == opRelease && len(received.All) == m.size:
		return offer(m.released, received.All)
	case received.Op == opNote:
		return offer(m.notes, received.Data)
	case received.Op == opLine:
		m.line.receive(received.Data)
		return nil
	case received.Op == opFailed && received.Failure != nil:
		received.Failure.Reason = clip(received.Failure.Reason)
		m.cancel(received.Failure)
		return nil
	}
	return fmt.Errorf("unexpected control message %.32q", received.Op)
}

func offer[V any](to chan<- V, value V) error {
	select {
	case to <- value:
		return nil
	default:
		return errors.New("a control message that nothing asked for")
	}
}

func lost(rank int, err error) *harness.RankError {
	reason := "went away without a word"
	if !errors.Is(err, io.EOF) {
		reason = "lost: " + err.Error()
	}
	return &harness.RankError{Rank: rank, Reason: clip(reason), Lost: true}
}

func (m *Member) send(sent message) error {
	m.writing.Lock()
	defer m.writing.Unlock()
	return sent.write(m.stream)
}

// Rank implements harness.Group.
func (m *Member) Rank() int { return m.rank }

// Size implements harness.Group.
func (m *Member) Size() int { return m.size }

// Context implements harness.Group.
func (m *Member) Context() context.Context { return m.ctx }

// Barrier implements harness.Group.
func (m *Member) Barrier(ctx context.Context, name string) error {
	_, err := m.Exchange(ctx, name, nil)
	return err
}

// Exchange implements harness.Group. A rank that has been retired contributes nil. If ctx ends
// first the group fails, because this rank could never be in step again.
func (m *Member) Exchange(ctx context.Context, name string, data []byte) ([][]byte, error) {
	if len(data) > MaxContribution {
		return nil, fmt.Errorf("exchange %q: %d bytes; the limit is %d", name, len(data), MaxContribution)
	}
	if m.ctx.Err() != nil {
		return nil, context.Cause(m.ctx)
	}
	// If the stream is broken, the receiver finds out too, and may first read the reason.
	_ = m.send(message{Op: opArrive, Name: name, Data: data})
	select {
	case all := <-m.released:
		return all, nil
	case <-m.ctx.Done():
	case <-ctx.Done():
	}
	select {
	case all := <-m.released: // The release came before whatever ended the wait.
		return all, nil
	default:
	}
	if m.ctx.Err() != nil {
		return nil, context.Cause(m.ctx)
	}
	err := fmt.Errorf("waiting for the other ranks at %q: %w", name, context.Cause(ctx))
	m.Fail(err)
	return nil, err
}

// Fail implements harness.Group.
func (m *Member) Fail(cause error) {
	if m.ctx.Err() != nil {
		return
	}
	failure := &harness.RankError{Rank: m.rank, Reason: clip(cause.Error())}
	_ = m.send(message{Op: opFail, Failure: failure})
	m.cancel(failure)
}

// Leave says that this rank has finished, so that the end of its stream is no loss.
func (m *Member) Leave() error { return m.send(message{Op: opLeave}) }

// Note passes data to the hub's OnNote, in order with this rank's other calls.
func (m *Member) Note(data []byte) error { return m.send(message{Op: opNote, Data: data}) }

// Notes delivers what the hub sends with Tell. It holds one note.
func (m *Member) Notes() <-chan []byte { return m.notes }

// Closed is closed when the stream has ended.
func (m *Member) Closed() <-chan struct{} { return m.closed }
