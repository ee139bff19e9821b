package scenario

import (
	"iter"
	"reflect"
	"slices"

	"github.com/daplharness/dtestx/internal/preload/fault"
)

// Shrink returns a scenario as small as it could make s while fails held. It stops when no single
// simplification keeps the failure.
func Shrink(s Scenario, fails func(Scenario) bool) Scenario {
	for progress := true; progress; {
		progress = false
		for _, simplify := range []func(Scenario) iter.Seq[Scenario]{fewerCycles, fewerSessions, fewerFaults, fewerTransfers, plainer} {
			for smaller := true; smaller; {
				smaller = false
				for candidate := range simplify(s) {
					if candidate = candidate.compact(); !reflect.DeepEqual(candidate, s) && fails(candidate) {
						s, smaller, progress = candidate, true, true
						break
					}
				}
			}
		}
	}
	return s
}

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

// without yields items less one run of them: all, each half, each quarter, and so on to each one.
func without[V any](items []V) iter.Seq[[]V] {
	return func(yield func([]V) bool) {
		for size := len(items); size > 0; size /= 2 {
			for from := 0; from < len(items); from += size {
				if !yield(slices.Concat(items[:from], items[min(from+size, len(items)):])) {
					return
				}
			}
		}
	}
}

func fewerCycles(s Scenario) iter.Seq[Scenario] {
	return func(yield func(Scenario) bool) {
		for _, s.Cycles = range []int{1, min(s.Cycles, MinWatchedCycles), (s.Cycles + 1) / 2} {
			if !yield(s) {
				return
			}
		}
	}
}

func fewerSessions(s Scenario) iter.Seq[Scenario] {
	return func(yield func(Scenario) bool) {
		for s.Sessions = range without(s.Sessions) {
			if len(s.Sessions) > 0 && !yield(s) {
				return
			}
		}
	}
}

// fewerFaults also moves the faults to the first match, without which no earlier session could go.
func fewerFaults(s Scenario) iter.Seq[Scenario] {
	return func(yield func(Scenario) bool) {
		first := s
		first.Faults = nil
		for _, spec := range s.Faults {
			first.Faults = append(first.Faults, atFirstMatch(spec))
		}
		for s.Faults = range without(s.Faults) {
			if !yield(s) {
				return
			}
		}
		for _, session := range first.Sessions {
			alone := first
			alone.Sessions = []Session{session}
			if len(first.Faults) > 0 && !yield(alone) {
				return
			}
		}
	}
}

func fewerTransfers(s Scenario) iter.Seq[Scenario] {
	return func(yield func(Scenario) bool) {
		for i, session := range s.Sessions {
			for session.Transfers = range without(session.Transfers) {
				if !yield(s.with(i, session)) {
					return
				}
			}
		}
	}
}

func plainer(s Scenario) iter.Seq[Scenario] {
	return func(yield func(Scenario) bool) {
		for i := range s.Sessions {
			for _, change := range []func(*Session){
				func(s *Session) { s.Start, s.Client, s.Private = 0, 1, 0 },
				func(s *Session) { s.Hasty, s.EarlyFree = false, false },
				func(s *Session) { s.End = ClientDisconnects },
				(*Session).shortenTransfers,
			} {
				session := s.Sessions[i]
				if change(&session); !yield(s.with(i, session)) {
					return
				}
			}
		}
	}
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
