package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/qualifier"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/session/contact"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// newsDelay is how long word of a peer's failure may trail its effects on the fabric.
const newsDelay = 100 * time.Millisecond

// Params tell a worker what to do.
type Params struct {
	// Plan is the client's. Of a server's only the test counts: if there is one, it serves no other.
	Plan measure.Plan
	// Timeout limits each wait.
	Timeout time.Duration
	// CPUs holds the core to which each role is pinned, if it is.
	CPUs map[ucm.Role]int
	// Meeting is nil if both sides are ranks of this launch.
	Meeting *Meeting
}

// event is what a worker tells the launcher. One field is set.
type event struct {
	Notice   string               `json:"notice,omitempty"`
	Provider *result.ProviderInfo `json:"provider,omitempty"`
	Opening  *opening             `json:"opening,omitempty"`
	Row      *row                 `json:"row,omitempty"`
}

// opening is what the sides agreed on.
type opening struct {
	Plan  measure.Plan
	Cards [2]card
}

type row struct {
	Size    int
	Samples [2]measure.Sample
}

var job = worker.Define("bench", func(ctx context.Context, rank *worker.Rank, params Params) (struct{}, error) {
	s := &session{Params: params, rank: rank, role: ucm.Role(rank.Rank()), group: rank.Group}
	if s.Meeting != nil {
		s.role, s.group = s.Meeting.Role, nil
	}
	s.watchdog = contact.Watch(s.Timeout, rank.Hang)
	defer s.watchdog.Stop()
	err := s.run(ctx)
	if err != nil {
		err = s.explain(err)
	}
	s.contact.HangUp()
	return struct{}{}, err
})

// session is one side, from opening the adapter to closing it. After a failure it frees nothing: the
// process is about to end, and a provider may hang over transfers that are still in flight.
type session struct {
	Params
	rank     *worker.Rank
	role     ucm.Role
	group    harness.Group
	contact  *contact.Contact
	watchdog *contact.Watchdog
	link     *link.Link
	// doing names the step for an error. Before begun, a failure is no verdict on the provider.
	doing string
	begun bool
}

func (s *session) run(ctx context.Context) error {
	if cpu, pinned := s.CPUs[s.role]; pinned {
		if err := pin(cpu); err != nil {
			return err
		}
	}
	ia, err := dapl.Open(s.rank.Provider.Name)
	if err != nil {
		return diagnose.Open(s.rank.Provider, err)
	}
	worker.Emit(s.rank, event{Provider: new(s.rank.Describe())})
	if s.link, err = link.NewPlain(ia, s.role, s.Timeout, link.Observer{}); err != nil {
		return err
	}
	s.watchdog.Follow(s.link)
	reserved, err := qualifier.Reserve()
	if err != nil {
		return err
	}
	defer reserved.Release()
	if err := cmp.Or(diagnose.Ready(s.rank.Provider, false), s.link.Listen(reserved.Qualifier)); err != nil {
		return err
	}
	if s.Meeting != nil {
		if err := s.meet(ctx); err != nil {
			return err
		}
	}
	ctx = s.group.Context()
	agreed, err := s.agree(ctx)
	if err != nil {
		return err
	}
	if err := s.sweep(ctx, ia, agreed); err != nil {
		return err
	}
	if err := cmp.Or(s.link.Close(), ia.Close()); err != nil {
		return err
	}
	return s.link.Sync(ctx, "closed", 0)
}

func (s *session) sweep(ctx context.Context, ia *dapl.IA, agreed opening) error {
	s.Plan, s.begun, s.doing = agreed.Plan, true, "set up: "
	side, err := measure.Prepare(ctx, s.link, ia, s.Plan, agreed.Cards[s.role.Other()].Limits)
	if err != nil {
		return err
	}
	s.report(event{Opening: &agreed})
	for range s.Plan.Count {
		for _, size := range s.Plan.Sizes {
			if s.doing = string(s.Plan.Test) + ": "; size > 0 {
				s.doing = fmt.Sprintf("%s at %d bytes: ", s.Plan.Test, size)
			}
			samples, err := side.Measure(ctx, size)
			if err != nil {
				return err
			}
			s.report(event{Row: &row{size, samples}})
		}
	}
	s.doing = "close: "
	return side.Finish(ctx)
}

// report passes on what both sides know, unless the other tells the same launcher.
func (s *session) report(e event) {
	if s.Meeting != nil || s.role == ucm.Client {
		worker.Emit(s.rank, e)
	}
}

// cannotRun begins the reason that a peer is given, if that is no verdict on the provider.
const cannotRun = "cannot run: "

// explain gives an error its cause and exit status, and tells the peer unless it came from there.
func (s *session) explain(err error) error {
	_, unfit := errors.AsType[*link.UnfitError](err)
	if register, ok := errors.AsType[*link.RegisterError](err); ok {
		if limit := diagnose.Memlock(register.Needed); limit != nil {
			err, unfit = fmt.Errorf("%w: %w", err, limit), true
		}
	}
	if !unfit && !errors.Is(err, measure.ErrCorrupt) {
		if echo := s.peersFailure(); echo != nil {
			return echo
		}
	}
	if _, ok := errors.AsType[*link.ConnectError](err); ok {
		err = diagnose.Connect(s.rank.Provider, s.Plan.UD, err)
	} else if s.begun && s.Plan.UD && errors.Is(err, link.ErrTimeout) {
		err = fmt.Errorf("%w; a datagram may have been lost, and UD does not resend", err)
	}
	status, prefix := exit.Failed, ""
	if unfit || !s.begun {
		status, prefix = exit.CannotRun, cannotRun
	}
	if s.group != nil {
		s.group.Fail(fmt.Errorf("%s%s%w", prefix, s.doing, err))
	}
	return &exit.Error{Status: status, Cause: fmt.Errorf("%v: %s%w", s.role, s.doing, err)}
}

func (s *session) peersFailure() error {
	if s.group == nil {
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
	reason, unfit := strings.CutPrefix(failure.Reason, cannotRun)
	switch {
	case unfit || !s.begun:
		return exit.CannotRunf("the %v cannot run: %s", s.role.Other(), reason)
	case failure.Lost:
		return exit.Failf("%sthe %v is gone: %s", s.doing, s.role.Other(), reason)
	}
	return exit.Failf("the %v failed: %s", s.role.Other(), reason)
}
