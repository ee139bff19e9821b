package result

import (
	"fmt"
	"slices"
	"strings"
)

// Verdict is the outcome of one case on one provider.
type Verdict string

// The verdicts.
const (
	Pass  Verdict = "pass"
	Fixed Verdict = "fixed" // passed, though a known finding says that it fails
	Skip  Verdict = "skip"
	Known Verdict = "known" // failed only as known findings say
	Fail  Verdict = "fail"
	Hang  Verdict = "hang"
	Crash Verdict = "crash"
)

// Verdicts lists every verdict, from the best to the worst.
var Verdicts = []Verdict{Pass, Fixed, Skip, Known, Fail, Hang, Crash}

// Valid reports whether v is one of Verdicts.
func (v Verdict) Valid() bool { return slices.Contains(Verdicts, v) }

// Passed reports whether the case ran and everything held.
func (v Verdict) Passed() bool { return v == Pass || v == Fixed }

// Fails reports whether v fails a run. So does a verdict that was never set.
func (v Verdict) Fails(strict bool) bool {
	return !v.Passed() && v != Skip && (v != Known || strict)
}

// Worse reports whether v is worse than other. A verdict that is not valid is the worst.
func (v Verdict) Worse(other Verdict) bool {
	return other.Valid() && (!v.Valid() || slices.Index(Verdicts, v) > slices.Index(Verdicts, other))
}

// Tally counts verdicts.
type Tally map[Verdict]int

// Count tallies cases.
func Count(cases []Case) Tally {
	tally := Tally{}
	for i := range cases {
		tally[cases[i].Verdict]++
	}
	return tally
}

// Fails reports whether any verdict counted fails a run.
func (t Tally) Fails(strict bool) bool {
	for verdict, n := range t {
		if n > 0 && verdict.Fails(strict) {
			return true
		}
	}
	return false
}

// String is like "12 pass, 1 skip, 2 fail".
func (t Tally) String() string {
	var parts []string
	for _, verdict := range Verdicts {
		if t[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", t[verdict], verdict))
		}
	}
	return strings.Join(parts, ", ")
}
