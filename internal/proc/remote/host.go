package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/hashicorp/yamux"

	"github.com/daplharness/dtestx/internal/base/frame"
	"github.com/daplharness/dtestx/internal/proc/launch"
)

// Host is a connection to an agent. It is a launch.Host.
type Host struct {
	// Name is the host as the user named it.
	Name string

	session  *yamux.Session
	identity Identity
	// hangUp ends what carries the connection, and returns what that had to say.
	hangUp func() string
}

// greet makes a Host of a connection, or closes it.
func greet(ctx context.Context, name string, conn io.ReadWriteCloser, env []string,
	hangUp func() string) (*Host, error) {
	session, err := yamux.Client(conn, sessionConfig())
	if err != nil {
		return nil, err
	}
	h := &Host{Name: name, session: session, hangUp: hangUp}
	answer, err := h.call(ctx, request{Op: opHello, Identity: Self(), Env: env})
	if err == nil {
		h.identity = answer.Identity
		if err = Self().mismatch(h.identity); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// Close ends the connection, and with it the agent and its workers.
func (h *Host) Close() {
	_ = h.session.Close()
	h.hangUp()
}

// open sends a request and reads its reply, and leaves the stream open.
func (h *Host) open(ctx context.Context, asked request) (net.Conn, reply, error) {
	stream, err := h.session.Open()
	if err != nil {
		return nil, reply{}, h.lost(ctx, err)
	}
	defer context.AfterFunc(ctx, func() { _ = h.session.Close() })()
	var answer reply
	if err = frame.Write(stream, asked); err == nil {
		answer, err = frame.Read[reply](stream)
	}
	if err != nil {
		return nil, answer, h.lost(ctx, err)
	}
	if answer.Error != "" {
		_ = stream.Close()
		return nil, answer, fmt.Errorf("%s: %s", h.Name, answer.Error)
	}
	return stream, answer, nil
}

func (h *Host) call(ctx context.Context, asked request) (reply, error) {
	stream, answer, err := h.open(ctx, asked)
	if err == nil {
		_ = stream.Close()
	}
	return answer, err
}

func (h *Host) lost(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s: %w", h.Name, context.Cause(ctx))
	}
	_ = h.session.Close()
	if said := h.hangUp(); said != "" {
		cause = errors.New(said)
	}
	return fmt.Errorf("lost the connection to %s: %w", h.Name, cause)
}

// Resolve finds a provider on the host. The libraries' paths are the host's.
func (h *Host) Resolve(ctx context.Context, provider string, libraries launch.Libraries) (*launch.Target, error) {
	answer, err := h.call(ctx, request{Op: opResolve, Provider: provider, Libraries: libraries})
	if err != nil {
		return nil, err
	}
	target := &answer.Target
	if target.Software && h.identity.Machine != Self().Machine {
		return nil, fmt.Errorf("%s is on the software fabric, which spans one machine, network and user, "+
			"and %s is elsewhere: name a provider from its dat.conf", target.Name, h.Name)
	}
	target.Host = h
	return target, nil
}

// Conclude shares the verdict with a host that Call reached.
func (h *Host) Conclude(verdict Verdict) error {
	_, err := h.call(context.Background(), request{Op: opVerdict, Verdict: verdict})
	return err
}
