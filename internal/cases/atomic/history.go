package atomic

import (
	"fmt"
	"slices"
)

// step is an operation that was carried out, with the value that it found.
type step struct{ Old, New uint64 }

// sequential returns an error unless one order of all steps takes a word from first to last, with
// each step finding what the one before left, and each requester's steps in their own order. Steps
// must never bring back a value that the word had before.
func sequential(first, last uint64, requesters [][]step) error {
	pending := slices.Clone(requesters)
	for value := first; ; {
		changer := -1
		for i := range pending {
			// Those that change nothing can only go before the one that does.
			for len(pending[i]) > 0 && pending[i][0] == (step{value, value}) {
				pending[i] = pending[i][1:]
			}
			if len(pending[i]) == 0 || pending[i][0].Old != value {
				continue
			}
			if changer >= 0 {
				return fmt.Errorf("requesters %d and %d both changed the word from %#x", changer, i, value)
			}
			changer = i
		}
		if changer < 0 {
			return finished(value, last, pending)
		}
		value, pending[changer] = pending[changer][0].New, pending[changer][1:]
	}
}

func finished(value, last uint64, pending [][]step) error {
	for i, steps := range pending {
		if len(steps) > 0 {
			return fmt.Errorf("requester %d found %#x, but the history stops at %#x", i, steps[0].Old, value)
		}
	}
	if value != last {
		return fmt.Errorf("the word holds %#x, but the history ends at %#x", last, value)
	}
	return nil
}
