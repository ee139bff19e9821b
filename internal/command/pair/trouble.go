package pair

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/link"
)

const (
	// cannotRun begins the reason that a peer is given, if that is no verdict on the provider.
	cannotRun = "cannot run: "
	// newsDelay is how long word of a peer's failure may trail its effects on the fabric.
	newsDelay = 100 * time.Millisecond
)

// trouble is why a side did not pass.
type trouble struct {
	Step, What string
	Status     int
	// Echo is true if the side was stopped by its peer's failure or death.
	Echo bool
	// Own is what such a side had seen go wrong itself, if anything.
	Own string
}

func (t *trouble) Error() string    { return t.Step + ": " + t.What }
func (t *trouble) exitError() error { return &exit.Error{Status: t.Status, Cause: t} }

// explain makes an error into a trouble, and tells the peer unless it came from there.
func (s *session) explain(err error) *trouble {
	if failure := s.peersFailure(err); failure != nil {
		return s.echo(failure, err)
	}
	found := &trouble{Step: s.current, Status: exit.Failed}
	if _, unfit := errors.AsType[*link.UnfitError](err); unfit || !s.begun {
		found.Status = exit.CannotRun
	}
	if register, ok := errors.AsType[*link.RegisterError](err); ok {
		if limit := diagnose.Memlock(register.Needed); limit != nil {
			err, found.Status = fmt.Errorf("%w: %w", err, limit), exit.CannotRun
		}
	}
	if connect, ok := errors.AsType[*link.ConnectError](err); ok {
		err = fmt.Errorf("%w (the peer's fabric address is %v, qualifier %d)", err, connect.Address, connect.Qualifier)
		err = diagnose.Connect(s.rank.Provider, s.test.UD(), err)
	}
	found.What = err.Error()
	switch {
	case s.group != nil && found.Status == exit.CannotRun:
		s.group.Fail(errors.New(cannotRun + found.Error()))
	case s.group != nil:
		s.group.Fail(found)
	case s.begun && s.current != ledgerStep:
		found.What += s.hintsAboutC()
	}
	return found
}

// peersFailure returns what the group knows against the peer, unless err needs no other cause.
func (s *session) peersFailure(err error) *harness.RankError {
	if _, unfit := errors.AsType[*link.UnfitError](err); unfit || s.group == nil || s.current == ledgerStep {
		return nil
	}
	select {
	case <-s.group.Context().Done():
	case <-time.After(newsDelay):
	}
	failure, failed := errors.AsType[*harness.RankError](context.Cause(s.group.Context()))
	if !failed || failure.Rank == int(s.role) {
		return nil
	}
	return failure
}

func (s *session) echo(failure *harness.RankError, err error) *trouble {
	peer := s.role.Other()
	found := &trouble{Step: s.current, Status: exit.Failed, Echo: true}
	reason, unfit := strings.CutPrefix(failure.Reason, cannotRun)
	switch {
	case failure.Lost:
		found.What = fmt.Sprintf("the %v is gone: it died, was killed or closed the connection (%s)", peer, reason)
		unfit = !s.begun
	case unfit:
		found.What = fmt.Sprintf("the %v cannot run: %s", peer, reason)
	default:
		found.What = fmt.Sprintf("the %v failed: %s", peer, reason)
	}
	if unfit {
		found.Status = exit.CannotRun
	}
	if !errors.Is(err, failure) && !strings.HasSuffix(reason, err.Error()) {
		found.What += fmt.Sprintf("\n  and on this side: %v", err)
		if !failure.Lost && !unfit {
			found.Own = err.Error()
		}
	}
	return found
}

func (s *session) hintsAboutC() string {
	hints := "\n  the peer is the C tool, which must be given the same -u, -U and -m; this side has " + s.test.String()
	if s.contact.PeerHungUp() {
		hints = "\n  the peer is gone: it has closed its TCP connection, so it has exited or was killed" + hints
	}
	return hints
}
