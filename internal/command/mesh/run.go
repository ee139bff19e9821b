package mesh

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/ud"
)

// Run runs a mesh under the ledger, and adds its result and its providers to run. An error means
// that there is no verdict.
func Run(ctx context.Context, spec launch.Spec, params Params, run *result.Run[Result]) error {
	reached := make([]Phase, spec.Ranks)
	// Every wait has a deadline of its own. This one is for a call that never returns.
	waits := spec.Ranks/ud.MaxOutstanding + params.Resends + additions + 2*len(phases)
	spec.Audit, spec.Timeout = true, time.Minute+time.Duration(waits)*params.Timeout
	spec.OnEvent = func(rank int, encoded json.RawMessage) {
		var event progress
		if json.Unmarshal(encoded, &event) != nil {
			return
		}
		reached[rank] = cmp.Or(event.Phase, reached[rank])
		if info := event.Provider; info != nil && !slices.ContainsFunc(run.Environment.Providers, func(p result.ProviderInfo) bool {
			return p.Name == info.Name && p.BuildID == info.BuildID && p.Kernel == info.Kernel && p.Hardware == info.Hardware
		}) {
			run.Environment.Providers = append(run.Environment.Providers, *info)
		}
	}
	started := time.Now()
	outcome, err := launch.Run(ctx, job, spec, params)
	// When a rank dies its launcher may signal the rest, and the verdict is then still worth giving.
	if outcome == nil || ctx.Err() != nil && outcome.Failure == nil {
		return err
	}
	for rank, report := range outcome.Ranks {
		if report.Err != nil && exit.Status(report.Err) == exit.CannotRun {
			return fmt.Errorf("rank %d on %s: %w", rank, report.Host, report.Err)
		}
	}
	// A lost host is a rank that died, and so a verdict.
	if err != nil && outcome.Failure == nil {
		return err
	}
	r := collect(outcome, reached)
	r.Provider, r.Seconds = spec.Targets[0].Name, time.Since(started).Seconds()
	r.judge(outcome)
	if r.Verdict == result.Pass && !balance.Of(outcome.Records()).SawDevice() {
		return exit.CannotRunf("the ledger saw no device in use, so it cannot vouch for %s", r.Provider)
	}
	run.Results = append(run.Results, r)
	return nil
}

func collect(outcome *launch.Outcome[observations], reached []Phase) Result {
	r := Result{FailedPairs: []PairFailure{}, Losses: []Loss{}, Counter: outcome.Results[keeper].Counter}
	for rank, report := range outcome.Ranks {
		seen := &outcome.Results[rank]
		member := Rank{Rank: rank, Host: report.Host, PID: report.PID, Phase: cmp.Or(reached[rank], Resolve), Trouble: trouble(report)}
		if first := outcome.Failure; first != nil && first.Rank != rank && report.Finished && report.Problem != "" {
			member.Trouble = exit.Message(report.Err) // It was lost only after the mesh had stopped.
		}
		if member.Trouble != "" {
			member.Output = report.Output + report.Stacks
		} else if report.Finished && report.Err == nil {
			member.Figures = &seen.Figures
			r.WireUpSeconds = max(r.WireUpSeconds, seen.Figures.WireUpSeconds)
		}
		for _, micros := range seen.Figures.ResolveMicros {
			r.Resolutions += min(int(micros), 1)
		}
		r.Ranks, r.FailedPairs, r.Losses = append(r.Ranks, member), append(r.FailedPairs, seen.Failures...), append(r.Losses, seen.Losses...)
	}
	slices.SortStableFunc(r.FailedPairs, func(a, b PairFailure) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	slices.SortFunc(r.Losses, func(a, b Loss) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	return r
}

func trouble(report launch.Report) string {
	switch {
	case report.Problem != "":
		return "died: " + report.Problem
	case report.Fate == worker.Hung:
		return "hung"
	case report.Crashed():
		return "died: " + report.Ending()
	}
	return exit.Message(report.Err)
}

// judge gives each phase its verdict, and the mesh the worst of them.
func (r *Result) judge(outcome *launch.Outcome[observations]) {
	failures := map[Phase][]result.Failure{}
	add := func(phase Phase, rank int, what, actual string) {
		failures[phase] = append(failures[phase], result.Failure{Kind: result.Fail, Rank: rank, What: what, Actual: actual})
	}
	lastComplete := len(phases) - 1
	for _, rank := range r.Ranks {
		if rank.Trouble != "" {
			add(rank.Phase, rank.Rank, fmt.Sprintf("rank %d on %s", rank.Rank, rank.Host), rank.Trouble)
		}
		if rank.Figures == nil {
			lastComplete = min(lastComplete, slices.Index(phases, rank.Phase)-1)
		}
	}
	if lastComplete < len(phases)-1 && len(failures) == 0 {
		add(phases[lastComplete+1], result.NoRank, "the mesh did not run to its end", fmt.Sprint(outcome.Failure))
	}
	for _, pair := range r.FailedPairs {
		add(pair.Phase, pair.From, r.pairName(pair.From, pair.To), pair.Reason)
	}
	for _, finding := range balance.Of(outcome.Records()).Findings {
		if finding.Kind != balance.Crash { // That is its rank's trouble.
			add(Free, result.NoRank, "the ledger", finding.Text)
		}
	}
	for _, spec := range outcome.Unfired() {
		add(Free, result.NoRank, "the fault "+spec, "never fired")
	}

	r.Verdict = result.Pass
	for i, phase := range phases {
		c := result.Case{Provider: r.Provider, Case: "mesh/" + string(phase), Failures: failures[phase]}
		if why := outcome.Results[keeper].NoCounter; i > lastComplete {
			c.Verdict, c.Reason = result.Skip, "the mesh stopped before the end of this phase"
		} else if phase == Counter && why != "" {
			c.Verdict, c.Reason = result.Skip, why
		}
		c.Conclude()
		if c.Verdict.Fails(false) && r.Verdict == result.Pass {
			r.Verdict, r.Reason = c.Verdict, c.Reason
		}
		r.Phases = append(r.Phases, c)
	}
}

func (r *Result) pairName(from, to int) string {
	return fmt.Sprintf("rank %d on %s to rank %d on %s", from, r.Ranks[from].Host, to, r.Ranks[to].Host)
}
