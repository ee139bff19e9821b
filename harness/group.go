package harness

import (
	"context"
	"fmt"
)

// Group joins the ranks of one test, out of band: nothing that it carries crosses the provider.
//
// Barrier and Exchange are collective. Every rank makes the same calls in the same order, one at
// a time, with the same names; ranks that are out of step get an error. Once a rank has failed or
// died, they return a *RankError.
type Group interface {
	// Rank is this member's number, from 0.
	Rank() int
	// Size is the number of ranks.
	Size() int
	// Barrier returns when every rank has reached it.
	Barrier(ctx context.Context, name string) error
	// Exchange contributes data, and returns what each rank contributed, indexed by rank.
	Exchange(ctx context.Context, name string, data []byte) ([][]byte, error)
	// Fail tells every rank that this one has failed. The first failure in the group wins.
	Fail(cause error)
	// Context is cancelled, with a *RankError as its cause, when any rank fails or dies.
	// Waits on the provider should use it, so that they end as soon as they are pointless.
	Context() context.Context
}

// RankError tells which rank of a group failed or died, and why.
type RankError struct {
	Rank int
	// Reason is text from that rank, or says how it was lost.
	Reason string
	// Lost is true if the rank went away without a word.
	Lost bool
}

func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %s", e.Rank, e.Reason) }
