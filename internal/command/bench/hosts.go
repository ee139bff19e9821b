package bench

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/session/ring"
)

// inPairs measures between many hosts.
func (f *follower) inPairs(ctx context.Context) error {
	type match = ring.Match[result.Run[Result]]
	figure := headlineOf(f.Params.Plan.Test).inGbits(f.Gbits)
	hosts := ring.Ring[result.Run[Result]]{Hosts: f.Hosts, Play: func(ctx context.Context, m *match) {
		two := follower{Request: f.Request, out: io.Discard, run: &m.Result, suspended: f.suspended}
		two.Launch.Targets = []*launch.Target{f.Launch.Targets[m.Server], f.Launch.Targets[m.Client]}
		if m.Err = two.launch(ctx); m.Err != nil {
			return
		}
		if m.Score = overall(figure, m.Result.Results); figure.cost {
			m.Score = 1 / m.Score
		}
	}, Show: func(m match) string {
		return fmt.Sprintf("%s %s %s", figure.name, number(overall(figure, m.Result.Results)), figure.unit)
	}}
	matches, standOut, err := hosts.Run(ctx, f.out)
	f.run.Environment.StandOut = standOut
	listed := map[string]bool{}
	for _, m := range slices.Backward(matches) { // Of two runs of one pair, the later stands.
		for _, info := range m.Result.Environment.Providers {
			f.run.Environment.AddProvider(info)
		}
		for i := range m.Result.Results {
			m.Result.Results[i].Hosts = hosts.Name(m)
		}
		if !listed[hosts.Name(m)] {
			f.run.Results, listed[hosts.Name(m)] = append(m.Result.Results, f.run.Results...), true
		}
	}
	return err
}

// overall is the geometric mean of a figure over the sizes.
func overall(figure headline, results []Result) float64 {
	sum := 0.0
	for _, r := range results {
		sum += math.Log(figure.of(&r.Figures))
	}
	return math.Exp(sum / float64(len(results)))
}
