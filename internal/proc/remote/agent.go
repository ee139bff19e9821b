package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/daplharness/dtestx/internal/base/frame"
	"github.com/daplharness/dtestx/internal/proc/launch"
)

// Limits on what one peer may ask of an agent.
const (
	maxWorkers = 1024
	maxCalls   = 4 * maxWorkers
)

// policy is what an agent lets its peer do.
type policy interface {
	// answer handles the calls that concern no worker.
	answer(ctx context.Context, asked request) (reply, error)
	// admit returns the order to carry out in place of the peer's.
	admit(order launch.Order) (launch.Order, error)
}

type agent struct {
	policy policy
	// greeted is set once the peer has said hello with our version. Until then it can do nothing else.
	greeted atomic.Bool

	mu      sync.Mutex
	workers map[int]*hosted
	lastID  int
	closing bool
}

// hosted is a worker that the agent started.
type hosted struct {
	launch.Process
	// output is nil unless the peer asked for it live.
	output *io.PipeReader
	wait   func() launch.Exit
}

func newAgent(p policy) *agent {
	return &agent{policy: p, workers: map[int]*hosted{}}
}

// serve answers calls until the connection or ctx ends. No worker is left when it returns.
func (a *agent) serve(ctx context.Context, conn io.ReadWriteCloser) error {
	session, err := yamux.Server(conn, sessionConfig())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var calls sync.WaitGroup
	defer calls.Wait()
	defer a.killAll()
	defer cancel()
	context.AfterFunc(ctx, func() { _ = session.Close() })
	for {
		stream, err := session.Accept()
		if err != nil {
			return err
		}
		if session.NumStreams() > maxCalls {
			return fmt.Errorf("more than %d calls at once", maxCalls)
		}
		calls.Go(func() { a.call(ctx, stream) })
	}
}

func (a *agent) call(ctx context.Context, stream net.Conn) {
	defer func() { _ = stream.Close() }()
	_ = stream.SetReadDeadline(time.Now().Add(silenceLimit))
	asked, err := frame.Read[request](stream)
	if err != nil {
		return
	}
	_ = stream.SetReadDeadline(time.Time{})
	answer, worker, err := a.dispatch(ctx, asked)
	if err != nil {
		answer.Error = err.Error()
	}
	if frame.Write(stream, answer) != nil || err != nil {
		return
	}
	switch {
	case asked.Op == opStart:
		go func() {
			_, _ = io.Copy(worker.Control(), stream)
			_ = worker.Control().Close()
		}()
		_, _ = io.Copy(stream, worker.Control())
	case asked.Op == opOutput && worker.output != nil:
		_, _ = io.Copy(stream, worker.output)
	}
}

func (a *agent) dispatch(ctx context.Context, asked request) (reply, *hosted, error) {
	if asked.Op == opHello {
		answer, err := a.policy.answer(ctx, asked)
		answer.Identity = Self()
		if err == nil && answer.Identity.mismatch(asked.Identity) == nil {
			a.greeted.Store(true)
		}
		return answer, nil, err
	}
	if !a.greeted.Load() {
		return reply{}, nil, errors.New("a call before the hello")
	}
	switch asked.Op {
	case opStart:
		return a.start(asked)
	case opOutput, opKill, opFreeze, opThaw, opStacks, opStarved, opWait:
		return a.steer(asked)
	}
	answer, err := a.policy.answer(ctx, asked)
	return answer, nil, err
}

func (a *agent) start(asked request) (reply, *hosted, error) {
	order, err := a.policy.admit(asked.Order)
	if err != nil {
		return reply{}, nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closing || len(a.workers) >= maxWorkers {
		return reply{}, nil, fmt.Errorf("no room for another worker; the limit is %d", maxWorkers)
	}
	worker := &hosted{}
	var live io.Writer
	endOutput := func() error { return nil }
	if asked.Live {
		reader, writer := io.Pipe()
		worker.output, live, endOutput = reader, writer, writer.Close
	}
	if worker.Process, err = (launch.Local{}).Start(order, live); err != nil {
		return reply{}, nil, err
	}
	worker.wait = sync.OnceValue(func() launch.Exit {
		defer func() { _ = endOutput() }()
		return worker.Wait()
	})
	a.lastID++
	a.workers[a.lastID] = worker
	return reply{Process: a.lastID}, worker, nil
}

func (a *agent) steer(asked request) (reply, *hosted, error) {
	a.mu.Lock()
	worker := a.workers[asked.Process]
	a.mu.Unlock()
	var answer reply
	switch {
	case worker == nil:
		return answer, nil, fmt.Errorf("there is no worker %d", asked.Process)
	case asked.Op == opKill:
		worker.Kill()
	case asked.Op == opFreeze:
		worker.Freeze()
	case asked.Op == opThaw:
		worker.Thaw()
	case asked.Op == opStacks:
		answer.Stacks = worker.Stacks()
	case asked.Op == opStarved:
		answer.Starved = worker.Starved()
	case asked.Op == opWait:
		answer.Exit = worker.wait()
		a.mu.Lock()
		delete(a.workers, asked.Process)
		a.mu.Unlock()
	}
	return answer, worker, nil
}

func (a *agent) killAll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closing = true
	for _, worker := range a.workers {
		worker.Kill()
		_ = worker.Control().Close()
		if worker.output != nil {
			_ = worker.output.Close()
		}
		worker.wait()
	}
}
