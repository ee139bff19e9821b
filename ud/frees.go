package ud

import (
	"errors"
	"fmt"
	"strings"

	"github.com/daplharness/dtestx/dapl"
)

// Calls counts the results of one of the freeing functions.
type Calls struct {
	Succeeded      int `json:"succeeded"`
	NotImplemented int `json:"not_implemented"`
	Failed         int `json:"failed"`
	// NotCalled counts the objects that were left to dat_ep_free.
	NotCalled int `json:"not_called"`
}

// count notes a result, and returns it unless it says that the provider lacks the function.
func (c *Calls) count(err error) error {
	switch {
	case err == nil:
		c.Succeeded++
	case errors.Is(err, dapl.ErrNotImplemented):
		c.NotImplemented++
		return nil
	default:
		c.Failed++
	}
	return err
}

func (c Calls) String() string {
	parts := []string{fmt.Sprintf("%d called", c.Succeeded+c.NotImplemented+c.Failed)}
	for _, part := range []struct {
		n    int
		what string
	}{
		{c.Succeeded, "succeeded"}, {c.NotImplemented, "not implemented"},
		{c.Failed, "failed"}, {c.NotCalled, "left to dat_ep_free"},
	} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.n, part.what))
		}
	}
	return strings.Join(parts, ", ")
}

// Frees records what became of each resolution's CM object and address handle. A success is only
// the provider's word: the ledger shows what was really destroyed.
type Frees struct {
	CM Calls `json:"cm_free"`
	AH Calls `json:"ah_free"`
}
