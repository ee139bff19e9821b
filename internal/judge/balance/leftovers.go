package balance

import (
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
)

// Leftover is residue in the form in which a case is judged by it. Blocks of each size are kept apart, and the
// amount does not follow the work done. So a leak that every case shows can be excused, and no other with it.
type Leftover struct {
	Signature string
	// Places says where it was made, one a line.
	Places string
	// Amount is the bytes for each DAT call of that name that allocated, or in all if a provider's thread did.
	// Descriptors and threads are counted.
	Amount float64
}

// Leftovers returns the residue of processes that ended of their own accord. The others may have been cut off
// while a provider's thread was still on its way out.
func Leftovers(records []ledger.Record) (list []Leftover) {
	for _, record := range records {
		if record.Ending != ledger.Exited {
			continue
		}
		first := len(list)
		for _, held := range record.Held {
			if held.Resource.IsObject() || !overdue(record, held) {
				continue
			}
			next := leftoverOf(held)
			i := slices.IndexFunc(list[first:], func(l Leftover) bool { return l.Signature == next.Signature })
			if i < 0 {
				list = append(list, next)
				continue
			}
			list[first+i].Amount += next.Amount
			list[first+i].Places += "\n" + next.Places
		}
	}
	return list
}

func leftoverOf(held ledger.Holding) Leftover {
	what, amount := nouns[held.Resource]+"s", float64(held.Count)
	if held.Resource == harness.HeapBlocks {
		amount = float64(held.Bytes) / float64(max(held.Calls, 1))
		if held.Bytes%held.Count == 0 {
			what += fmt.Sprintf(" of %d bytes", held.Bytes/held.Count)
		}
	}
	return Leftover{
		Signature: fmt.Sprintf("%s made in %s outlive the adapter", what, held.Made.During),
		Places:    fmt.Sprintf("%d made %s", held.Count, held.Made), Amount: amount,
	}
}
