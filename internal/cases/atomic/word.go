// Package atomic holds the cases of dat_ib_post_fetch_and_add and dat_ib_post_cmp_and_swap.
package atomic

import (
	"encoding/binary"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

const wordSize = transfer.WordSize

var basis = transfer.FetchAndAdd.Basis()

// operation is a fetch-and-add of operand, or a compare-and-swap to it.
type operation struct {
	swaps            bool
	compare, operand uint64
}

func add(operand uint64) operation           { return operation{operand: operand} }
func swap(compare, operand uint64) operation { return operation{true, compare, operand} }

// after is what the operation leaves in a word that held old.
func (o operation) after(old uint64) uint64 {
	switch {
	case !o.swaps:
		return old + o.operand
	case old == o.compare:
		return o.operand
	}
	return old
}

func (o operation) post(e *fixture.Endpoint, cookie uint64, word dapl.RemoteSegment, result dapl.Segment) error {
	if o.swaps {
		return e.PostCmpAndSwap(cookie, 0, word, o.compare, o.operand, result)
	}
	return e.PostFetchAndAdd(cookie, 0, word, o.operand, result)
}

// bench is a connection with a few words at each end.
type bench struct {
	transfer.Link
	words, results *fixture.Buffer
	// wordAt and resultAt are the offsets in use.
	wordAt, resultAt int
}

const benchSize = 32 * wordSize

func newBench(t *suite.T) *bench { return benchOn(transfer.FetchAndAdd.Link(t)) }

func benchOn(l transfer.Link) *bench {
	return &bench{Link: l, words: l.Far.Buffer(benchSize), results: l.Near.Buffer(benchSize), wordAt: wordSize, resultAt: wordSize}
}

func (b *bench) post(o operation, cookie uint64) error {
	return o.post(b.Near, cookie, b.words.Remote(b.wordAt, wordSize), b.results.Segment(b.resultAt, wordSize))
}

// check applies the operation to a word that holds old, and checks all memory at both ends.
func (b *bench) check(old uint64, o operation) {
	b.results.Clear()
	b.words.Clear().SetWord(b.wordAt, old)
	b.T.Must(b.post(o, old))
	b.Near.Sent(old)
	good := b.results.HoldsOnly("the result and its neighbours", b.resultAt, binary.NativeEndian.AppendUint64(nil, old))
	if !b.words.HoldsOnly("the word and its neighbours", b.wordAt, binary.NativeEndian.AppendUint64(nil, o.after(old))) || !good {
		b.T.Logf("the word held %#x; the operation was %#v", old, o)
	}
}
