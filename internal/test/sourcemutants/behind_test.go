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

// TestBehind requires each bug of testdata/bugs/behind to fail a case in which its finding is excused without it.
func TestBehind(t *testing.T) {
	l, bugs := openLane(t), loadSecondBugs(t)
	wanted, err := regexp.Compile(*bugNames)
	require.NoError(t, err)
	maps.DeleteFunc(bugs, func(name string, b secondBug) bool {
		return b.Nothing != "" || !chosen(b.In) || !wanted.MatchString(name) && !wanted.MatchString(b.Behind)
	})
	patterns := map[string][]string{}
	for _, b := range bugs {
		patterns[b.In] = append(patterns[b.In], b.patterns()...)
	}
	subjects, controls := map[string]*subject{}, map[string][]result.Case{}
	for name := range patterns {
		s := l.build(t, name)
		selection := "^(" + strings.ReplaceAll(strings.Join(patterns[name], "|"), "*", ".*") + ")$"
		ran, cases := check(t, nil, append(s.flags(s.library.Path), "--run", selection)...)
		require.NotEmpty(t, cases, ran)
		subjects[name], controls[name] = s, cases
	}
	var total score
	var hunts errgroup.Group
	hunts.SetLimit(*atOnce)
	for _, name := range slices.Sorted(maps.Keys(bugs)) {
		b := bugs[name]
		suspects := b.suspects(controls[b.In])
		if !assert.NotEmpty(t, suspects, "%s: on the unchanged build, %s is excused in no case", name, b.Behind) {
			continue
		}
		try, err := l.plant(t, subjects[b.In], l.parse(t, name, b.Edits), func() []string { return suspects })
		if !assert.NoError(t, err, name) {
			continue
		}
		hunts.Go(func() error {
			outcome := try()
			l.mu.Lock()
			defer l.mu.Unlock()
			total.add(t, fmt.Sprintf("%s %s behind %s", b.In, name, b.Behind), outcome, b.Invisible)
			return nil
		})
	}
	_ = hunts.Wait()
	fmt.Printf("bugs behind findings: %d caught, %d missed, %d invisible\n", total.caught, total.missed, total.invisible)
	assert.Zero(t, total.missed)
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
