package explore

import (
	"context"
	"errors"
	"math/bits"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

// soakCycles is the length of a soak's shortest scenarios.
const soakCycles = 16

// Search is one exploration.
type Search struct {
	Stage
	// Clients and Sessions are the most that a scenario has of each.
	Clients, Sessions int
	Seed              uint64
	// For is how long to look, and Jobs how many scenarios run at once.
	For  time.Duration
	Jobs int
	// Soak injects no faults, and plays each scenario many times in the same processes.
	Soak bool
	// ShrinkFor is the time for shrinking one failure, and Runs how often the result is then played.
	ShrinkFor time.Duration
	Runs      int
	// Folder takes the replays.
	Folder string
}

// Run explores until the time is up, and then shrinks each failure that counts. With an error, the
// tally and the replays hold what was found before it.
func (s Search) Run(ctx context.Context) (*Tally, error) {
	tally := &Tally{Provider: s.Subject.Name, Groups: []*Group{}}
	stopped := s.look(ctx, tally)
	var distilling errgroup.Group
	distilling.SetLimit(s.Jobs)
	for _, group := range tally.Failing() {
		distilling.Go(func() error { return s.distil(ctx, group) })
	}
	unsaved := distilling.Wait()
	if stopped == nil {
		stopped = context.Cause(ctx)
	}
	return tally, errors.Join(stopped, unsaved)
}

func (s Search) look(ctx context.Context, tally *Tally) error {
	deadline := time.Now().Add(s.For)
	var counting sync.Mutex
	jobs, ctx := errgroup.WithContext(ctx)
	for job := range s.Jobs {
		jobs.Go(func() error {
			for round := 0; round == 0 || time.Now().Before(deadline); round++ {
				played := scenario.Generate(s.Seed, uint64(round*s.Jobs+job), s.scope())
				var limit time.Duration
				if s.Soak {
					played.Cycles, limit = cyclesIn(round), max(time.Until(deadline), 1)
				}
				outcome, err := s.Play(ctx, played, limit)
				if err != nil {
					return err
				}
				counting.Lock()
				for _, group := range tally.add(played, outcome) {
					err = errors.Join(err, s.found(group))
				}
				counting.Unlock()
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return jobs.Wait()
}

func (s Search) scope() scenario.Scope {
	return scenario.Scope{
		Clients: s.Clients, Sessions: s.Sessions, UD: s.Subject.HasUD(),
		DataFaults: !s.Soak, CMFaults: !s.Soak && s.Subject.Targets[0].Kind == harness.UCM,
	}
}

// cyclesIn makes a soak's scenarios 1, 2, 1, 4, 1, 2, 1, 8... times the shortest. Each length gets the
// same share of the time, so a long soak has both many scenarios and long-lived processes.
func cyclesIn(round int) int {
	return min(soakCycles<<bits.TrailingZeros(uint(round+1)), scenario.MaxCycles)
}

// found judges a new group. One that counts is saved at once, in case the run never gets to shrink it.
func (s Search) found(group *Group) error {
	group.Finding = s.finding(group.failure())
	if group.Fails = s.Strict || group.Finding == ""; !group.Fails {
		return nil
	}
	err := s.save(group)
	logrus.Info("found: ", report.Line(group.sized()))
	return err
}
