package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/limit"
	"github.com/daplharness/dtestx/internal/proc/launch"
)

// agentCommand is the first argument of an agent that a launcher started.
const agentCommand = "__agent"

// MainIfAgent turns the process into an agent on its standard streams, and never returns, if it
// was started as one.
func MainIfAgent() {
	if len(os.Args) < 2 || os.Args[1] != agentCommand {
		return
	}
	ctx := exit.OnSignal()
	// Nothing that prints to stdout by mistake may reach the control stream.
	out, err := unix.FcntlInt(uintptr(syscall.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	if err = errors.Join(err, unix.Dup2(syscall.Stderr, syscall.Stdout)); err != nil {
		fmt.Fprintln(os.Stderr, "dtestx agent:", err)
		os.Exit(exit.CannotRun)
	}
	_ = newAgent(trusting{}).serve(ctx, newArmour(os.Stdin, os.NewFile(uintptr(out), "control")))
	os.Exit(exit.Status(context.Cause(ctx)))
}

// trusting is the policy towards a peer that has logged in as this user.
type trusting struct{}

func (trusting) admit(order launch.Order) (launch.Order, error) { return order, nil }

func (trusting) answer(ctx context.Context, asked request) (reply, error) {
	switch asked.Op {
	case opHello:
		for _, assignment := range asked.Env {
			name, value, _ := strings.Cut(assignment, "=")
			if err := os.Setenv(name, value); err != nil {
				return reply{}, err
			}
		}
		return reply{}, nil
	case opResolve:
		limit.Raise()
		target, err := launch.Resolve(asked.Provider, asked.Libraries)
		if err != nil {
			return reply{}, err
		}
		return reply{Target: *target}, nil
	case opAsk:
		if answer := questions[asked.Question]; answer != nil {
			encoded, err := answer(ctx, asked.Params)
			return reply{Answer: encoded}, err
		}
	}
	return reply{}, fmt.Errorf("unknown call %.32q", asked.Op)
}
