package explore

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

const (
	// shrinkTries is how many runs a smaller scenario gets to show the failure. Thread timing decides
	// many, so one run that passes proves little.
	shrinkTries = 2
	// repeatJobs lets the runs of a failure that is a timeout wait side by side.
	repeatJobs = 5
)

// distil shrinks a group, measures how often it then reproduces, and saves it. Once ctx has ended it only saves.
func (s Search) distil(ctx context.Context, group *Group) error {
	s.shrink(ctx, group)
	// The runs that finished are the measure, whatever stopped the others.
	repeats, _ := s.Repeat(ctx, group.sized(), group.Scenario, s.Runs, repeatJobs)
	group.Reproduced, group.Runs = repeats.Reproduced, len(repeats.Outcomes)
	return s.save(group)
}

func (s Search) shrink(ctx context.Context, group *Group) {
	ctx, cancel := context.WithTimeout(ctx, s.ShrinkFor)
	defer cancel()
	group.Scenario = scenario.Shrink(group.Scenario, func(smaller scenario.Scenario) bool {
		for try := 0; try < shrinkTries && ctx.Err() == nil; try++ {
			if outcome, err := s.Play(ctx, smaller, 0); err == nil && shows(outcome, group.sized()) {
				group.Outcome = outcome
				return true
			}
		}
		return false
	})
}

// save writes a group's replay, in place of its earlier one.
func (s Search) save(group *Group) error {
	if group.Replay == "" {
		// The name follows from the scenario too, so that another run's replay stays.
		hash := sha256.Sum256(fmt.Append(nil, group.sized(), group.Scenario))
		group.Replay = filepath.Join(s.Folder, fmt.Sprintf("%s-%.4x.json", filepath.Base(s.Subject.Name), hash))
	}
	if err := os.MkdirAll(s.Folder, 0o777); err != nil {
		return err
	}
	return report.WriteFile(group.Replay, Replay{
		Version: ReplayVersion, Provider: s.Subject.Name, Profile: s.Conditions.Fabric.Profile,
		Signature: group.sized(), Reproduced: group.Reproduced, Runs: group.Runs, Scenario: group.Scenario,
	}.write)
}

// CheckFolder finds out whether replays could be saved, without making their folder.
func CheckFolder(dir string) error {
	for path := filepath.Join(dir, "replay.json"); ; path = filepath.Dir(path) {
		if _, err := os.Stat(filepath.Dir(path)); !os.IsNotExist(err) || path == filepath.Dir(path) {
			return report.Writable(path)
		}
	}
}
