package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
)

var (
	surveyJob = worker.Define("doctor-survey", func(context.Context, *worker.Rank, struct{}) (diagnose.Host, error) {
		return diagnose.Survey(), nil
	})
	probeJob = worker.Define("doctor-probe", func(_ context.Context, rank *worker.Rank, _ struct{}) (probed, error) {
		return open(rank), nil
	})
)

// probed is what a probe's worker found.
type probed struct {
	Usable    bool
	Abilities *Abilities
	Findings  []*diagnose.Finding
}

// features names the attributes that announce the InfiniBand extensions.
var features = []struct{ attribute, name string }{
	{dapl.AttrImmedData, "immediate data"},
	{dapl.AttrFetchAndAdd, "fetch-and-add"},
	{dapl.AttrCmpAndSwap, "compare-and-swap"},
	{dapl.AttrUD, featureUD},
	{dapl.AttrCounters, "counters"},
}

const featureUD = "UD"

// open runs in the worker. An open that succeeds is not enough: the providers open ports that
// can carry nothing, and announce UD on ports that cannot address a datagram.
func open(rank *worker.Rank) probed {
	objections := diagnose.OwnSettings(rank.Provider)
	if len(objections.Fatal) > 0 {
		return probed{Findings: objections.Fatal}
	}
	abilities, err := query(rank.Provider.Name)
	host := diagnose.Survey()
	if err != nil {
		findings := host.WhyNotOpen(rank.Provider)
		failure := &diagnose.Finding{Cause: err.Error()}
		if len(findings) == 0 {
			failure.Fix = "run again with DAPL_DBG_TYPE=0xffff for the provider's own account"
		}
		return probed{Findings: append(findings, failure)}
	}
	if finding := host.Unfit(rank.Provider, false); finding != nil {
		return probed{Abilities: abilities, Findings: []*diagnose.Finding{finding}}
	}
	result := probed{Usable: true, Abilities: abilities}
	if at := slices.Index(abilities.Features, featureUD); at >= 0 {
		if finding := host.Unfit(rank.Provider, true); finding != nil {
			abilities.Features = slices.Delete(abilities.Features, at, at+1)
			result.Findings = []*diagnose.Finding{{Cause: finding.Cause}}
		}
	}
	result.Findings = append(result.Findings, objections.Minor...)
	return result
}

func query(name string) (*Abilities, error) {
	ia, err := dapl.Open(name)
	if err != nil {
		return nil, err
	}
	attributes, err := ia.Query()
	if err = errors.Join(err, ia.Close()); err != nil {
		return nil, err
	}
	named := attributes.Provider.Specific
	abilities := &Abilities{Features: []string{}, Attributes: map[string]string{}}
	if attributes.IA.Extension == dapl.ExtensionIB {
		abilities.ExtensionVersion = attributes.IA.ExtensionVersion
	}
	for _, feature := range features {
		if named.True(feature.attribute) {
			abilities.Features = append(abilities.Features, feature.name)
		}
	}
	for _, attribute := range slices.Concat(named, attributes.IA.Transport) {
		abilities.Attributes[attribute.Name] = attribute.Value
	}
	return abilities, nil
}

func runAlone[R any](ctx context.Context, job worker.Job[struct{}, R], target *launch.Target,
	options Options) (*launch.Outcome[R], error) {
	return launch.Run(ctx, job, launch.Spec{Targets: []*launch.Target{target}, Ranks: 1, Timeout: options.Timeout},
		struct{}{})
}

// survey lists the devices in a worker, since a driver can crash or hang as a provider can.
func survey(ctx context.Context, options Options) diagnose.Host {
	outcome, err := runAlone(ctx, surveyJob, &launch.Target{Host: launch.Local{}}, options)
	if err == nil {
		err = judge.Err(outcome.Facts, judge.Rules{})
	}
	if err != nil {
		host := diagnose.SurveyWithoutDevices()
		host.VerbsError = err.Error()
		return host
	}
	return outcome.Results[0]
}

func probeConfigured(ctx context.Context, options Options, line datconf.Entry, entry *Entry) {
	probe(ctx, options, entry, &launch.Target{
		Provider: entry.Provider, Entry: line.String() + "\n",
		Libraries: launch.Libraries{DAT: options.DATLibrary}, Host: launch.Local{},
	})
}

func probeSoft(ctx context.Context, options Options, line datconf.Entry) Entry {
	entry := Entry{Provider: line.Provider()}
	entry.Software = true
	if target, err := launch.Resolve(line.Name, launch.Libraries{DAT: options.DATLibrary}); err != nil {
		entry.fail(Unusable, err.Error(), "")
	} else {
		probe(ctx, options, &entry, target)
	}
	return entry
}

func probe(ctx context.Context, options Options, entry *Entry, target *launch.Target) {
	outcome, err := runAlone(ctx, probeJob, target, options)
	if err != nil {
		entry.fail(Unusable, err.Error(), "")
		return
	}
	rank, result := outcome.Ranks[0], outcome.Results[0]
	switch {
	case rank.Fate == worker.Hung:
		entry.fail(Hang, fmt.Sprintf("opening, querying and closing it did not finish in %v", options.Timeout),
			"allow more with --timeout; for cma, write an interface in place of a host name; `dmesg` shows a stuck driver")
	case rank.Crashed():
		entry.fail(Crash, "its process died: "+rank.Ending(),
			"reinstall the provider, or get a backtrace for its maintainers from "+diagnose.Command("check -P NAME"))
	case rank.Err != nil:
		entry.fail(Unusable, rank.Err.Error(), "")
	case result.Usable:
		entry.Verdict, entry.Findings = Usable, result.Findings
	default:
		entry.Verdict, entry.Findings = Unusable, result.Findings
	}
	if entry.Abilities = result.Abilities; entry.Abilities != nil {
		entry.Abilities.Path = rank.Mapped.Provider
	}
	if entry.Verdict != Usable {
		entry.Output = excerpt(rank.Output)
	}
}

func (e *Entry) fail(verdict Verdict, cause, fix string) {
	e.Verdict, e.Findings = verdict, []*diagnose.Finding{{Cause: cause, Fix: fix}}
}

// excerpt keeps the start of a worker's output, which is where the provider names its trouble.
func excerpt(output string) string {
	const kept = 6
	if mask := os.Getenv("DAPL_DBG_TYPE"); mask != "" && mask != "0" {
		return output // The user asked for it.
	}
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool {
		return strings.TrimSpace(line) == ""
	})
	return strings.Join(lines[:min(kept, len(lines))], "\n")
}
