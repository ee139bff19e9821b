package explore

import (
	"maps"
	"slices"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

// Tally is what a search did and found. It grows only with the number of signatures.
type Tally struct {
	Provider  string `json:"provider"`
	Scenarios int    `json:"scenarios"`
	// Sessions counts each once for every cycle.
	Sessions int `json:"sessions"`
	// Faults counts those that were planned. Not all of them meet a message.
	Faults int      `json:"faults"`
	Fired  int      `json:"faults_fired"`
	Groups []*Group `json:"signatures"`
	// Overridden are those of the caller's DAPL_* variables that a scenario ran without, or with other values.
	Overridden map[string]string `json:"overridden,omitempty"`
}

// Group is the failures that have one signature.
type Group struct {
	Signature string `json:"signature"`
	// Block is the size of the leaked heap blocks, if the failure is such a leak.
	Block int64 `json:"block,omitempty"`
	// Count is the number of scenarios that showed it.
	Count int `json:"count"`
	// Finding is the id of the known finding that accounts for it, if one does.
	Finding string `json:"finding,omitempty"`
	// Fails says that it fails the run.
	Fails bool `json:"fails"`
	// Scenario is the shortest that showed it, and Outcome that run.
	Scenario scenario.Scenario `json:"scenario"`
	Outcome  result.Case       `json:"outcome"`
	// Replay is the path of its file, and Reproduced in how many of Runs that failed in the same way.
	Replay     string `json:"replay,omitempty"`
	Reproduced int    `json:"reproduced"`
	Runs       int    `json:"runs"`
}

// Failing returns the groups that fail the run.
func (t *Tally) Failing() []*Group {
	return slices.DeleteFunc(slices.Clone(t.Groups), func(g *Group) bool { return !g.Fails })
}

// add counts a scenario, and returns the groups that are new with it.
func (t *Tally) add(played scenario.Scenario, outcome result.Case) (fresh []*Group) {
	cycles := int(outcome.Figures[cyclesFigure])
	if cycles > 0 {
		played.Cycles = cycles
	}
	if t.Overridden == nil && outcome.Overridden != nil {
		t.Overridden = map[string]string{}
	}
	maps.Copy(t.Overridden, outcome.Overridden)
	t.Scenarios++
	t.Sessions += len(played.Sessions) * max(cycles, 1)
	for _, fault := range outcome.Faults {
		t.Faults++
		t.Fired += min(fault.Fired, 1)
	}
	counted := map[string]bool{}
	for _, failure := range outcome.Failures {
		if counted[failure.Sized()] {
			continue
		}
		counted[failure.Sized()] = true
		at := slices.IndexFunc(t.Groups, func(g *Group) bool { return g.sized() == failure.Sized() })
		if at < 0 {
			group := &Group{Signature: failure.Signature, Block: failure.Block, Count: 1, Scenario: played, Outcome: outcome}
			t.Groups, fresh = append(t.Groups, group), append(fresh, group)
			continue
		}
		group := t.Groups[at]
		group.Count++
		if played.Cycles*len(played.Sessions) < group.Scenario.Cycles*len(group.Scenario.Sessions) {
			group.Scenario, group.Outcome = played, outcome
		}
	}
	return fresh
}

func (g *Group) sized() string { return result.Failure{Signature: g.Signature, Block: g.Block}.Sized() }

func (g *Group) failure() result.Failure {
	return g.Outcome.Failures[slices.IndexFunc(g.Outcome.Failures, func(f result.Failure) bool {
		return f.Sized() == g.sized()
	})]
}
