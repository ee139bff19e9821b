package datconf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/base/lazy"
)

// mostPieces is the most lines into which an entry is taken to be broken.
const mostPieces = 3

var (
	deviceAndPort = lazy.Regexp(`^\S+ \d+$`)
	// byHarm has the effects of a faulty line, the worst last.
	byHarm = []Effect{Skips, Overruns, Stops, Corrupts}
)

// unwrap reports whether the first lines are each faulty, and together one entry, as an editor or a mail
// program leaves it. The problem lacks its place.
func unwrap(lines []string) (Problem, bool) {
	problem, joined := Problem{Effect: Skips}, []string{""}
	for i, line := range lines[:min(len(lines), mostPieces)] {
		anotherLibrary := strings.Contains(line, ".so") && strings.Contains(joined[0], ".so")
		if r, _ := meant(line); r.cause == "" || anotherLibrary {
			break
		}
		if effect := readLine(line).effect; slices.Index(byHarm, effect) > slices.Index(byHarm, problem.Effect) {
			problem.Effect = effect
		}
		// The break may have taken the place of a space, or be in the middle of a word.
		piece, starts := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(line), `\`)), joined
		joined = nil
		for _, start := range starts {
			joined = append(joined, start+" "+piece, start+piece)
		}
		if problem.Corrected = likeliest(joined); i > 0 && problem.Corrected != nil {
			problem.Name, problem.Wrapped, problem.Cause = problem.Corrected.Name, i, "the entry goes on in the next line"
			if i > 1 {
				problem.Cause = fmt.Sprintf("the entry goes on in the next %d lines", i)
			}
			return problem, true
		}
	}
	return Problem{}, false
}

// likeliest returns the entry of the first line that has one, but prefers one with a device and a port.
func likeliest(lines []string) (first *Entry) {
	for _, line := range lines {
		r, _ := meant(line)
		if r.entry != nil && deviceAndPort().MatchString(r.entry.Params) {
			return r.entry
		}
		if first == nil {
			first = r.entry
		}
	}
	return first
}
