package remote

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/daplharness/dtestx/internal/proc/launch"
)

// process is a worker on a Host. Its calls have no deadline of their own: the connection's
// keep-alive ends them all if the host falls silent, and Wait then says so.
type process struct {
	host    *Host
	id      int
	control net.Conn
	output  sync.WaitGroup
}

// Start implements launch.Host.
func (h *Host) Start(order launch.Order, live io.Writer) (launch.Process, error) {
	control, answer, err := h.open(context.Background(), request{Op: opStart, Order: order, Live: live != nil})
	if err != nil {
		return nil, err
	}
	p := &process{host: h, id: answer.Process, control: control}
	if live == nil {
		return p, nil
	}
	output, _, err := h.open(context.Background(), request{Op: opOutput, Process: p.id})
	if err != nil {
		return nil, err
	}
	p.output.Go(func() {
		_, _ = io.Copy(live, output)
		_ = output.Close()
	})
	return p, nil
}

func (p *process) call(op operation) (reply, error) {
	return p.host.call(context.Background(), request{Op: op, Process: p.id})
}

func (p *process) Control() io.ReadWriteCloser { return p.control }

func (p *process) Kill()   { _, _ = p.call(opKill) }
func (p *process) Freeze() { _, _ = p.call(opFreeze) }
func (p *process) Thaw()   { _, _ = p.call(opThaw) }

func (p *process) Stacks() string {
	answer, err := p.call(opStacks)
	if err != nil {
		return "no stacks: " + err.Error()
	}
	return answer.Stacks
}

func (p *process) Starved() time.Duration {
	answer, _ := p.call(opStarved)
	return answer.Starved
}

func (p *process) Wait() launch.Exit {
	answer, err := p.call(opWait)
	p.output.Wait()
	if err != nil {
		answer.Exit.Problem = err.Error()
	}
	answer.Exit.Host = p.host.Name
	return answer.Exit
}
