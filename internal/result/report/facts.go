package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
)

// Fact is one labelled thing that a report says of its run.
type Fact struct{ Name, Value string }

func stated(facts ...Fact) []Fact {
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" })
}

func runFacts[R any](run *result.Run[R]) []Fact {
	env := run.Environment
	var started, seed, cpu string
	if !run.Started.IsZero() {
		started = run.Started.UTC().Format("2006-01-02 15:04:05 UTC")
	}
	if run.Seed != 0 {
		seed = fmt.Sprint(run.Seed)
	}
	if env.CPU != "" {
		cpu = fmt.Sprintf("%d × %s", env.CPUs, env.CPU)
	}
	return stated(
		Fact{"dtestx", env.Version}, Fact{"host", env.Host}, Fact{"kernel", strings.TrimSpace(env.Kernel + " " + env.Arch)},
		Fact{"system", env.OS}, Fact{"processor", cpu}, Fact{"started", started}, Fact{"seed", seed},
		Fact{"arguments", strings.Join(run.Arguments, " ")}, Fact{"stopped", stopped(run)},
	)
}

// stopped is empty for a run that did all that was asked.
func stopped[R any](run *result.Run[R]) string {
	if !run.Partial {
		return ""
	}
	return cmp.Or(run.Stopped, "stopped early")
}

// providerFacts leaves out the host and its kernel where they are those of env.
func providerFacts(p result.ProviderInfo, env result.Environment) []Fact {
	if p.Host == env.Host {
		p.Host, p.Kernel = "", ""
	}
	return stated(
		Fact{"library", cmp.Or(p.Path, p.Library)}, Fact{"build id", cmp.Or(p.BuildID, "unknown")},
		Fact{"device", device(p)}, Fact{"host", p.Host}, Fact{"kernel", p.Kernel},
		Fact{"libdat2", p.DATLibrary}, Fact{"libdat2 id", p.DATBuildID}, Fact{"settings", settings(p.Settings)},
	)
}

// device never says "hardware": a kernel's device may be Soft-RoCE.
func device(p result.ProviderInfo) string {
	var notes []string
	if p.Software {
		notes = append(notes, "software fabric")
	}
	if p.Hardware != "" {
		notes = append(notes, p.Hardware)
	}
	if len(notes) == 0 {
		return p.Device
	}
	return fmt.Sprintf("%s (%s)", p.Device, strings.Join(notes, ", "))
}

// ProviderLine names a provider's library, build and device on one line.
func ProviderLine(p result.ProviderInfo) string {
	library, build := cmp.Or(p.Path, p.Library), cmp.Or(p.BuildID, "unknown")
	if p.Traits != 0 {
		build += " (" + p.Traits.String() + ")"
	}
	return Line(fmt.Sprintf("%s: %s, build %s, on %s", p.Name, library, build, device(p)))
}

func settings(values map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name])
	}
	return strings.Join(pairs, " ")
}

func rankName(log result.RankLog) string {
	name := fmt.Sprintf("rank %d", log.Rank)
	if log.Role != "" {
		name += " (" + log.Role + ")"
	}
	if log.Host != "" {
		name += " on " + log.Host
	}
	return name
}

// outcome is the one word that sums up a run. A run that is cut short or tests nothing has not passed.
func outcome(run *result.Run[result.Case], tally result.Tally) (word string, as result.Verdict) {
	switch {
	case tally.Fails(run.Strict):
		return "failed", result.Fail
	case run.Partial:
		return "incomplete", result.Known
	case tally[result.Pass]+tally[result.Fixed]+tally[result.Known] == 0:
		return "nothing ran", result.Known
	}
	return "passed", result.Pass
}

func casesOf(provider string, cases []result.Case) []result.Case {
	var own []result.Case
	for _, c := range cases {
		if c.Provider == provider {
			own = append(own, c)
		}
	}
	return own
}

// settled returns one result for each case and provider, in an order that does not depend on
// which finished first.
func settled(run *result.Run[result.Case]) []result.Case {
	cases, providers := result.Fold(run.Results), result.ProviderNames(run)
	slices.SortStableFunc(cases, func(a, b result.Case) int {
		byProvider := slices.Index(providers, a.Provider) - slices.Index(providers, b.Provider)
		return cmp.Or(strings.Compare(a.Case, b.Case), byProvider)
	})
	return cases
}
