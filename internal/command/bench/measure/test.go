// Package measure runs one side of a benchmark, through DAT or on verbs. It knows nothing of processes or output.
package measure

import (
	"slices"

	"github.com/daplharness/dtestx/dapl"
)

// Kind is what a test measures.
type Kind int

// The kinds of test. The zero value is that of an unknown test.
const (
	Bandwidth Kind = iota + 1
	Latency
	// Rate is the number of connections, address handles or registrations a second.
	Rate
)

// Test names a benchmark.
type Test string

// The tests.
const (
	WriteBW   Test = "write-bw"
	ReadBW    Test = "read-bw"
	SendBW    Test = "send-bw"
	AtomicBW  Test = "atomic-bw"
	WriteLat  Test = "write-lat"
	ReadLat   Test = "read-lat"
	SendLat   Test = "send-lat"
	AtomicLat Test = "atomic-lat"
	Connect   Test = "connect"
	Resolve   Test = "resolve"
	Register  Test = "register"
)

type definition struct {
	test      Test
	kind      Kind
	operation dapl.Operation
}

var definitions = []definition{
	{WriteBW, Bandwidth, dapl.OpRDMAWrite}, {ReadBW, Bandwidth, dapl.OpRDMARead},
	{SendBW, Bandwidth, dapl.OpSend}, {AtomicBW, Bandwidth, dapl.OpFetchAdd},
	{WriteLat, Latency, dapl.OpRDMAWrite}, {ReadLat, Latency, dapl.OpRDMARead},
	{SendLat, Latency, dapl.OpSend}, {AtomicLat, Latency, dapl.OpFetchAdd},
	{test: Connect, kind: Rate}, {test: Resolve, kind: Rate}, {test: Register, kind: Rate},
}

// Names lists the tests.
func Names() (names []string) {
	for _, d := range definitions {
		names = append(names, string(d.test))
	}
	return names
}

func (t Test) definition() definition {
	if i := slices.IndexFunc(definitions, func(d definition) bool { return d.test == t }); i >= 0 {
		return definitions[i]
	}
	return definition{}
}

// Kind is zero if there is no such test.
func (t Test) Kind() Kind { return t.definition().kind }

// Atomic reports whether the test works on one 64-bit word.
func (t Test) Atomic() bool { return t == AtomicBW || t == AtomicLat }

// Sized reports whether the user chooses the test's sizes.
func (t Test) Sized() bool { return !t.Atomic() && t != Connect && t != Resolve }

// Sends reports whether each transfer takes one of the peer's receives.
func (t Test) Sends() bool { return t == SendBW || t == SendLat }

func (t Test) writes() bool { return t == WriteBW || t == WriteLat }

// fetches reports whether each transfer brings data back.
func (t Test) fetches() bool { return t.Atomic() || t == ReadBW || t == ReadLat }

// pingPong reports whether the server answers each transfer, so that latency is half a round trip.
func (t Test) pingPong() bool { return t == SendLat || t == WriteLat }
