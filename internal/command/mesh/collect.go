package mesh

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
)

// collect gathers what the ranks saw. If one was killed or stopped from outside, the others' failures may all be its.
func (q Request) collect(outcome *launch.Outcome[observations], failures []result.Failure, victim int) Result {
	r := Result{FailedPairs: []PairFailure{}, Losses: []Loss{}, Counter: outcome.Results[keeper].Counter, RC: q.Params.RC}
	var places []string
	for rank, report := range outcome.Ranks {
		seen := &outcome.Results[rank]
		member := Rank{Rank: rank, Host: report.Host, PID: report.PID, Phase: q.phaseOf(report.Step)}
		if report.Finished && report.Err == nil {
			member.Figures, r.WireUpSeconds = &seen.Figures, max(r.WireUpSeconds, seen.Figures.WireUpSeconds)
		}
		if places = append(places, report.Host); q.Launch.Fabric.RanksPerNode > 1 {
			places[rank] = fmt.Sprint("node ", rank/q.Launch.Fabric.RanksPerNode)
		}
		r.Ranks, r.Losses = append(r.Ranks, member), append(r.Losses, seen.Losses...)
		r.FailedPairs = append(r.FailedPairs, seen.Failures...)
	}
	var broken []int
	if victim != result.NoRank {
		broken, r.FailedPairs = []int{victim}, []PairFailure{}
		r.Ranks[victim].Trouble = "killed or stopped from outside"
	}
	for _, f := range failures {
		if f.Rank != result.NoRank && f.Step != judge.LedgerStep {
			rank, report := &r.Ranks[f.Rank], outcome.Ranks[f.Rank]
			rank.Trouble, rank.Output = result.Failure{What: f.What, Actual: f.Actual}.String(), report.Output+report.Stacks
			// Another rank's own failure may be no more than its view of the first one's.
			if (f.Kind != result.Fail || len(broken) == 0) && !slices.Contains(broken, f.Rank) {
				broken = append(broken, f.Rank)
			}
		}
	}
	slices.SortStableFunc(r.FailedPairs, func(a, b PairFailure) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	slices.SortFunc(r.Losses, func(a, b Loss) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	r.countResolutions(outcome.Results)
	r.accuse(places, broken)
	return r
}

// countResolutions counts those that neither of their ends has called a failure.
func (r *Result) countResolutions(seen []observations) {
	failed := map[[2]int]bool{}
	for _, p := range r.FailedPairs {
		if p.Phase == Resolve || p.Phase == Connect {
			failed[[2]int{p.From, p.To}] = true
		}
	}
	for from := range seen {
		for to, micros := range seen[from].Figures.ResolveMicros {
			if micros > 0 && !failed[[2]int{from, to}] && (!r.RC || !failed[[2]int{to, from}]) {
				r.Resolutions++
			}
		}
	}
}

// phaseOf is the phase to which a step belongs.
func (q Request) phaseOf(step string) Phase {
	phases := q.Params.phases()
	switch {
	case slices.Contains(phases, Phase(step)):
		return Phase(step)
	case step == judge.LedgerStep:
		return Free
	}
	return phases[0]
}

// divide makes a case of each phase, and gives the mesh the verdict of the first that did not pass.
func (q Request) divide(r *Result, failures []result.Failure, noCounter string) {
	phases := q.Params.phases()
	complete := len(phases)
	for _, rank := range r.Ranks {
		if rank.Figures == nil {
			complete = min(complete, slices.Index(phases, rank.Phase))
		}
	}
	byPhase := map[Phase][]result.Failure{}
	for _, f := range failures {
		phase := q.phaseOf(f.Step)
		if f.Rank == result.NoRank {
			phase = phases[min(complete, len(phases)-1)]
		}
		byPhase[phase] = append(byPhase[phase], f)
	}
	for _, pair := range r.FailedPairs {
		byPhase[pair.Phase] = append(byPhase[pair.Phase], result.Failure{
			Rank: pair.From, What: r.pairName(pair.From, pair.To), Actual: pair.Reason,
			Signature: result.Sign(string(pair.Phase), pair.Reason),
		})
	}
	if r.Verdict = result.Pass; r.stopped != "" {
		r.Verdict, r.Reason = result.Skip, r.stopped
	}
	for i, phase := range phases {
		c := result.Case{Provider: r.Provider, Case: "mesh/" + string(phase), Failures: byPhase[phase]}
		if i >= complete {
			c.Verdict, c.Reason = result.Skip, "the mesh stopped before the end of this phase"
		} else if phase == Counter && noCounter != "" {
			c.Verdict, c.Reason = result.Skip, noCounter
		}
		q.Judge.Conclude(q.Launch.Targets[0].Provider, &c)
		if c.Verdict.Fails(true) && !r.failed {
			r.Verdict, r.Reason, r.failed = c.Verdict, c.Reason, c.Verdict.Fails(q.Judge.Strict)
			if at := slices.IndexFunc(c.Failures, func(f result.Failure) bool { return f.String() == c.Reason }); at >= 0 {
				r.Reason = r.Describe(c.Failures[at])
			}
		}
		r.Phases = append(r.Phases, c)
	}
}
