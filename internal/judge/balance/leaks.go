package balance

import (
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/harness"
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
	return append(found, orphansOf(record)...)
}

// orphansOf finds the leaks that show before the last dat_ia_close: more verbs objects of a kind than there
// are DAT objects to hold them. It cannot tell which of them leaked, so it lists where each was made.
func orphansOf(record ledger.Record) (found []Finding) {
	for _, resource := range harness.Resources() {
		owners, owned := record.Owners[resource]
		if !owned {
			continue
		}
		if resource == harness.CQ {
			owners += record.IAsOpen // Endpoints without a dispatcher share one.
		}
		signature := nouns[resource] + " that no DAT object owns"
		orphans := Finding{Kind: Leak, Resource: resource, Count: -max(owners, 0), Signature: signature, Text: signature}
		for _, held := range record.Held {
			// A call that crashed had no chance to free what it made for a moment.
			cutShort := record.Crash != nil && record.Crash.During == held.Made.During
			if held.Resource == resource && !overdue(record, held) && !cutShort && !slices.Contains(unowned, held.Made.During) {
				orphans.Count += held.Count
				orphans.Text += "\nmade " + held.Made.String()
			}
		}
		if orphans.Count > 0 {
			found = append(found, orphans)
		}
	}
	return found
}

// unowned are the makers whose objects belong to the program, or to an adapter as a whole.
var unowned = []string{ledger.InApplication, "dat_ia_open", "dat_ib_open_query"}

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
