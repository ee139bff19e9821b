package ud

import (
	"cmp"

	"github.com/daplharness/dtestx/dapl"
)

// Table keeps one address handle for each local endpoint and remote index, and frees the rest.
//
// It frees in the one order that is safe on every provider: first the CM object, and only if that
// succeeded the address handle. Where cm_free is not implemented (scm) the handle still belongs to
// the CM object, and dat_ep_free would destroy it a second time. Before extension version 209
// neither function exists, and none is called.
type Table struct {
	// Frees is the record so far.
	Frees Frees

	canFree bool
	kept    []entry
	byKey   map[tableKey]dapl.AddressHandle
}

type tableKey struct {
	ep    *dapl.EP
	index uint32
}

// entry is an address handle, and whether it is the consumer's to free.
type entry struct {
	ep    *dapl.EP
	ah    dapl.AddressHandle
	owned bool
}

// NewTable makes a table for a provider with that IAAttr.ExtensionVersion.
func NewTable(extensionVersion int) *Table {
	return &Table{canFree: extensionVersion >= dapl.UDFreeVersion, byKey: map[tableKey]dapl.AddressHandle{}}
}

// Keep takes the established event of a connect from ep. It frees the CM object, and keeps the
// address handle unless it has one for ep and index already.
func (t *Table) Keep(ep *dapl.EP, index uint32, established dapl.ExtensionEvent) error {
	key := tableKey{ep, index}
	if _, duplicate := t.byKey[key]; duplicate {
		return t.Discard(ep, established)
	}
	kept, err := t.freeCM(ep, established)
	t.byKey[key], t.kept = kept.ah, append(t.kept, kept)
	return err
}

// Discard takes an established event whose address handle is not needed, and frees both objects.
func (t *Table) Discard(ep *dapl.EP, established dapl.ExtensionEvent) error {
	unwanted, err := t.freeCM(ep, established)
	return cmp.Or(err, t.freeAH(unwanted))
}

// Lookup returns the address handle that leads from ep to the remote index.
func (t *Table) Lookup(ep *dapl.EP, index uint32) (dapl.AddressHandle, bool) {
	ah, found := t.byKey[tableKey{ep, index}]
	return ah, found
}

// Len is the number of address handles kept.
func (t *Table) Len() int { return len(t.kept) }

// Close frees the handles that were kept, and empties the table. Call it once their sends have
// completed, and before their endpoints are closed.
func (t *Table) Close() error {
	var first error
	for _, kept := range t.kept {
		first = cmp.Or(first, t.freeAH(kept))
	}
	t.kept = nil
	clear(t.byKey)
	return first
}

func (t *Table) freeCM(ep *dapl.EP, established dapl.ExtensionEvent) (entry, error) {
	handle := entry{ep: ep, ah: established.RemoteAH}
	if !t.canFree {
		t.Frees.CM.NotCalled++
		return handle, nil
	}
	err := ep.FreeCM(established.CM)
	handle.owned = err == nil
	return handle, t.Frees.CM.count(err)
}

func (t *Table) freeAH(handle entry) error {
	if !handle.owned {
		t.Frees.AH.NotCalled++
		return nil
	}
	return t.Frees.AH.count(handle.ep.FreeAH(handle.ah))
}
