// Package explore plays random scenarios against a provider, groups their failures by signature,
// and shrinks each to a replay.
package explore

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/check"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

// Area holds the cases that keep what exploring has found. Their known findings apply here too.
const Area = "explore"

const (
	playCase = Area + "/scenario"
	// cyclesFigure is the number of cycles in a scenario that ran to its end.
	cyclesFigure = "cycles"

	cycleAllowance = 10 * time.Second
	longestReplay  = 30 * 24 * time.Hour
)

// script is the input of playCase.
type script struct {
	Scenario scenario.Scenario `json:"scenario"`
	Limit    time.Duration     `json:"limit"`
}

func init() {
	suite.Register(suite.Case{
		JudgesResidue: true,
		Name:          playCase, Unlisted: true, Basis: suite.Robustness, OptionalFaults: true,
		Rule: "Each connect has one outcome, each cookie completes once, RC data arrives intact and in order, " +
			"and nothing leaks.",
		Run: func(t *suite.T) {
			var s script
			if err := json.Unmarshal(t.Input(), &s); err != nil {
				t.CannotRun(err)
			}
			started, ports := awake.Now(), portWatch{active: t.Provider.Kind == harness.SCM}
			cycles := scenario.Play(t, s.Scenario, func() bool {
				ports.await(t.Context())
				return s.Limit > 0 && awake.Since(started) > s.Limit
			})
			if t.Rank() == 0 {
				t.Figure(cyclesFigure, float64(cycles))
			}
		},
	})
}

// Stage is where scenarios are played.
type Stage struct {
	Subject      *check.Subject
	Conditions   check.Conditions
	TimeoutScale float64
	judge.Judge
}

// Play runs a scenario in fresh processes. With a limit, it does no more cycles after that time.
func (s Stage) Play(ctx context.Context, played scenario.Scenario, limit time.Duration) (result.Case, error) {
	input, err := json.Marshal(script{played, limit})
	if err != nil {
		return result.Case{}, err
	}
	c, _ := suite.Find(playCase)
	c.Ranks, c.Fault = 1+played.Clients, played.Fault()
	// A tick that sticks is found sooner. This is for the adapter's open and close, and a wait for ports.
	c.Timeout = limit + 3*time.Minute
	if limit == 0 {
		c.Timeout += min(time.Duration(played.Cycles), longestReplay/cycleAllowance) * cycleAllowance
	}
	if c.Fault != "" {
		c.Env = scenario.Settings()
	}
	settings := suite.Settings{Seed: 1, TimeoutScale: s.TimeoutScale, Input: input}
	outcome, err := check.Once(ctx, s.Subject, c, s.Conditions, settings)
	if err == nil && outcome.Verdict == result.Skip {
		err = exit.CannotRunf("%s cannot play the scenario: %s", s.Subject.Name, outcome.Reason)
	}
	if err == nil { // No finding lists this case, but one may hold everywhere.
		s.Conclude(s.Subject.Targets[0].Provider, &outcome)
	}
	return outcome, err
}

// finding returns the id of the known finding that accounts for a failure, or "".
func (s Stage) finding(failure result.Failure) string {
	if failure.Kind == result.Crash {
		return "" // Its signature is too wide to tell one crash from another in a random scenario.
	}
	for _, c := range suite.All() {
		if c.Area() != Area {
			continue
		}
		judged := result.Case{Case: c.Name, Failures: []result.Failure{failure}, Borrowed: true}
		if s.Conclude(s.Subject.Targets[0].Provider, &judged); judged.Verdict == result.Known {
			return judged.Failures[0].Finding
		}
	}
	return ""
}

// fails reports whether an outcome has a failure that counts.
func (s Stage) fails(outcome result.Case) bool {
	return slices.ContainsFunc(outcome.Failures, func(f result.Failure) bool { return s.Strict || s.finding(f) == "" })
}

// shows reports whether an outcome has a signature. One in a stored replay may lack the value, or
// name a size of block that this build does not make.
func shows(outcome result.Case, signature string) bool {
	return slices.ContainsFunc(outcome.Failures, func(f result.Failure) bool {
		if size := result.BlockIn(signature); f.Block != 0 && !slices.Contains(f.Blocks, size) {
			f.Block = size
		}
		return f.Sized() == signature || strings.HasPrefix(f.Sized(), signature+": got ")
	})
}
