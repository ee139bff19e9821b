package check

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/cases/abi"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
)

// probeTimeout is how long a provider may take to open.
const probeTimeout = time.Minute

// Subject is a provider under test that is known to open.
type Subject struct {
	// Name is the provider's name in the results.
	Name string
	// Targets are where its ranks run, in turn.
	Targets []*launch.Target
	// Info describes each target.
	Info []result.ProviderInfo
	// Unfit, if set, says why the device can carry none of this provider's traffic.
	Unfit string
	// Offers are what its kind is known to offer.
	Offers offer.Terms
	// judge has the known findings of its targets.
	judge judge.Judge

	// unopened means that Unfit says why the provider does not open.
	unopened    bool
	noDatagrams string
	// split gives a case of one rank two processes, one for each end.
	split bool
	// meetings are those of connected and of datagram endpoints.
	meetings *[2]meeting
}

type probeResult struct {
	Unfit       string              `json:"unfit"`
	NoDatagrams string              `json:"no_datagrams"`
	Warnings    []*diagnose.Finding `json:"warnings,omitempty"`
}

// probeJob only opens the provider. Whatever else may be wrong with it is for a case to find.
var probeJob = worker.Define("probe", func(_ context.Context, rank *worker.Rank, _ struct{}) (probeResult, error) {
	rank.LeavesOpen = true
	if _, err := rank.Open(); err != nil {
		return probeResult{}, err
	}
	found := probeResult{Unfit: exit.Message(diagnose.Ready(rank.Provider, false)), Warnings: rank.Warnings}
	found.NoDatagrams, _, _ = strings.Cut(exit.Message(diagnose.Ready(rank.Provider, true)), "\n")
	return found, nil
})

// Probe opens a provider on each of its targets. Any failure means that the suite cannot run.
func Probe(ctx context.Context, targets []*launch.Target, conditions Conditions) (*Subject, error) {
	subject := &Subject{Name: targets[0].Name, Targets: targets, meetings: new([2]meeting)}
	spec := launch.Spec{Targets: targets, Ranks: len(targets), Audit: true, Timeout: probeTimeout}
	spec.Fabric.Profile = conditions.Fabric.Profile
	outcome, err := launch.Run(ctx, probeJob, spec, struct{}{})
	if err != nil {
		return nil, err
	}
	if err := judge.Err(outcome.Facts, judge.Rules{OnlyEndings: true}); exit.Status(err) == exit.Failed {
		if spec.Wrap = conditions.Wrap; spec.Wrap.Wrapper != nil { // No case will give the wrapper its turn.
			_, _ = launch.Run(ctx, probeJob, spec, struct{}{})
		}
		// It crashed or hung, and so has not said what it was doing.
		return nil, exit.CannotRunf("cannot open %s: %v", subject.Name, err)
	} else if err != nil {
		return nil, err
	}
	for rank, found := range outcome.Results {
		subject.Info = append(subject.Info, *outcome.Ranks[rank].Provider)
		for _, warning := range found.Warnings {
			logrus.Warnf("%s: %v", subject.Name, warning)
		}
		subject.Unfit = cmp.Or(subject.Unfit, found.Unfit)
		subject.noDatagrams = cmp.Or(subject.noDatagrams, found.NoDatagrams)
	}
	return subject, nil
}

// provider is what known findings are matched against. A run with two builds may show the bugs of either.
func (s *Subject) provider() harness.Provider {
	provider := s.Targets[0].Provider
	for _, target := range s.Targets {
		provider.Traits |= target.Traits
	}
	return provider
}

// HasUD reports whether the provider and its device have datagram endpoints.
func (s *Subject) HasUD() bool { return s.skipReason(suite.Case{Needs: suite.UD}, Conditions{}) == "" }

// skipReason says what a case needs and the subject lacks, or is empty.
func (s *Subject) skipReason(c suite.Case, conditions Conditions) string {
	if s.Unfit != "" && (!s.unopened || c.Area() != abi.Area) {
		reason, _, _ := strings.Cut(s.Unfit, "\n")
		return reason
	}
	for _, target := range s.Targets {
		switch {
		case len(c.Only.Kinds) > 0 && !slices.Contains(c.Only.Kinds, target.Kind):
			return c.Only.Because
		case c.Needs&suite.UD != 0 && s.Offers.Lacks(offer.UD):
			return string(target.Kind) + " has no UD"
		case target.Software:
		case len(conditions.Fabric.Faults) > 0:
			return "wire faults need the software fabric"
		case c.Needs&suite.Software != 0 || c.Profile != "" || c.RanksPerNode > 1:
			return "needs the software fabric"
		}
	}
	if c.Needs&suite.UD != 0 && c.Profile == "" {
		return s.noDatagrams
	}
	return ""
}
