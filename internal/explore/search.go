package explore

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/scenario"
)

// Search is one exploration.
type Search struct {
	Stage
	Scope scenario.Scope
	Seed  uint64
	// For is how long to look, and Jobs how many scenarios run at once.
	For  time.Duration
	Jobs int
	// Soak makes each scenario's processes live about twice as long as the last one's.
	Soak bool
	// OnFound is told of each new signature.
	OnFound func(*Group)
}

// Group is the failures that have one signature.
type Group struct {
	Signature string `json:"signature"`
	Count     int    `json:"count"`
	// Finding is the id of the known finding that accounts for it, if one does.
	Finding string `json:"finding,omitempty"`
	// Scenario is the shortest that showed it, and Outcome that run.
	Scenario scenario.Scenario `json:"scenario"`
	Outcome  result.Case       `json:"outcome"`
	// Replay is the path of its file, and Reproduced in how many of Runs that failed in the same way.
	Replay     string `json:"replay,omitempty"`
	Reproduced int    `json:"reproduced,omitempty"`
	Runs       int    `json:"runs,omitempty"`
}

// Tally is what a search did and found.
type Tally struct {
	Provider  string `json:"provider"`
	Scenarios int    `json:"scenarios"`
	// Sessions counts each once, however many cycles it had.
	Sessions int `json:"sessions"`
	// Faults counts those that were planned. Not all of them meet a message.
	Faults int      `json:"faults"`
	Fired  int      `json:"faults_fired"`
	Groups []*Group `json:"signatures"`
}

// Run explores until the time is up. With an error, the tally is of what was done before it.
func (s Search) Run(ctx context.Context) (*Tally, error) {
	tally := &Tally{Provider: s.Subject.Name, Groups: []*Group{}}
	deadline := time.Now().Add(s.For)
	var counting sync.Mutex
	jobs, ctx := errgroup.WithContext(ctx)
	for job := range s.Jobs {
		jobs.Go(func() error {
			for round := 0; round == 0 || time.Now().Before(deadline); round++ {
				played := scenario.Generate(s.Seed, uint64(round*s.Jobs+job), s.Scope)
				var limit time.Duration
				if s.Soak {
					played.Cycles, limit = min(16<<min(round, 26), scenario.MaxCycles), max(time.Until(deadline), 1)
				}
				outcome, err := s.Play(ctx, played, limit)
				if err != nil {
					return err
				}
				if outcome.Verdict == result.Skip {
					return fmt.Errorf("%s cannot play the scenarios: %s", s.Subject.Name, outcome.Reason)
				}
				counting.Lock()
				s.count(tally, played, outcome)
				counting.Unlock()
			}
			return nil
		})
	}
	return tally, jobs.Wait()
}

func (s Search) count(tally *Tally, played scenario.Scenario, outcome result.Case) {
	tally.Scenarios++
	tally.Sessions += len(played.Sessions)
	for _, fault := range outcome.Faults {
		tally.Faults++
		tally.Fired += min(fault.Fired, 1)
	}
	counted := map[string]bool{}
	for _, failure := range outcome.Failures {
		if counted[failure.Signature] {
			continue
		}
		counted[failure.Signature] = true
		at := slices.IndexFunc(tally.Groups, func(g *Group) bool { return g.Signature == failure.Signature })
		if at < 0 {
			group := &Group{Signature: failure.Signature, Count: 1, Finding: s.finding(failure), Scenario: played, Outcome: outcome}
			tally.Groups = append(tally.Groups, group)
			s.OnFound(group)
			continue
		}
		group := tally.Groups[at]
		group.Count++
		if played.Cycles*len(played.Sessions) < group.Scenario.Cycles*len(group.Scenario.Sessions) {
			group.Scenario, group.Outcome = played, outcome
		}
	}
}
