package explore

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/scenario"
)

// shrinkTries is how many runs a smaller scenario gets to show the failure. Thread timing decides
// many, so one run that passes proves little.
const shrinkTries = 2

// Shrink makes a group's scenario as short as it can within budget.
func (s Stage) Shrink(ctx context.Context, group *Group, budget time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	group.Scenario = scenario.Shrink(group.Scenario, func(smaller scenario.Scenario) bool {
		for try := 0; try < shrinkTries && ctx.Err() == nil; try++ {
			if outcome, err := s.Play(ctx, smaller, 0); err == nil && shows(outcome, group.Signature) {
				group.Outcome = outcome
				return true
			}
		}
		return false
	})
}

// Repeat plays a scenario that many times, jobs at once, and returns every outcome.
func (s Stage) Repeat(ctx context.Context, played scenario.Scenario, runs, jobs int, limit time.Duration) ([]result.Case, error) {
	var outcomes []result.Case
	var collecting sync.Mutex
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(jobs)
	for range runs {
		running.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			outcome, err := s.Play(ctx, played, limit)
			if err == nil {
				collecting.Lock()
				defer collecting.Unlock()
				outcomes = append(outcomes, outcome)
			}
			return err
		})
	}
	err := running.Wait()
	return outcomes, err
}

// Reproduced counts the outcomes that have a signature.
func Reproduced(outcomes []result.Case, signature string) (count int) {
	for _, outcome := range outcomes {
		if shows(outcome, signature) {
			count++
		}
	}
	return count
}
