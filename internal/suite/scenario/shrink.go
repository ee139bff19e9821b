package scenario

import (
	"reflect"
	"slices"

	"github.com/daplharness/dtestx/internal/preload/fault"
)

// Shrink returns a scenario as small as it could make s while fails held. It stops when no single
// simplification keeps the failure.
func Shrink(s Scenario, fails func(Scenario) bool) Scenario {
	for progress := true; progress; {
		progress = false
		for _, simplify := range simplifications {
			for candidates := simplify(s); len(candidates) > 0; {
				candidate := candidates[0].compact()
				if candidates = candidates[1:]; !reflect.DeepEqual(candidate, s) && fails(candidate) {
					s, candidates, progress = candidate, simplify(candidate), true
				}
			}
		}
	}
	return s
}

var simplifications = []func(Scenario) []Scenario{fewerCycles, fewerSessions, fewerFaults, fewerTransfers, plainer}

// compact renumbers the clients that have sessions, and moves the first session to tick 0.
func (s Scenario) compact() Scenario {
	var used []int
	first := MaxStart
	for _, session := range s.Sessions {
		used, first = append(used, session.Client), min(first, session.Start)
	}
	slices.Sort(used)
	used = slices.Compact(used)
	s.Clients, s.Sessions = len(used), slices.Clone(s.Sessions)
	for i := range s.Sessions {
		s.Sessions[i].Client, s.Sessions[i].Start = 1+slices.Index(used, s.Sessions[i].Client), s.Sessions[i].Start-first
	}
	return s
}

// without lists items less one run of them: all, each half, each quarter, and so on to each one.
func without[V any](items []V) (lists [][]V) {
	for size := len(items); size > 0; size /= 2 {
		for from := 0; from < len(items); from += size {
			lists = append(lists, slices.Concat(items[:from], items[min(from+size, len(items)):]))
		}
	}
	return lists
}

func fewerCycles(s Scenario) (simpler []Scenario) {
	for _, s.Cycles = range []int{1, min(s.Cycles, MinWatchedCycles), (s.Cycles + 1) / 2} {
		simpler = append(simpler, s)
	}
	return simpler
}

func fewerSessions(s Scenario) (simpler []Scenario) {
	for _, s.Sessions = range without(s.Sessions)[1:] {
		simpler = append(simpler, s)
	}
	return simpler
}

// fewerFaults also moves the faults to the first match, without which no earlier session could go.
func fewerFaults(s Scenario) (simpler []Scenario) {
	var first []string
	for _, spec := range s.Faults {
		first = append(first, atFirstMatch(spec))
	}
	for _, s.Faults = range without(s.Faults) {
		simpler = append(simpler, s)
	}
	for _, session := range pick(len(first) > 0, s.Sessions, nil) {
		s.Faults, s.Sessions = first, []Session{session}
		simpler = append(simpler, s)
	}
	return simpler
}

func fewerTransfers(s Scenario) (simpler []Scenario) {
	for i, session := range s.Sessions {
		for _, session.Transfers = range without(session.Transfers) {
			simpler = append(simpler, s.with(i, session))
		}
	}
	return simpler
}

func plainer(s Scenario) (simpler []Scenario) {
	for i, session := range s.Sessions {
		early, calm, usual, short := session, session, session, session
		early.Start, early.Client, early.Private = 0, 1, 0
		calm.Hasty, calm.EarlyFree = false, false
		usual.End = ClientDisconnects
		short.shortenTransfers()
		simpler = append(simpler, s.with(i, early), s.with(i, calm), s.with(i, usual), s.with(i, short))
	}
	return simpler
}

func (s *Session) shortenTransfers() {
	s.Transfers = slices.Clone(s.Transfers)
	for i := range s.Transfers {
		s.Transfers[i].Bytes, s.Transfers[i].Segments = wordSize, 1
	}
}

func (s Scenario) with(i int, session Session) Scenario {
	s.Sessions = slices.Clone(s.Sessions)
	s.Sessions[i] = session
	return s
}

func atFirstMatch(spec string) string {
	plan, err := fault.Parse(spec)
	if err != nil {
		return spec
	}
	for i := range plan.Wire {
		plan.Wire[i].When = fault.Nth(1)
	}
	return plan.String()
}
