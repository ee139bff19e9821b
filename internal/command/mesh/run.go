package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/ud"
)

// Request is one run of the command.
type Request struct {
	Params Params
	// Launch says where the ranks run.
	Launch launch.Spec
	Judge  judge.Judge
	Files  *report.Files
}

// Run runs a mesh under the ledger, prints the verdict and writes the reports.
func (q Request) Run(ctx context.Context) error {
	run, spec := result.Start[Result]("mesh", version.String()), q.Launch
	// Every wait has a deadline of its own, and a watchdog finds a call that never returns. This is for the rest.
	waits := spec.Ranks/ud.MaxOutstanding + q.Params.Resends + additions + 2*len(phases)
	spec.Audit, spec.Timeout = true, time.Minute+time.Duration(waits)*q.Params.Timeout
	q.Params.Offers = q.Judge.Offers(spec.Targets)
	outcome, err := launch.Run(ctx, job, spec, q.Params)
	// A lost host is a rank that died. When one does, its launcher may signal the rest, and the
	// verdict is then still worth giving.
	if err != nil && (outcome == nil || outcome.Failure == nil) {
		return err
	}
	failures, err := judge.Failures(outcome.Facts, judge.Rules{})
	if cannot, ok := errors.AsType[*judge.CannotRun](err); ok {
		return fmt.Errorf("rank %d on %s: %w", cannot.Rank, outcome.Ranks[cannot.Rank].Host, err)
	} else if err != nil {
		return err
	}
	for _, rank := range outcome.Ranks {
		if info := rank.Provider; info != nil && !slices.ContainsFunc(run.Environment.Providers, info.SameBuild) {
			run.Environment.AddProvider(*info)
		}
	}
	run.Strict = q.Judge.Strict
	run.Finish(nil)
	run.Results = []Result{collect(outcome, failures)}
	r := &run.Results[0]
	r.Provider, r.Seconds = spec.Targets[0].Name, run.Seconds
	q.divide(r, failures, outcome.Results[keeper].NoCounter)
	err = errors.Join(r.WriteText(q.Files.Terminal(), run.Environment.Providers), q.Files.Write(views(run)))
	return cmp.Or(err, q.Judge.Status(r.Phases...))
}

func collect(outcome *launch.Outcome[observations], failures []result.Failure) Result {
	r := Result{FailedPairs: []PairFailure{}, Losses: []Loss{}, Counter: outcome.Results[keeper].Counter}
	for rank, report := range outcome.Ranks {
		seen := &outcome.Results[rank]
		member := Rank{Rank: rank, Host: report.Host, PID: report.PID, Phase: phaseOf(report.Step)}
		if report.Finished && report.Err == nil {
			member.Figures, r.WireUpSeconds = &seen.Figures, max(r.WireUpSeconds, seen.Figures.WireUpSeconds)
		}
		for _, micros := range seen.Figures.ResolveMicros {
			r.Resolutions += min(int(micros), 1)
		}
		r.Ranks, r.Losses = append(r.Ranks, member), append(r.Losses, seen.Losses...)
		r.FailedPairs = append(r.FailedPairs, seen.Failures...)
	}
	for _, f := range failures {
		if f.Rank != result.NoRank && f.Step != judge.LedgerStep {
			rank, report := &r.Ranks[f.Rank], outcome.Ranks[f.Rank]
			rank.Trouble, rank.Output = result.Failure{What: f.What, Actual: f.Actual}.String(), report.Output+report.Stacks
		}
	}
	slices.SortStableFunc(r.FailedPairs, func(a, b PairFailure) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	slices.SortFunc(r.Losses, func(a, b Loss) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	return r
}

// phaseOf is the phase to which a step belongs.
func phaseOf(step string) Phase {
	switch {
	case slices.Contains(phases, Phase(step)):
		return Phase(step)
	case step == judge.LedgerStep:
		return Free
	}
	return Resolve
}

// divide makes a case of each phase, and gives the mesh the verdict of the first that did not pass.
func (q Request) divide(r *Result, failures []result.Failure, noCounter string) {
	complete := len(phases)
	for _, rank := range r.Ranks {
		if rank.Figures == nil {
			complete = min(complete, slices.Index(phases, rank.Phase))
		}
	}
	byPhase := map[Phase][]result.Failure{}
	for _, f := range failures {
		phase := phaseOf(f.Step)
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
	r.Verdict = result.Pass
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
