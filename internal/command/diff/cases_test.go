package diff

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
)

func runOf(cases ...result.Case) *result.Run[result.Case] {
	return &result.Run[result.Case]{Results: cases}
}

// trendOf is empty if the case is unchanged.
func trendOf(t *testing.T, was, is result.Case) Trend {
	was.Provider, was.Case, is.Provider, is.Case = "p", "a/b", "p", "a/b"
	r, err := Cases(runOf(was), runOf(is), Selection{})
	require.NoError(t, err)
	require.Equal(t, 1, r.Unchanged+len(r.Changes))
	if r.Unchanged == 1 {
		return ""
	}
	return r.Changes[0].Trend
}

func TestEveryChangeOfVerdict(t *testing.T) {
	trends := map[rune]Trend{'=': "", '+': Better, '-': Worse, 'f': Failing}
	// The columns are the new verdict: pass, fixed, skip, known, fail, hang, crash.
	for was, row := range map[result.Verdict]string{
		result.Pass:  "==-----",
		result.Fixed: "==-----",
		result.Skip:  "++=----",
		result.Known: "++-=---",
		result.Fail:  "++--f--",
		result.Hang:  "++--ff-",
		result.Crash: "++--fff",
	} {
		for i, mark := range row {
			is := result.Verdicts[i]
			assert.Equal(t, trends[mark], trendOf(t, result.Case{Verdict: was}, result.Case{Verdict: is}), "%s -> %s", was, is)
		}
	}
}

func TestChangesUnderOneVerdict(t *testing.T) {
	figure := func(n float64) result.Case {
		return result.Case{Verdict: result.Pass, Figures: result.Figures{"peak": n}}
	}
	failing := func(signature string) result.Case {
		return result.Case{Verdict: result.Fail, Failures: []result.Failure{{Signature: signature}}}
	}
	known := func(id, signature string, amount float64, intermittent bool) result.Case {
		c := result.Case{Verdict: result.Known,
			Findings: []result.Finding{{ID: id, Intermittent: intermittent, Fired: signature != ""}}}
		if signature != "" {
			c.Failures = []result.Failure{{Signature: signature, Amount: amount, Finding: id}}
		}
		return c
	}
	quietRace := result.Case{Verdict: result.Pass, Findings: []result.Finding{{ID: "x", Intermittent: true}}}
	excused := result.Case{Verdict: result.Pass, Excused: []result.Failure{{Signature: "a", Finding: "x"}}}
	for why, test := range map[string]struct {
		was, is result.Case
		want    Trend
	}{
		"figure grew":             {figure(0), figure(1), Worse},
		"figure fell":             {figure(2), figure(1), Better},
		"figure held":             {figure(2), figure(2), ""},
		"figure gone":             {figure(2), result.Case{Verdict: result.Pass}, Gone},
		"same failure":            {failing("a"), failing("a"), Failing},
		"other failure":           {failing("a"), failing("b"), Worse},
		"leak grew below ceiling": {known("x", "leak", 1, false), known("x", "leak", 2, false), Worse},
		"other finding":           {known("x", "a", 0, false), known("y", "b", 0, false), Worse},
		"finding renamed":         {known("x", "a", 0, false), known("y", "a", 0, false), ""},
		"varying signature":       {known("x", "got 1", 0, false), known("x", "got 2", 0, false), ""},
		"race fired after a pass": {quietRace, known("x", "a", 0, true), ""},
		"pass after a race":       {known("x", "a", 0, true), quietRace, ""},
		"new race after a pass":   {quietRace, known("y", "a", 0, true), Worse},
		"excused in passing":      {result.Case{Verdict: result.Pass}, excused, ""},
		"race fired":              {known("x", "", 0, true), known("x", "a", 0, true), ""},
		"race did not fire":       {known("x", "a", 0, true), known("x", "", 0, true), ""},
	} {
		assert.Equal(t, test.want, trendOf(t, test.was, test.is), why)
	}
}

func TestReport(t *testing.T) {
	on := func(provider, name string, verdict result.Verdict) result.Case {
		return result.Case{Provider: provider, Case: name, Verdict: verdict}
	}
	before := runOf(on("p", "a/same", result.Pass), on("p", "a/gone", result.Pass), on("p", "a/flaky", result.Pass),
		on("p", "a/mended", result.Fail), on("q", "a/same", result.Pass), on("q", "a/gone", result.Pass))
	after := runOf(on("p", "a/same", result.Pass), on("p", "a/flaky", result.Hang), on("p", "a/flaky", result.Pass),
		on("p", "a/mended", result.Pass), on("p", "b/\x1b[2J", result.Pass), on("p", "b/bad", result.Crash))
	after.Partial = true
	before.Environment.Kernel, after.Environment.Kernel = "Linux 6.1", "Linux 6.6"
	r, err := Cases(before, after, Selection{})
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, r.WriteText(&text))
	assert.Equal(t, `kernel: Linux 6.1 -> Linux 6.6
the new run is partial: what it did not reach counts as gone

BETTER
  a/mended on p: fail -> pass

NEW
  b/\x1b[2J on p: pass

GONE
  a/gone on p: was pass
  all 2 cases on q: the new run has no result for this provider

WORSE
  a/flaky on p: pass -> hang; flaky: 1 pass, 1 hang
  b/bad on p: new case: crash

4 regressions: 1 better, 1 new, 2 gone, 2 worse, 1 unchanged
`, text.String())

	r, err = Cases(before, after, Selection{Matches: []string{"p"}, Run: regexp.MustCompile("same|mended")})
	require.NoError(t, err)
	assert.Equal(t, [2]int{0, 1}, [2]int{r.Regressions(), r.Unchanged})
	_, err = Cases(before, after, Selection{Run: regexp.MustCompile("nothing")})
	assert.ErrorContains(t, err, "no result to compare")
}
