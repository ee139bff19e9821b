package sourcemutants

import (
	"cmp"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result/known"
)

// secondBug is an entry of testdata/bugs/behind: a bug on the path of a known finding.
type secondBug struct {
	// Behind is the finding's id.
	Behind string
	// In is the library. The default is the finding's first provider.
	In string
	// Cases stand in for the finding's own. One that shows everywhere may list none.
	Cases []string
	What  string
	// Edits are as daplsource.Tree.ParseEdit reads them.
	Edits []string
	// Elsewhere is the case that catches the bug, if the finding's own cannot.
	Elsewhere string
	// Invisible is the reason that no program can tell the bug from the finding.
	Invisible string
	// Missed is the reason that the lane cannot catch a bug that a program could see.
	Missed string
	// Thorough means that the finding shows only under --thorough.
	Thorough bool
	// Nothing is the reason that no bug can lie behind the finding. Such an entry has no edits.
	Nothing string

	finding *known.Finding
}

func builtinFindings(t *testing.T) []*known.Finding {
	set, err := known.Load()
	require.NoError(t, err)
	return slices.DeleteFunc(slices.Clone(set.Findings()), func(f *known.Finding) bool { return f.Retired })
}

func loadSecondBugs(t *testing.T) map[string]secondBug {
	bugs, findings := map[string]secondBug{}, builtinFindings(t)
	for _, file := range decodeAll[map[string]secondBug](t, "bugs/behind") {
		for name, b := range file {
			require.NotContains(t, bugs, name, "two bugs have one name")
			at := slices.IndexFunc(findings, func(f *known.Finding) bool { return f.ID == b.Behind })
			require.GreaterOrEqual(t, at, 0, "%s: there is no finding %q", name, b.Behind)
			b.finding = findings[at]
			b.In = cmp.Or(b.In, b.finding.Matches[0].Providers[0])
			bugs[name] = b
		}
	}
	return bugs
}

// patterns returns the cases that must catch the bug. A bug in libdat2 is tried on those of ucm.
func (b secondBug) patterns() []string {
	if b.Elsewhere != "" {
		return []string{b.Elsewhere}
	}
	patterns, provider := slices.Clone(b.Cases), b.In
	if provider == "dat" {
		provider = "ucm"
	}
	for _, match := range b.finding.Matches {
		if b.Cases == nil && !match.Everywhere() && slices.Contains(match.Providers, provider) {
			patterns = append(patterns, string(match.Case))
		}
	}
	return patterns
}

var crashOrHang = regexp.MustCompile(`(^|: )(crash|hang)(: |$)`)

func TestEachFindingHasASecondBug(t *testing.T) {
	listed := map[string]bool{}
	for name, b := range loadSecondBugs(t) {
		listed[b.Behind] = true
		if b.Nothing != "" {
			assert.Empty(t, b.Edits, name)
			continue
		}
		assert.NotEmpty(t, b.What, name)
		assert.NotEmpty(t, b.Edits, name)
		assert.NotEmpty(t, b.patterns(), "%s: the finding lists no case for %s", name, b.In)
	}
	for _, finding := range builtinFindings(t) {
		goesOn := slices.ContainsFunc(finding.Matches, func(m known.Match) bool {
			return m.Build == 0 && !crashOrHang.MatchString(string(m.Signature)) // The lane makes plain builds.
		})
		if goesOn && !listed[finding.ID] {
			t.Errorf("the cases of %s go on: add a bug behind it to testdata/bugs/behind", finding.ID)
		}
	}
}
