package explore

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

// Repeats is what came of playing one scenario several times.
type Repeats struct {
	Outcomes []result.Case
	// Reproduced counts those that have Signature.
	Signature  string
	Reproduced int
	// Failed is one of those, known or not, or else a run with another failure that counts, or nil.
	Failed *result.Case
}

// Repeat plays a scenario that many times, jobs at once. With an error, it returns the runs that finished.
func (s Stage) Repeat(ctx context.Context, signature string, played scenario.Scenario,
	runs, jobs int) (Repeats, error) {
	repeats := Repeats{Signature: signature, Outcomes: []result.Case{}}
	var collecting sync.Mutex
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(jobs)
	for range runs {
		running.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			outcome, err := s.Play(ctx, played, 0)
			if err != nil {
				return err
			}
			collecting.Lock()
			defer collecting.Unlock()
			repeats.Outcomes = append(repeats.Outcomes, outcome)
			if shows(outcome, signature) {
				repeats.Reproduced, repeats.Failed = repeats.Reproduced+1, &outcome
			} else if repeats.Failed == nil && s.fails(outcome) {
				repeats.Failed = &outcome
			}
			return nil
		})
	}
	err := running.Wait()
	return repeats, err
}
