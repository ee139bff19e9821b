package dapl

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// Agent is a wait proxy agent (DAT_OS_WAIT_PROXY_AGENT): a function that a CNO calls when it is
// triggered. The call lands in a pipe, so no Go code runs on the provider's threads and a waiting
// goroutine holds no thread. A CNO drops its agent after one call; ModifyAgent installs it again.
type Agent struct {
	calls  *os.File
	fd     int // the write end
	closed atomic.Bool
}

// AgentID identifies an open Agent in a CNOParam.
type AgentID int

// NoAgent is the ID of a nil Agent.
const NoAgent AgentID = -1

// NewAgent creates an agent. Close it only when no CNO holds it.
func NewAgent() (*Agent, error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC|syscall.O_NONBLOCK); err != nil {
		return nil, fmt.Errorf("dapl: creating an agent's pipe: %w", err)
	}
	return &Agent{calls: os.NewFile(uintptr(ends[0]), "dapl agent"), fd: ends[1]}, nil
}

// ID identifies the agent.
func (a *Agent) ID() AgentID {
	if a == nil {
		return NoAgent
	}
	return AgentID(a.fd)
}

func (a *Agent) isClosed() bool { return a != nil && a.closed.Load() }

// Wait returns the dispatcher that the agent's next call names. A call that has already been made is
// returned even if ctx has ended. Only one goroutine may wait at a time.
func (a *Agent) Wait(ctx context.Context) (Handle, error) {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = a.calls.SetReadDeadline(time.Unix(0, 1))
		close(interrupted)
	})
	var value [8]byte
	_, err := a.calls.Read(value[:])
	if !stop() {
		<-interrupted
		_ = a.calls.SetReadDeadline(time.Time{})
	}
	switch {
	case a.isClosed():
		return 0, closedError("agent")
	case errors.Is(err, os.ErrDeadlineExceeded):
		if evd, called := a.Poll(); called {
			return evd, nil
		}
		return 0, fmt.Errorf("agent: %w", context.Cause(ctx))
	}
	return Handle(binary.NativeEndian.Uint64(value[:])), err
}

// Poll is Wait without waiting.
func (a *Agent) Poll() (evd Handle, called bool) {
	conn, err := a.calls.SyscallConn()
	if err != nil {
		return 0, false
	}
	var value [8]byte
	_ = conn.Control(func(fd uintptr) {
		n, _ := syscall.Read(int(fd), value[:])
		called = n == len(value)
	})
	return Handle(binary.NativeEndian.Uint64(value[:])), called
}

// Close releases the agent's pipe.
func (a *Agent) Close() error {
	if a.closed.Swap(true) {
		return nil
	}
	return errors.Join(a.calls.Close(), syscall.Close(a.fd))
}
