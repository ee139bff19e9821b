package ud

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
)

// Order is a way to free a resolution's CM object and address handle.
type Order int

// The orders.
const (
	// Safe is Table's: cm_free, then ah_free only if that succeeded.
	Safe Order = iota
	// CMThenAH is the C dtestx's: cm_free, then ah_free whatever it returned.
	CMThenAH
	AHThenCM
	CMOnly
	AHOnly
	// Never leaves both to dat_ep_free.
	Never
)

var orderNames = []string{"safe", "cm-then-ah", "ah-then-cm", "cm-only", "ah-only", "never"}

func (o Order) valid() bool { return o >= 0 && int(o) < len(orderNames) }

func (o Order) String() string {
	if !o.valid() {
		return fmt.Sprintf("Order(%d)", int(o))
	}
	return orderNames[o]
}

// free frees a resolution, and calls use at the last moment when its address handle must still work.
// The results of the freeing calls go to the table's Frees, since a refusal is something to measure.
func (o Order) free(table *Table, ep *dapl.EP, established dapl.ExtensionEvent, use func() error) error {
	handle := entry{ep: ep, ah: established.RemoteAH}
	if o == Safe || o == CMThenAH || o == CMOnly {
		handle, _ = table.freeCM(ep, established)
	}
	if err := use(); err != nil {
		return err
	}
	if o != Safe {
		handle.owned = table.canFree && o != CMOnly && o != Never
	}
	_ = table.freeAH(handle)
	switch o {
	case AHThenCM:
		_, _ = table.freeCM(ep, established)
	case AHOnly, Never:
		table.Frees.CM.NotCalled++
	}
	return nil
}
