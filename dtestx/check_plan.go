package main

import (
	"os"
	"slices"
	"strconv"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/check"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result/known"
	"github.com/daplharness/dtestx/internal/suite"
)

// Limits of check's flags.
const (
	maxJobs         = 256
	maxRepeat       = 10000
	minTimeoutScale = 0.01
	maxTimeoutScale = 1000
)

// judgingFlags are those that check and explore share.
func judgingFlags() []cli.Flag {
	return []cli.Flag{
		&cli.Float64Flag{Name: "timeout-scale", Value: 1, Usage: "multiply every deadline by `FACTOR`"},
		&cli.StringSliceFlag{Name: "known", TakesFile: true, Usage: "lay the known findings in `FILE` over the built-in ones; off drops those"},
		&cli.BoolFlag{Name: "strict", Usage: "fail on known findings too"},
	}
}

func timeoutScale(c *cli.Context) (float64, error) {
	scale := c.Float64("timeout-scale")
	if scale >= minTimeoutScale && scale <= maxTimeoutScale {
		return scale, nil
	}
	return 0, exit.CannotRunf("--timeout-scale %v: it must be from %v to %v", scale, minTimeoutScale, maxTimeoutScale)
}

// checkPlan reads check's flags, and makes sure that each provider opens.
func checkPlan(c *cli.Context, cases []suite.Case, where *sides) (*check.Plan, error) {
	plan := &check.Plan{
		Cases: cases, FailFast: c.Bool("fail-fast"), Strict: c.Bool("strict"), Rerun: rerunCommand,
		Settings:   suite.Settings{Seed: c.Uint64("seed"), Thorough: c.Bool("thorough")},
		Conditions: check.Conditions{Verbose: c.Bool("v"), Trace: c.Bool("trace")},
	}
	var err error
	if plan.Settings.TimeoutScale, err = timeoutScale(c); err != nil {
		return nil, err
	}
	if plan.Jobs, err = intWithin(c, "jobs", 1, maxJobs); err != nil {
		return nil, err
	}
	if plan.Repeat, err = intWithin(c, "repeat", 1, maxRepeat); err != nil {
		return nil, err
	}
	if plan.Conditions.Fabric, plan.Conditions.CallFaults, err = fabricOptions(c); err != nil {
		return nil, err
	}
	if plan.Known, err = known.Load(c.StringSlice("known")...); err != nil {
		return nil, err
	}
	if draft := c.String("write-known"); draft != "" {
		if err := plan.Known.CheckDraftPath(draft); err != nil {
			return nil, err
		}
	}
	if c.IsSet("h") && len(plan.Conditions.CallFaults) > 0 {
		return nil, exit.CannotRunf("--fault: a server fails no calls at its client's request")
	}
	warnOfSettings()
	plan.Subjects, err = checkSubjects(c, where, plan.Conditions)
	return plan, err
}

// checkProviders returns the names of the providers to test.
func checkProviders(c *cli.Context) ([]string, error) {
	names := c.StringSlice("provider")
	for _, flag := range []string{"provider-lib", "peer-provider", "peer-provider-lib"} {
		if c.IsSet(flag) && len(names) != 1 {
			return nil, exit.CannotRunf("--%s needs exactly one -P", flag)
		}
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, exit.CannotRunf("-P %s is given twice", name)
		}
	}
	if len(names) == 0 {
		return diagnose.SoftNames, nil
	}
	return names, nil
}

func checkSubjects(c *cli.Context, where *sides, conditions check.Conditions) ([]*check.Subject, error) {
	names, err := checkProviders(c)
	if err != nil {
		return nil, err
	}
	var subjects []*check.Subject
	for _, name := range names {
		var targets []*launch.Target
		if c.IsSet("h") {
			targets, err = clientTargets(c, where[1], name)
		} else {
			targets, err = where.targets(c, name)
		}
		if err != nil {
			return nil, err
		}
		if err := checkTraceable(c, targets[0]); err != nil {
			return nil, err
		}
		subject, err := check.Probe(c.Context, targets, conditions)
		if err != nil {
			return nil, err
		}
		// A provider that nobody named may sit out a device profile that it cannot use.
		if subject.Unfit != "" && c.IsSet("provider") {
			return nil, exit.CannotRunf("%s", subject.Unfit)
		}
		subjects = append(subjects, subject)
	}
	return subjects, nil
}

// rerunKeeps are the flags that can change a case's verdict.
var rerunKeeps = []string{
	"provider-lib", "dat-lib", "thorough", "timeout-scale", "known", "strict", "v", "fault", "profile", "ranks-per-node",
	"hosts", "launcher", "remote-binary", "peer-provider", "peer-provider-lib", "peer-dat-lib", "h", "port",
}

func rerunCommand(subject *check.Subject, c suite.Case, seed uint64) string {
	words := []string{os.Args[0], "check", "-P", subject.Name, "--run", check.Exactly(c.Name)}
	if seed != 1 {
		words = append(words, "--seed", strconv.FormatUint(seed, 10))
	}
	return shellescape.QuoteCommand(append(words, keptFlags()...))
}

// keptFlags spells those of rerunKeeps that were typed, but for the exceptions.
func keptFlags(except ...string) (words []string) {
	for _, option := range typed.Options {
		switch {
		case !slices.Contains(rerunKeeps, option.Name) || slices.Contains(except, option.Name):
		case option.Value == "true":
			words = append(words, spelled(option.Name))
		default:
			words = append(words, spelled(option.Name), option.Value)
		}
	}
	return words
}
