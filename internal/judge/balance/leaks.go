package balance

import (
	"fmt"

	"github.com/daplharness/dtestx/internal/preload/ledger"
)

// overdue reports whether the maker of a holding has had its last chance to free it. A provider
// has had it once every IA is closed; a program, once it exits. Whatever else was live when a
// process ended says nothing about the code.
func overdue(record ledger.Record, held ledger.Holding) bool {
	if record.Ending == ledger.Crashed {
		return false
	}
	if held.Made.During != ledger.InApplication && record.IAsOpened > 0 {
		return record.IAsOpen <= 0
	}
	return record.Ending == ledger.Exited
}

func leaksOf(record ledger.Record) (found []Finding) {
	for _, held := range record.Held {
		if held.Resource.IsObject() && overdue(record, held) {
			found = append(found, leak(held, "never destroyed"))
		}
	}
	return found
}

func residueOf(record ledger.Record) (found []Finding) {
	for _, held := range record.Held {
		if !held.Resource.IsObject() && overdue(record, held) {
			found = append(found, leak(held, "kept after the last dat_ia_close"))
		}
	}
	return found
}

func leak(held ledger.Holding, fate string) Finding {
	signature := fmt.Sprintf("%s made in %s and %s", nouns[held.Resource], held.Made.During, fate)
	return Finding{
		Kind: Leak, Resource: held.Resource, Count: held.Count, Bytes: held.Bytes, Made: &held.Made,
		Signature: signature, Text: signature + "\nmade " + held.Made.String(),
	}
}

// unjudged counts the live objects that are not known to be leaks.
func unjudged(record ledger.Record) (count int64) {
	for _, held := range record.Held {
		if held.Resource.IsObject() && !overdue(record, held) {
			count += held.Count
		}
	}
	return count
}
