package report

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/result"
)

func TestEveryViewSaysWhatKnownFindingsDid(t *testing.T) {
	finding := result.Finding{ID: "x", Title: "t", Class: result.CrashOrLeak, Fired: true}
	known := result.Case{
		Provider: "p", Case: "a/known", Verdict: result.Known, Reason: finding.String(),
		Findings: []result.Finding{finding}, Unchecked: []string{"the ledger" + markup, "the rest"},
	}
	again := result.Case{Provider: "p", Case: "a/again", Verdict: result.Known, Findings: known.Findings}
	excused := result.Case{
		Provider: "p", Case: "a/pass", Verdict: result.Pass, Excused: []result.Failure{{Signature: markup, Finding: "y"}},
	}
	run := &caseRun{Results: []result.Case{known, again, excused}}
	for _, view := range []func(io.Writer, *caseRun) error{WriteHTML, WriteJUnit} {
		assert.Contains(t, render(t, view, run), " (y)")
	}
	for _, text := range []string{shown(t, run, true), render(t, WriteHTML, run), render(t, WriteJUnit, run)} {
		assertNoControls(t, text)
		for _, want := range []string{
			"x [crash-or-leak]: t", "the rest", "1 crash-or-leak", "2 things in 1 known result", "in 1 result",
		} {
			assert.Contains(t, text, want)
		}
	}
}
