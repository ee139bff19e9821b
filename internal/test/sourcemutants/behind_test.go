//go:build mutants

package sourcemutants

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/known"
)

// setting is what the bugs of one control run share.
type setting struct {
	library  string
	thorough bool
}

func (b secondBug) setting() setting { return setting{b.In, b.Thorough} }

// TestBehind requires each bug of testdata/bugs/behind to fail a case in which its finding is excused without it.
func TestBehind(t *testing.T) {
	l, bugs := openLane(t), loadSecondBugs(t)
	wanted, err := regexp.Compile(*bugNames)
	require.NoError(t, err)
	maps.DeleteFunc(bugs, func(name string, b secondBug) bool {
		return b.Nothing != "" || !chosen(b.In) || !wanted.MatchString(name) && !wanted.MatchString(b.Behind)
	})
	patterns := map[setting][]string{}
	for _, b := range bugs {
		patterns[b.setting()] = append(patterns[b.setting()], b.patterns()...)
	}
	subjects, controls := map[setting]*subject{}, map[setting][]result.Case{}
	for key := range patterns {
		s := l.build(t, key.library)
		s.thorough = key.thorough
		selection := "^(" + strings.ReplaceAll(strings.Join(patterns[key], "|"), "*", ".*") + ")$"
		ran, cases := check(t, nil, append(s.flags(s.library.Path), "--run", selection)...)
		require.NotEmpty(t, cases, ran)
		subjects[key], controls[key] = s, cases
	}
	admitted := 0
	var total score
	var hunts errgroup.Group
	hunts.SetLimit(*atOnce)
	for _, name := range slices.Sorted(maps.Keys(bugs)) {
		b := bugs[name]
		suspects := b.suspects(controls[b.setting()])
		if !assert.NotEmpty(t, suspects, "%s: on the unchanged build, %s is excused in no case", name, b.Behind) {
			continue
		}
		try, err := l.plant(t, subjects[b.setting()], l.parse(t, name, b.Edits), func() []string { return suspects })
		if !assert.NoError(t, err, name) {
			continue
		}
		hunts.Go(func() error {
			outcome := try()
			l.mu.Lock()
			defer l.mu.Unlock()
			total.add(t, fmt.Sprintf("%s %s behind %s", b.In, name, b.Behind), outcome, b.Invisible)
			if b.Missed != "" {
				admitted++
				assert.NotEqual(t, caught, outcome.Fate, "%s: this reason is wrong: %s", name, b.Missed)
			}
			return nil
		})
	}
	_ = hunts.Wait()
	fmt.Printf("bugs behind findings: %d caught, %d missed, %d invisible\n", total.caught, total.missed, total.invisible)
	assert.LessOrEqual(t, total.missed, admitted, "more were missed than the data admits")
}

// suspects returns those of the bug's cases in which its finding fired, and nothing else failed.
func (b secondBug) suspects(control []result.Case) []string {
	var names []string
	for _, c := range control {
		own := slices.ContainsFunc(b.patterns(), func(p string) bool { return known.Pattern(p).Matches(c.Case) })
		fired := slices.ContainsFunc(slices.Concat(c.Failures, c.Excused), func(f result.Failure) bool {
			return f.Finding == b.Behind
		})
		if own && (fired || b.Elsewhere != "") && !c.Verdict.Fails(false) {
			names = append(names, c.Case)
		}
	}
	return names
}
