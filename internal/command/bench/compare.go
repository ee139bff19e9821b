package bench

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"

	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/command/diff"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// Criteria say when a difference counts: if it is both large and unlikely to be chance.
type Criteria struct {
	// Threshold is how much longer the same work may take, as a fraction.
	Threshold float64
	// Alpha is the level of the Mann-Whitney U test.
	Alpha float64
}

// Comparison is the outcome of Compare.
type Comparison struct {
	diff.Report
	before, after *result.Run[Result]
	// olds and news are the results that were selected.
	olds, news []Result
	// untested lists the slowdowns that have too few samples to be told from chance.
	untested []string
}

// Decode returns the run in a file that bench wrote. Each result must be whole.
func Decode(file *result.File) (*result.Run[Result], error) {
	run, err := result.Decode[Result](file)
	if err != nil {
		return nil, err
	}
	type key struct{ provider, subject string }
	seen := map[key]bool{}
	for i := range run.Results {
		r := &run.Results[i]
		samples := r.Samples
		if len(samples) == 0 {
			samples = []Figures{r.Figures}
		}
		if r.Test.Kind() == 0 || r.Bytes < 0 || len(samples) > measure.MaxCount || seen[key{r.Provider, r.subject()}] {
			return nil, fmt.Errorf("%s: result %d is a duplicate, or not one that bench writes (its test is %.40q)", file.Path,
				i+1, r.Test)
		}
		seen[key{r.Provider, r.subject()}], r.Samples = true, nil
		h := headlineOf(r.Test)
		for _, sample := range samples {
			if sample.Overhead = nil; r.Test.Kind() == measure.Bandwidth {
				sample.Times = nil
			}
			if h.of(&sample) <= 0 || sample.Times == nil && r.Test.Kind() != measure.Bandwidth {
				return nil, fmt.Errorf("%s: a sample of %s has no %s", file.Path, r.subject(), h.name)
			}
			r.Samples = append(r.Samples, sample)
		}
		r.summarise()
	}
	return run, nil
}

// Compare compares each size of two runs by the test's headline figure.
func Compare(before, after *result.Run[Result], selection diff.Selection, criteria Criteria) (*Comparison, error) {
	pairs, err := diff.PairProviders(providersOf(before), providersOf(after), selection.Matches)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Report: diff.Report{Notes: diff.Notes(before, after, pairs)}, before: before, after: after}
	for _, pair := range pairs {
		olds, news := selected(before, pair.Old, selection), selected(after, pair.New, selection)
		c.olds, c.news = append(c.olds, olds...), append(c.news, news...)
		for _, old := range olds {
			if is := find(news, old.subject()); is != nil {
				c.judge(&old, is, criteria)
			} else {
				c.change(diff.Gone, cmp.Or(pair.New, pair.Old), &old, "the new run did not measure it")
			}
		}
		for _, is := range news {
			if h := headlineOf(is.Test); find(olds, is.subject()) == nil {
				c.change(diff.New, pair.New, &is, number(h.of(&is.Figures))+" "+h.unit)
			}
		}
	}
	if len(c.olds) == 0 {
		return nil, errors.New("the old run has no result to compare with")
	}
	return c, nil
}

// Inconclusive is an error if the only slowdowns are those that lack the samples for a verdict.
func (c *Comparison) Inconclusive() error {
	if len(c.untested) == 0 || c.Regressions() > 0 {
		return nil
	}
	return fmt.Errorf("too few samples to tell a slowdown from chance, so run both with a higher --count "+
		"(5 is enough at the default --alpha): %s",
		strings.Join(c.untested, "; "))
}

func (c *Comparison) judge(old, is *Result, criteria Criteria) {
	h := headlineOf(old.Test)
	was, now := h.of(&old.Figures), h.of(&is.Figures)
	longer := was / now
	if h.cost {
		longer = now / was
	}
	c.noteSettings(old.Settings, is.Settings)
	p := chance(each(old.Samples, h.of), each(is.Samples, h.of))
	detail := fmt.Sprintf("%s -> %s %s (%+.1f%%, p=%.3f, n=%d+%d)",
		number(was), number(now), h.unit, 100*(now/was-1), p, len(old.Samples), len(is.Samples))
	switch slower, faster := longer > 1+criteria.Threshold, 1/longer > 1+criteria.Threshold; {
	case slower && p <= criteria.Alpha:
		c.change(diff.Worse, is.Provider, is, detail)
	case faster && p <= criteria.Alpha:
		c.change(diff.Better, is.Provider, is, detail)
	case slower && leastChance(len(old.Samples), len(is.Samples)) > criteria.Alpha:
		c.untested = append(c.untested, is.subject()+": "+detail)
		c.Notes = append(c.Notes, "slower, with too few samples to tell: "+is.subject()+": "+detail)
	case slower:
		c.Notes = append(c.Notes, "slower, but within the noise: "+is.subject()+": "+detail)
		fallthrough
	default:
		c.Unchanged++
	}
}

// chance is the two-sided p-value of the Mann-Whitney U test.
func chance(a, b []float64) float64 {
	thresholds := &benchmath.DefaultThresholds
	return benchmath.AssumeNothing.Compare(benchmath.NewSample(a, thresholds), benchmath.NewSample(b, thresholds)).P
}

// leastChance is the p-value of samples that do not overlap at all: 2 in (m+n choose m).
func leastChance(m, n int) float64 {
	p := 2.0
	for i := 1; i <= m; i++ {
		p *= float64(i) / float64(n+i)
	}
	return p
}

func (c *Comparison) noteSettings(was, is Settings) {
	note := fmt.Sprintf("settings: %s, %s -> %s, %s", was.manner(), was.queues(), is.manner(), is.queues())
	if was != is && !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

func (c *Comparison) change(trend diff.Trend, provider string, r *Result, detail string) {
	c.Changes = append(c.Changes, diff.Change{Trend: trend, Provider: provider, Subject: r.subject(), Detail: detail})
}

func providersOf(run *result.Run[Result]) (providers []diff.Provider) {
	for _, r := range run.Results {
		info, _ := run.Environment.Provider(r.Provider)
		if provider := (diff.Provider{Name: r.Provider, Kind: info.Kind}); !slices.Contains(providers, provider) {
			providers = append(providers, provider)
		}
	}
	return providers
}

func selected(run *result.Run[Result], provider string, selection diff.Selection) []Result {
	return slices.DeleteFunc(slices.Clone(run.Results), func(r Result) bool {
		return r.Provider != provider || selection.Run != nil && !selection.Run.MatchString(r.subject())
	})
}

func find(results []Result, subject string) *Result {
	if i := slices.IndexFunc(results, func(r Result) bool { return r.subject() == subject }); i >= 0 {
		return &results[i]
	}
	return nil
}

// Comparison is Compare for the diff command. It plots both runs in plot's HTML file.
func (c Criteria) Comparison(plot *report.Files) diff.Comparison {
	return func(before, after *result.File, selection diff.Selection) (*diff.Report, error) {
		was, oldErr := Decode(before)
		is, newErr := Decode(after)
		if err := cmp.Or(oldErr, newErr); err != nil {
			return nil, err
		}
		compared, err := Compare(was, is, selection, c)
		if err != nil {
			return nil, err
		}
		return &compared.Report, cmp.Or(plot.Write(report.Views{HTML: compared.WriteHTML}), compared.Inconclusive())
	}
}
