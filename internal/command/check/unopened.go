package check

import (
	"cmp"
	"context"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/cases/abi"
	"github.com/daplharness/dtestx/internal/host/solib"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
)

// unopened returns a subject that skips all but the cases of the ABI, if one of those fails: a lost export is
// the build's failure, even if it keeps the provider from opening. Otherwise it returns cause.
func (p *Plan) unopened(ctx context.Context, targets []*launch.Target, cause error) (*Subject, error) {
	if p.Hunt != nil {
		return nil, cause
	}
	subject := &Subject{Name: targets[0].Name, Targets: targets, Unfit: exit.Message(cause), unopened: true}
	for _, target := range targets {
		provider, _ := solib.Find(target.Library)
		dat, _ := solib.Find(cmp.Or(target.Libraries.DAT, solib.DAT))
		subject.Info = append(subject.Info, result.Describe(target.Provider, provider, dat))
	}
	for _, c := range p.Cases {
		for _, target := range targets {
			if c.Area() != abi.Area || ctx.Err() != nil {
				continue
			}
			side := *subject
			side.Targets = []*launch.Target{target}
			outcome, err := Once(ctx, &side, c, Conditions{}, p.Settings)
			if err != nil {
				return nil, cause
			}
			if p.Conclude(target.Provider, &outcome); outcome.Verdict.Fails(false) {
				return subject, nil
			}
		}
	}
	return nil, cause
}
