package remote

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
)

// guarded is the policy towards a peer that merely reached our port. It selects no library, file
// or variable: only one of our providers, and what the server's Admit lets it.
type guarded struct {
	server Server

	mu sync.Mutex
	// mismatch is set by a peer of another version, and verdict by one that has finished.
	mismatch error
	verdict  *Verdict
}

func (g *guarded) answer(_ context.Context, asked request) (reply, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch asked.Op {
	case opHello:
		g.mismatch = Self().mismatch(asked.Identity)
		return reply{}, nil
	case opResolve:
		if asked.Libraries != (launch.Libraries{}) {
			return reply{}, errors.New("the server chooses its own libraries")
		}
		target, err := g.target(asked.Provider)
		if err != nil {
			return reply{}, err
		}
		return reply{Target: *target}, nil
	case opVerdict:
		g.verdict = &asked.Verdict
		return reply{}, nil
	}
	return reply{}, fmt.Errorf("the server refuses the call %.32q", asked.Op)
}

// target is our only provider, whatever the peer calls its own, or else the one of that name.
func (g *guarded) target(name string) (*launch.Target, error) {
	var names []string
	for _, target := range g.server.Targets {
		if target.Name == name || len(g.server.Targets) == 1 {
			return target, nil
		}
		names = append(names, target.Name)
	}
	return nil, fmt.Errorf("the server tests %s, not %.64q", strings.Join(names, ", "), name)
}

func (g *guarded) admit(asked launch.Order) (launch.Order, error) {
	target, err := g.target(asked.Request.Provider.Name)
	if err != nil {
		return launch.Order{}, err
	}
	order, err := g.server.Admit(asked.Request)
	if err != nil {
		return launch.Order{}, err
	}
	order.Entry, order.Request.Provider, order.Request.DATLibrary = target.Entry, target.Provider, target.Libraries.DAT
	if target.Software {
		order.Fabric = asked.Fabric
		err = checkFabric(order.Fabric)
	}
	return order, err
}

// checkFabric lets the variables name nothing but a fabric of this user on this machine.
func checkFabric(assignments []string) error {
	root, err := scratch.Root()
	if err != nil {
		return err
	}
	named := false
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		_, notNumber := strconv.ParseUint("0"+value, 10, 16)
		switch {
		case name == softib.Variable && filepath.Dir(value) == root && filepath.Clean(value) == value:
			named = true
		case !strings.HasPrefix(name, softib.Variable+"_") || notNumber != nil:
			return fmt.Errorf("the server refuses the variable %.100q: a fabric must be in %s", assignment, root)
		}
	}
	if !named {
		return errors.New("the server's provider is on the software fabric, and the client's is not")
	}
	return nil
}
