package atomics

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/ucm"
)

// script is one atomic test. Each side sets its own word, and then in each round operates on the
// peer's. Pairs are indexed by role.
type script struct {
	kind    dapl.ExtensionType
	initial [2]uint64
	rounds  []round
}

type round struct {
	operations [2]operation
	// pause is how long the C tool sleeps after it.
	pause time.Duration
}

// operation adds operand, or swaps it in if the word equals compare.
type operation struct{ compare, operand uint64 }

// apply returns what the operation must leave in word.
func (o operation) apply(kind dapl.ExtensionType, word uint64) uint64 {
	switch {
	case kind == dapl.ExtFetchAndAdd:
		return word + o.operand
	case word == o.compare:
		return o.operand
	}
	return word
}

// firstPause is how long the C tool sleeps after it has set its word.
const firstPause = time.Second

// The C tool's scripts. Its server's comparison misses.
var (
	swapsWithC = script{dapl.ExtCmpAndSwap, [2]uint64{0x12345, 0x54321}, []round{
		{[2]operation{ucm.Server: {0x654321, 0x6789A}, ucm.Client: {0x12345, 0x98765}}, 2 * time.Second},
	}}
	addsWithC = script{dapl.ExtFetchAndAdd, [2]uint64{0x10, 0x100}, []round{
		{[2]operation{ucm.Server: {operand: 0x100}, ucm.Client: {operand: 0x10}}, time.Second},
		{[2]operation{ucm.Server: {operand: 0x100}, ucm.Client: {operand: 0x10}}, time.Second},
	}}
)

// The words of two links. Their bytes all differ, so that a wrong byte order shows.
const (
	serverWord uint64 = 0xFEDC_BA98_F654_3210
	clientWord uint64 = 0x8123_4567_89AB_CDEF
	topBit     uint64 = 1 << 63
)

var (
	// Two misses, by the highest bit and by the lowest, and then a hit that flips every bit.
	swaps = script{dapl.ExtCmpAndSwap, [2]uint64{serverWord, clientWord}, []round{
		{operations: [2]operation{
			ucm.Server: {clientWord ^ topBit, serverWord}, ucm.Client: {serverWord ^ topBit, clientWord},
		}},
		{operations: [2]operation{ucm.Server: {clientWord ^ 1, serverWord}, ucm.Client: {serverWord ^ 1, clientWord}}},
		{operations: [2]operation{ucm.Server: {clientWord, ^clientWord}, ucm.Client: {serverWord, ^serverWord}}},
	}}
	// A carry out of the low half, a sum that wraps around, and the addition of -1.
	adds = script{dapl.ExtFetchAndAdd, [2]uint64{serverWord, clientWord}, []round{
		{operations: [2]operation{ucm.Server: {operand: 0x8000_0001}, ucm.Client: {operand: 0x9000_0002}}},
		{operations: [2]operation{ucm.Server: {operand: serverWord}, ucm.Client: {operand: clientWord}}},
		{operations: [2]operation{ucm.Server: {operand: ^uint64(0)}, ucm.Client: {operand: ^uint64(0)}}},
	}}
)
