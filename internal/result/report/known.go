package report

import (
	"fmt"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
)

// knownFacts sums up what known findings did to a run.
func knownFacts(cases []result.Case) []Fact {
	classes, seen := result.ClassTally{}, map[string]bool{}
	var gaps, cutShort, excused int
	for _, c := range cases {
		for _, finding := range c.Findings {
			if finding.Fired && !seen[finding.ID] {
				seen[finding.ID] = true
				classes[finding.Class]++
			}
		}
		if c.Verdict == result.Known && len(c.Unchecked) > 0 {
			gaps, cutShort = gaps+len(c.Unchecked), cutShort+1
		}
		if len(c.Excused) > 0 {
			excused++
		}
	}
	facts := stated(Fact{"known findings", classes.String()})
	if cutShort > 0 {
		text := fmt.Sprintf("%s in %s", Plural(gaps, "thing"), Plural(cutShort, "known result"))
		facts = append(facts, Fact{"left unchecked", text})
	}
	if excused > 0 {
		facts = append(facts, Fact{"excused in passing", "in " + Plural(excused, "result")})
	}
	return facts
}

// unchecked is a remark to follow a case's reason.
func unchecked(c result.Case) string {
	if len(c.Unchecked) == 0 {
		return ""
	}
	return "; left unchecked: " + strings.Join(c.Unchecked, "; ")
}

// excuses has a line for each failure that was excused in passing.
func excuses(c result.Case) string {
	var lines []string
	for _, failure := range c.Excused {
		lines = append(lines, Line(fmt.Sprintf("%s (%s)", failure.Sized(), failure.Finding)))
	}
	return strings.Join(lines, "\n")
}
