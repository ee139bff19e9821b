package pair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/daplharness/dtestx/atomics"
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/qualifier"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/session/contact"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
	"github.com/daplharness/dtestx/ud"
)

// ledgerStep is the step of the ledger's findings.
const ledgerStep = "ledger"

// session is one cycle of one side, from opening the adapter to closing it.
type session struct {
	Params
	rank  *worker.Rank
	role  ucm.Role
	cycle int
	// test is Params.Test, until a server takes its client's.
	test Test

	ia       *dapl.IA
	link     *link.Link
	reserved *qualifier.Reservation
	// group is nil until the peer has been met, and stays so if that is the C tool.
	group   harness.Group
	contact *contact.Contact

	watchdog *contact.Watchdog
	current  string
	// begun is true once the test proper has started: a failure before that is no verdict.
	begun  bool
	record Record
}

func newSession(rank *worker.Rank, params Params, cycle int) *session {
	s := &session{Params: params, rank: rank, cycle: cycle, test: params.Test}
	if s.Meeting != nil {
		s.role = s.Meeting.Role
	} else {
		s.role, s.group = ucm.Role(rank.Rank()), rank.Group
	}
	s.record.Role = s.role.String()
	return s
}

// run returns nil if the test passed.
func (s *session) run(ctx context.Context) *trouble {
	s.watchdog = contact.Watch(s.Timeout, s.rank.Hang)
	defer s.watchdog.Stop()
	defer func() { s.contact.HangUp() }()
	err := s.prepare(ctx)
	if err == nil {
		err = s.runTest(ctx)
	}
	if err == nil {
		err = s.finish(ctx)
	}
	if err == nil {
		return nil
	}
	found := s.explain(err)
	if err := s.close(); err != nil {
		s.detailf("while closing: %v", err)
	}
	return found
}

func (s *session) prepare(ctx context.Context) (err error) {
	s.step("open the adapter")
	provider := s.rank.Provider
	if s.test.UD() && provider.Kind == harness.CMA {
		return errors.New("cma has no UD; use a ucm or scm provider for -u and -U")
	}
	if s.ia, err = dapl.Open(provider.Name); err != nil {
		return diagnose.Open(provider, err)
	}
	s.emit(event{Provider: new(s.rank.Describe())})
	observer := link.Observer{Step: s.step, Result: func(line string) { s.printf("%s", line) }}
	if s.Verbose {
		observer.Detail = func(line string) { s.detailf("%s", line) }
	}
	if s.link, err = link.New(s.ia, s.role, s.Timeout, observer); err != nil {
		return err
	}
	s.watchdog.Follow(s.link)
	if err := s.checkFit(); err != nil {
		return err
	}
	s.printf("%s", addressLine(s.link.Attributes))
	for _, line := range attributeLines(s.link.Attributes) {
		s.detailf("%s", line)
	}
	s.announce()
	if s.Meeting != nil {
		if err := s.meet(ctx); err != nil || s.group == nil {
			return err
		}
	}
	return s.join(s.context(ctx))
}

// checkFit refuses a test that this provider, on this port, cannot run.
func (s *session) checkFit() error {
	if err := diagnose.Ready(s.rank.Provider, s.test.UD()); err != nil {
		return err
	}
	return s.test.check(s.link.Attributes)
}

// join agrees on the test with a peer of ours, and swaps addresses with it.
func (s *session) join(ctx context.Context) (err error) {
	if err := s.agree(ctx); err != nil {
		return err
	}
	s.step("listen")
	if s.link.Qualifier() == 0 && (s.role == ucm.Server || s.test.UD()) {
		if s.reserved, err = qualifier.Reserve(); err != nil {
			return err
		}
		if err := s.link.Listen(s.reserved.Qualifier); err != nil {
			return err
		}
	}
	return s.link.Join(ctx, s.group)
}

// context ends also when the peer fails, if it is one that can say so.
func (s *session) context(ctx context.Context) context.Context {
	if s.group != nil {
		return s.group.Context()
	}
	return ctx
}

func (s *session) limited(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.Timeout, fmt.Errorf("%w after %v", link.ErrTimeout, s.Timeout))
}

func (s *session) runTest(ctx context.Context) (err error) {
	s.begun, s.record.WithC = true, s.link.WithC()
	if s.test.UD() {
		s.record.Frees = new(ud.Frees)
		*s.record.Frees, err = ud.Run(s.context(ctx), s.link, s.test.datagrams())
	} else {
		s.record.Tests, err = atomics.Run(s.context(ctx), s.link, s.test.connected())
	}
	if err == nil && s.Counters {
		err = s.printCounters()
	}
	return err
}

// finish frees everything before the last barrier, so that the peer hears of a failure to.
func (s *session) finish(ctx context.Context) error {
	s.step("close the adapter")
	if err := s.close(); err != nil {
		return err
	}
	if record, err := ledger.Current(); err == nil {
		if findings := balance.Of([]ledger.Record{record}).Findings; len(findings) > 0 {
			s.step(ledgerStep)
			return errors.New(findings[0].Signature)
		}
	}
	return s.link.Sync(s.context(ctx), "closed", 0)
}

func (s *session) close() (err error) {
	if s.link != nil {
		err = s.link.Close()
	}
	if s.ia != nil {
		err = cmp.Or(err, s.ia.Close())
	}
	if s.reserved != nil {
		s.reserved.Release()
	}
	return err
}

func (s *session) emit(e event) {
	e.PID, e.Role = os.Getpid(), s.role
	worker.Emit(s.rank, e)
}

func (s *session) step(name string) {
	s.current = name
	s.watchdog.Feed()
	s.emit(event{Step: name})
}

// printf gives the user a result line. Later cycles would only repeat them.
func (s *session) printf(format string, args ...any) {
	if s.cycle == 0 {
		s.emit(event{Line: fmt.Sprintf(format, args...)})
	}
}

func (s *session) warnf(format string, args ...any) {
	if s.cycle == 0 {
		s.emit(event{Warning: fmt.Sprintf(format, args...)})
	}
}

func (s *session) detailf(format string, args ...any) {
	if s.Verbose {
		s.emit(event{Detail: fmt.Sprintf(format, args...)})
	}
}
