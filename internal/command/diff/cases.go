package diff

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// Selection narrows a comparison. The zero value compares everything.
type Selection struct {
	// Matches are as for PairProviders.
	Matches []string
	// Run, if not nil, picks subjects by name.
	Run *regexp.Regexp
}

// Cases compares two runs of test cases.
func Cases(before, after *result.Run[result.Case], selection Selection) (*Report, error) {
	pairs, err := PairProviders(providersOf(before), providersOf(after), selection.Matches)
	if err != nil {
		return nil, err
	}
	r := &Report{Notes: Notes(before, after, pairs)}
	olds, news := index(before, selection.Run), index(after, selection.Run)
	baseline := 0
	for _, pair := range pairs {
		baseline += len(olds[pair.Old])
		r.addProvider(cmp.Or(pair.New, pair.Old), olds[pair.Old], news[pair.New])
	}
	if baseline == 0 {
		return nil, errors.New("the old run has no result to compare with")
	}
	return r, nil
}

func providersOf(run *result.Run[result.Case]) []Provider {
	var providers []Provider
	for _, name := range result.ProviderNames(run) {
		info, _ := run.Environment.Provider(name)
		providers = append(providers, Provider{name, info.Kind})
	}
	return providers
}

// index returns the selected results by provider and case.
func index(run *result.Run[result.Case], selected *regexp.Regexp) map[string]map[string]result.Case {
	all := map[string]map[string]result.Case{}
	for _, c := range result.Fold(run.Results) {
		if selected != nil && !selected.MatchString(c.Case) {
			continue
		}
		if all[c.Provider] == nil {
			all[c.Provider] = map[string]result.Case{}
		}
		all[c.Provider][c.Case] = c
	}
	return all
}

func (r *Report) addProvider(provider string, olds, news map[string]result.Case) {
	if len(news) == 0 && len(olds) > 1 {
		r.Changes = append(r.Changes, Change{Gone, provider, "all " + report.Plural(len(olds), "case"),
			"the new run has no result for this provider"})
		return
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(olds)), maps.Keys(news))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		was, inOld := olds[name]
		is, inNew := news[name]
		var s shift
		switch {
		case !inNew:
			s.add(Gone, "was %s", was.Verdict)
		case !inOld && is.Verdict.Fails(false):
			s.add(Worse, "new case: %s", describe(is))
		case !inOld:
			s.add(New, "%s", is.Verdict)
		default:
			s.compare(was, is)
		}
		if s.trend == "" {
			r.Unchanged++
			continue
		}
		r.Changes = append(r.Changes, Change{s.trend, provider, name, strings.Join(s.details, "; ")})
	}
}

// shift gathers the ways in which one case changed. Its trend is the gravest of theirs.
type shift struct {
	trend   Trend
	details []string
}

var gravity = []Trend{New, Better, Failing, Gone, Worse}

func (s *shift) add(trend Trend, format string, args ...any) {
	if slices.Index(gravity, trend) > slices.Index(gravity, s.trend) {
		s.trend = trend
	}
	if detail := fmt.Sprintf(format, args...); !slices.Contains(s.details, detail) {
		s.details = append(s.details, detail)
	}
}

func (s *shift) compare(was, is result.Case) {
	switch {
	case was.Verdict.Passed() && is.Verdict.Passed():
	case was.Verdict == result.Known && is.Verdict == result.Pass && onlyRaces(was, is):
	case was.Verdict == result.Pass && is.Verdict == result.Known && onlyRaces(is, was):
	case is.Verdict.Passed():
		s.add(Better, "%s -> %s", was.Verdict, is.Verdict)
	case was.Verdict.Fails(false) && is.Verdict.Fails(false) && !is.Verdict.Worse(was.Verdict):
		s.add(Failing, "%s -> %s", was.Verdict, describe(is))
		s.failures(was, is)
	case was.Verdict == is.Verdict:
		s.failures(was, is)
	default:
		// That includes a failure that became a skip or a known finding: it is hidden, not fixed.
		s.add(Worse, "%s -> %s", was.Verdict, describe(is))
	}
	if is.Flaky() && !was.Flaky() && s.trend != "" {
		s.add(s.trend, "flaky: %s", is.Rounds)
	}
	s.figures(was, is)
}

// onlyRaces reports whether all that one result shows are races which the result that passed lists too.
func onlyRaces(known, passed result.Case) bool {
	return len(passed.Findings) > 0 && !slices.ContainsFunc(known.Failures, func(failure result.Failure) bool {
		return !slices.ContainsFunc(passed.Findings, func(f result.Finding) bool {
			return f.ID == failure.Finding && f.Intermittent
		})
	})
}

// failures compares two results that both fail, or are both known.
func (s *shift) failures(was, is result.Case) {
	for _, finding := range is.Findings {
		at := slices.IndexFunc(was.Findings, func(f result.Finding) bool { return f.ID == finding.ID })
		if at >= 0 && was.Findings[at].Fired && !finding.Fired && !finding.Intermittent && is.Verdict == result.Known {
			s.add(Better, "no longer shows %s", finding.ID)
		}
	}
	if len(was.Failures)+len(was.Findings) == 0 {
		return // The old file does not say how the case failed.
	}
	amounts := map[string]float64{}
	for _, failure := range was.Failures {
		amounts[identity(failure)] = max(amounts[identity(failure)], failure.Amount)
	}
	for _, failure := range is.Failures {
		amount, seen := amounts[identity(failure)]
		switch {
		case slices.ContainsFunc(was.Findings,
			func(f result.Finding) bool { return f.ID == failure.Finding && f.Intermittent }):
			// A race that was already known may fire in one run and not in the other.
		case !seen && !slices.ContainsFunc(was.Failures,
			func(f result.Failure) bool { return f.Sized() == failure.Sized() }):
			s.add(Worse, "new failure: %s", failure.Sized())
		case seen && failure.Amount > amount:
			s.add(Worse, "%s grew from %v to %v", failure.Sized(), amount, failure.Amount)
		}
	}
}

// identity is the same for failures that one known finding covers with a wildcard, unless they
// have amounts, which are compared signature by signature.
func identity(f result.Failure) string {
	if f.Finding != "" && f.Amount == 0 {
		return "finding " + f.Finding
	}
	return f.Sized()
}

func (s *shift) figures(was, is result.Case) {
	for _, name := range slices.Sorted(maps.Keys(was.Figures)) {
		old := was.Figures[name]
		switch value, measured := is.Figures[name]; {
		case !measured && was.Verdict.Passed() && is.Verdict.Passed():
			s.add(Gone, "%s is no longer measured", name)
		case !measured:
		case value > old:
			s.add(Worse, "%s grew from %v to %v", name, old, value)
		case value < old:
			s.add(Better, "%s fell from %v to %v", name, old, value)
		}
	}
}

func describe(c result.Case) string {
	if c.Reason == "" {
		return string(c.Verdict)
	}
	return fmt.Sprintf("%s (%s)", c.Verdict, c.Reason)
}
