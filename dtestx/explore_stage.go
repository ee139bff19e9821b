package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/check"
	"github.com/daplharness/dtestx/internal/command/explore"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/result/known"
)

// stageRequest is what a search or a replay wants to play on.
type stageRequest struct {
	provider, profile string
	// faultless is set if there will be wire faults. It tells a user of hardware how to do without them.
	faultless string
}

// open makes sure that the provider opens. Call done when finished with the stage.
func (r stageRequest) open(c *cli.Context) (stage explore.Stage, done func(), err error) {
	stage.Conditions, stage.Strict = check.Conditions{Verbose: c.Bool("v"), Fabric: softib.Options{Profile: r.profile}}, c.Bool("strict")
	if stage.TimeoutScale, err = timeoutScale(c); err != nil {
		return stage, nil, err
	}
	if stage.Known, err = known.Load(c.StringSlice("known")...); err != nil {
		return stage, nil, err
	}
	if r.profile != "" {
		if err := softib.CheckProfile(r.profile); err != nil {
			return stage, nil, err
		}
	}
	warnOfSettings()
	where, err := openSides(c)
	if err != nil {
		return stage, nil, err
	}
	if stage.Subject, err = r.probe(c, where, stage.Conditions); err != nil {
		where.Close()
		return stage, nil, err
	}
	return stage, where.Close, nil
}

func (r stageRequest) probe(c *cli.Context, where *sides, conditions check.Conditions) (*check.Subject, error) {
	targets, err := where.targets(c, r.provider)
	if err != nil {
		return nil, err
	}
	if r.faultless != "" && !targets[0].Software {
		return nil, exit.CannotRunf("wire faults need the software fabric, and %s is not on it: %s", r.provider, r.faultless)
	}
	subject, err := check.Probe(c.Context, targets, conditions)
	if err == nil && subject.Unfit != "" {
		err = errors.New(subject.Unfit)
	}
	return subject, err
}
