// Package atomic holds the cases of dat_ib_post_fetch_and_add and dat_ib_post_cmp_and_swap.
package atomic

import (
	"encoding/binary"
	"math"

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

func onBench(run func(*bench)) func(*suite.T) {
	return transfer.FetchAndAdd.OnLink(func(l transfer.Link) { run(newBench(l)) })
}

func newBench(l transfer.Link) *bench {
	return &bench{Link: l, words: l.Far.Buffer(benchSize), results: l.Near.Buffer(benchSize),
		wordAt: wordSize, resultAt: wordSize}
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
	word := func(value uint64) []byte { return binary.NativeEndian.AppendUint64(nil, value) }
	good := b.results.HoldsOnly("the result and its neighbours", b.resultAt, word(old))
	if !b.words.HoldsOnly("the word and its neighbours", b.wordAt, word(o.after(old))) || !good {
		b.T.Logf("the word held %#x; the operation was %#v", old, o)
	}
}

func init() {
	transfer.Register("atomic", transfer.FetchAndAdd, transfer.CmpAndSwap)
	suite.Register(
		suite.Case{Name: "atomic/add-all-bits", Basis: basis, Run: onBench(addAllBits),
			Rule: "Fetch-and-add uses all 64 bits of its operand, returns the old value, and changes no neighbour."},
		suite.Case{Name: "atomic/add-wraps", Basis: basis, Run: onBench(addWraps),
			Rule: "Fetch-and-add carries through every byte, and wraps round at 64 bits without a carry into the next word."},
		suite.Case{Name: "atomic/swap-hit", Basis: basis, Run: onBench(swapHit),
			Rule: "Compare-and-swap stores all 64 bits of the new value in a word that is equal, and returns the old value."},
		suite.Case{Name: "atomic/swap-miss", Basis: basis, Run: onBench(swapMiss),
			Rule: "Compare-and-swap leaves a word that differs in any one bit, still succeeds, and returns its value."},
		suite.Case{Name: "atomic/offsets", Basis: basis, Run: onBench(offsets),
			Rule: "Any aligned word of a region can be the target or take the result, the first and the last too."},
		suite.Case{Name: "atomic/misaligned", Basis: basis, Run: misaligned,
			Rule: "An atomic operation on a word that is not aligned to 8 bytes fails, and changes nothing."},
		suite.Case{Name: "atomic/sequence", Basis: basis, Run: onBench(sequence),
			Rule: "Atomic operations that are outstanding together take effect in the order posted."},
		suite.Case{Name: "atomic/after-write", Basis: basis, Run: onBench(afterWrite),
			Rule: "An atomic operation sees the RDMA write before it, and an RDMA read sees its effect, " +
				"in the same byte order."},
		suite.Case{Name: "atomic/failure-event", Basis: basis, Run: failureEvent,
			Rule: "The completion of a failed extension has the status DAT_IB_OP_ERR in its extension data."},
	)
}

// mixed has eight different bytes, so that any change of their order shows.
const mixed uint64 = 0x8192a3b4c5d6e7f8

func addAllBits(b *bench) {
	for bit := range 64 {
		b.check(mixed, add(1<<bit))
	}
	b.check(0, add(mixed))
	b.check(mixed, add(0))
}

func addWraps(b *bench) {
	for bits := 8; bits <= 64; bits += 8 {
		b.check(math.MaxUint64>>(64-bits), add(1))
	}
	b.check(math.MaxInt64, add(1))
	b.check(0, add(math.MaxUint64))
	b.check(mixed, add(math.MaxUint64))
	b.check(mixed, add(mixed))
}

func swapHit(b *bench) {
	for bit := range 64 {
		b.check(mixed, swap(mixed, 1<<bit))
	}
	for _, value := range []uint64{0, 1 << 31, 1 << 63, math.MaxUint64} {
		b.check(value, swap(value, mixed))
		b.check(mixed, swap(mixed, value))
	}
}

func swapMiss(b *bench) {
	for bit := range 64 {
		b.check(mixed, swap(mixed^1<<bit, 7))
	}
	b.check(mixed, swap(7, mixed)) // It would hit if the operands changed places.
	b.check(mixed, swap(0, 7))
	b.check(0, swap(1<<32, 7))
	b.check(1<<32, swap(0, 7))
}

func offsets(b *bench) {
	for b.wordAt = 0; b.wordAt < benchSize; b.wordAt += wordSize {
		b.resultAt = benchSize - wordSize - b.wordAt
		b.check(mixed, add(3))
		b.check(mixed, swap(mixed, 3))
	}
}

func misaligned(t *suite.T) {
	s := transfer.FetchAndAdd.Subject(t)
	for _, by := range []int{1, 4} {
		for _, o := range []operation{add(1), swap(0x0101010101010101*fixture.Blank, 1)} {
			b := newBench(s.Link())
			b.wordAt += by
			if err := transfer.Invalid(func() error { return b.post(o, 1) }); err != nil {
				t.ErrorIs("the post", err, dapl.ErrInvalidParameter)
			} else {
				b.Near.Request.Finished(1, dapl.StatusRemoteResponder)
				b.Broken()
			}
			b.words.Untouched("the words")
			b.results.Untouched("the result")
		}
	}
}

func sequence(b *bench) {
	value := mixed
	b.words.SetWord(b.wordAt, value)
	var olds []uint64
	for i := range benchSize / wordSize {
		operand := b.T.Rand().Uint64()
		o := []operation{add(operand), swap(value, operand), swap(^value, operand)}[i%3]
		b.resultAt = i * wordSize
		b.T.Must(b.post(o, uint64(i)))
		olds, value = append(olds, value), o.after(value)
	}
	for i, old := range olds {
		b.Near.Sent(uint64(i))
		fixture.Same(b.T, "a result", old, b.results.Word(i*wordSize))
	}
	fixture.Same(b.T, "the word", value, b.words.Word(b.wordAt))
}

func afterWrite(b *bench) {
	word, local := b.words.Remote(b.wordAt, wordSize), b.Near.Buffer(2*wordSize)
	local.SetWord(0, mixed)
	b.T.Must(b.Near.PostRDMAWrite(1, 0, word, local.Segment(0, wordSize)))
	b.T.Must(b.post(add(0x0108), 2))
	b.T.Must(b.Near.PostRDMARead(3, dapl.CompletionBarrierFence, word, local.Segment(wordSize, wordSize)))
	for cookie := range uint64(3) {
		b.Near.Sent(cookie + 1)
	}
	fixture.Same(b.T, "the result", mixed, b.results.Word(b.resultAt))
	fixture.Same(b.T, "what was read back", mixed+0x0108, local.Word(wordSize))
}

func failureEvent(t *suite.T) {
	m := transfer.FetchAndAdd.Link(t).Move(wordSize)
	m.Run()
	m = m.Again()
	if violation := m.Spoil(); m.Admitted(violation) {
		suite.Equal(t, "extension status", dapl.ExtOpErr, m.Ends(violation.Status).Extension.Status)
		m.Broken()
	}
	m.Unmoved()
}
