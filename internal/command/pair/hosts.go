package pair

import (
	"cmp"
	"context"
	"io"

	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/session/ring"
)

// inPairs runs the test between many hosts.
func (r Request) inPairs(ctx context.Context, run *result.Run[Result]) error {
	type played struct {
		verdict *Result
		env     result.Environment
	}
	hosts := ring.Ring[played]{Hosts: r.Hosts, Play: func(ctx context.Context, m *ring.Match[played]) {
		two := r
		two.Launch.Targets = []*launch.Target{r.Launch.Targets[m.Server], r.Launch.Targets[m.Client]}
		m.Result.verdict, m.Err = two.launch(ctx, io.Discard, &m.Result.env)
	}, Show: func(m ring.Match[played]) string { return string(m.Result.verdict.Verdict) }}
	matches, standOut, err := hosts.Run(ctx, r.Files.Terminal())
	var stopped error
	for _, m := range matches {
		for _, info := range m.Result.env.Providers {
			run.Environment.AddProvider(info)
		}
		if m.Result.verdict == nil {
			stopped = cmp.Or(stopped, m.Err)
			continue
		}
		for _, each := range m.Result.verdict.withSkips() {
			each.Hosts = hosts.Name(m)
			run.Results = append(run.Results, each)
		}
	}
	run.Environment.StandOut = standOut
	run.Finish(cmp.Or(context.Cause(ctx), stopped))
	return err
}
