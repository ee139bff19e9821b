//go:build mutants

package sourcemutants

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/test/cmutate"
)

// coverageTarget is the percentage of the reachable lines that the cases must reach.
const coverageTarget = 90

// line is a line of source on which a site starts.
type line struct {
	file, function string
	number         int
	reached        bool
	// dead is the reason that nothing can reach it, if the data has one.
	dead string
}

// lines merges the sites of each line. As with gcov, a line is reached if any part of it is.
func (s *subject) lines(t *testing.T, listed invisibles) []line {
	sites := slices.SortedStableFunc(slices.Values(s.sites), func(a, b *site) int {
		return cmp.Or(cmp.Compare(a.file, b.file), a.Line()-b.Line())
	})
	var lines []line
	for _, at := range slices.DeleteFunc(sites, func(at *site) bool { return at.Function == "" }) {
		found := line{at.file, at.Function, at.Line(), len(at.cases) > 0, listed.whyDead(s.name, at)}
		if found.reached && found.dead != "" {
			t.Errorf("%s: %s reaches %s:%d, so this reason is wrong: %s", s.name, at.cases[0], at.file, at.Line(), found.dead)
		}
		if last := len(lines) - 1; last >= 0 && lines[last].file == found.file && lines[last].number == found.number {
			lines[last].reached = lines[last].reached || found.reached
		} else {
			lines = append(lines, found)
		}
	}
	return lines
}

// whyDead says why a site never runs, or is empty. A message for the log goes with the statement after it.
func (all invisibles) whyDead(provider string, at *site) string {
	dead := slices.DeleteFunc(slices.Clone(all), func(entry invisible) bool { return !entry.Dead })
	reason := dead.reason(provider, at, cmutate.Change{Line: at.Line()})
	if reason == "" && at.logs && at.next != nil && len(at.cases) == 0 {
		return dead.whyDead(provider, at.next)
	}
	return reason
}

// printLines prints a row for each function.
func printLines(heading string, lines []line) {
	fmt.Printf("\n%s", heading)
	for i, l := range lines {
		if i == 0 || l.file != lines[i-1].file || l.function != lines[i-1].function {
			fmt.Printf("\n  %s %s:", l.file, l.function)
		}
		fmt.Print(" ", l.number)
	}
	fmt.Println()
}

// TestCoverage reports what check --thorough reaches. No case may reach code that is listed as dead.
func TestCoverage(t *testing.T) {
	l, listed := openLane(t), loadInvisibles(t)
	table := fmt.Sprintf("%-8s %6s %8s %12s %7s %13s\n",
		"provider", "lines", "reached", "unreachable", "of all", "of reachable")
	for _, name := range chosenProviders() {
		s := l.parsed(t, name)
		s.thorough = true
		s.learn(l.kept(t, name+"-thorough", func() footprints { return s.record(t) }))
		all := s.lines(t, listed)
		unreached := slices.DeleteFunc(slices.Clone(all), func(l line) bool { return l.reached })
		byReason := map[string][]line{}
		for _, l := range unreached {
			byReason[l.dead] = append(byReason[l.dead], l)
		}
		for _, reason := range slices.Sorted(maps.Keys(byReason)) {
			if reason != "" {
				printLines(name+", unreachable. "+reason, byReason[reason])
			}
		}
		printLines(name+", not reached.", byReason[""])
		reached, missed := len(all)-len(unreached), len(byReason[""])
		share := 100 * float64(reached) / float64(reached+missed)
		table += fmt.Sprintf("%-8s %6d %8d %12d %6.1f%% %12.1f%%\n",
			name, len(all), reached, len(unreached)-missed, 100*float64(reached)/float64(len(all)), share)
		assert.GreaterOrEqual(t, share, float64(coverageTarget), "%s: too few of the reachable lines are reached", name)
	}
	fmt.Print("\n", table)
}
