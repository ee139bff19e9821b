package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/limit"
	"github.com/daplharness/dtestx/internal/host/setting"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/link"
)

const (
	// cannotRun begins the reason that a peer is given, if that is no verdict on the provider.
	cannotRun = "cannot run: "
	// newsDelay is how long word of a peer's failure may trail its effects on the fabric.
	newsDelay = 100 * time.Millisecond
)

// Explain finds the cause of the error that ended a test, tells the judge and the other sides, and
// returns what the job must return. hint is added for the reader, and is no part of the signature.
func (s *Session) Explain(err error, hint string) error {
	if err == nil {
		return nil
	}
	_, unfit := errors.AsType[*link.UnfitError](err)
	if register, ok := errors.AsType[*link.RegisterError](err); ok {
		if memlock := diagnose.Memlock(register.Needed); memlock != nil {
			err, unfit = fmt.Errorf("%w: %w", err, memlock), true
		}
	}
	if _, unwatched := ledger.Snapshot(); unwatched != nil {
		if shortage := limit.Exhausted(s.Provider.Kind != harness.CMA); shortage != nil {
			err, unfit = fmt.Errorf("%w\n%w", err, shortage), true
		}
	}
	tight := diagnose.Tight(setting.Of(os.Environ()), s.Provider.Kind)
	if unfit = unfit || starved(err, tight); !unfit {
		if failure := s.peersFailure(); failure != nil {
			return s.echo(failure, err)
		}
	}
	signed := err.Error()
	if connect, ok := errors.AsType[*link.ConnectError](err); ok {
		err = fmt.Errorf("%w (the peer's fabric address is %v, qualifier %d)", err, connect.Address, connect.Qualifier)
		err = diagnose.Connect(s.Provider, s.UD, err)
	}
	told := fmt.Errorf("%s: %w", s.step, err)
	if unfit = unfit || !s.Begun; unfit {
		told = fmt.Errorf("%s%w", cannotRun, told)
	}
	if s.Group != nil {
		defer s.Group.Fail(told)
	}
	for _, finding := range tight {
		hint += "\n" + finding.Error()
	}
	return s.stop(unfit, err.Error()+hint, signed)
}

// starved reports whether err is what comes of reaching a size that the user has lowered.
func starved(err error, tight []*diagnose.Finding) bool {
	refused := errors.Is(err, dapl.ErrInvalidParameter) || errors.Is(err, dapl.ErrInsufficientResources)
	_, connecting := errors.AsType[*link.ConnectError](err)
	return slices.ContainsFunc(tight, func(f *diagnose.Finding) bool {
		return refused && (f.Where == setting.Depth || f.Where == setting.ArrayBits) ||
			connecting && errors.Is(err, link.ErrTimeout) && f.Where == setting.QPSize
	})
}

func (s *Session) stop(unfit bool, what, signed string) error {
	if unfit {
		return exit.CannotRunf("%s: %s", s.step, what)
	}
	failure := result.Failure{Step: s.step, What: what, Signature: result.Sign(s.step, signed), Fatal: true}
	s.rank.Report(failure)
	return exit.Quiet(exit.Failed)
}

// peersFailure returns what the group knows against another side.
func (s *Session) peersFailure() *harness.RankError {
	if s.Group == nil {
		return nil
	}
	select {
	case <-s.Context().Done():
	case <-time.After(newsDelay):
	}
	failure, failed := errors.AsType[*harness.RankError](context.Cause(s.Context()))
	if !failed || failure.Rank == int(s.Role) {
		return nil
	}
	return failure
}

// echo ends a side that another's failure or death has stopped.
func (s *Session) echo(failure *harness.RankError, err error) error {
	reason, unfit := strings.CutPrefix(failure.Reason, cannotRun)
	sawMore := !errors.Is(err, failure) && !strings.HasSuffix(reason, err.Error())
	if s.Meeting == nil { // The judge hears from that side itself.
		if sawMore && s.Begun && !failure.Lost && !unfit {
			return s.stop(false, err.Error(), err.Error())
		}
		return exit.Quiet(exit.Failed)
	}
	what := fmt.Sprintf("the %v failed: %s", s.Role.Other(), reason)
	switch {
	case failure.Lost:
		what = fmt.Sprintf("the %v is gone: it died, was killed or closed the connection (%s)", s.Role.Other(), reason)
		unfit = !s.Begun
	case unfit:
		what = fmt.Sprintf("the %v cannot run: %s", s.Role.Other(), reason)
	}
	if sawMore {
		return s.stop(unfit, fmt.Sprintf("%s\n  and on this side: %v", what, err), what)
	}
	return s.stop(unfit, what, what)
}
