// Package pair runs the tests of packages atomics and ud as a command: one side of a test, which
// meets its peer over TCP, or both sides as two ranks of one launch.
//
// Run and Query are the launcher's half. The rest runs in a worker.
package pair

import (
	"fmt"

	"github.com/daplharness/dtestx/atomics"
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/ud"
)

// Test is what the two sides must agree on.
type Test struct {
	// Endpoints is the number of UD endpoints, or 0 for the connected test.
	Endpoints int  `json:"ud_endpoints"`
	Multi     bool `json:"multi"`
	Bytes     int  `json:"bytes"`
}

// Given tells which parts of a Test the user chose. A server takes the others from its client.
type Given struct{ Endpoints, Multi, Bytes bool }

// Params tell a worker what to do.
type Params struct {
	session.Params
	Test  Test
	Given Given
	// Cycles is how often to run the test, each time from opening the adapter to closing it.
	Cycles   int
	Counters bool
}

// UD tells the datagram test from the connected one.
func (t Test) UD() bool { return t.Endpoints != 0 }

func (t Test) connected() atomics.Options { return atomics.Options{Bytes: t.Bytes} }
func (t Test) datagrams() ud.Options {
	return ud.Options{Endpoints: t.Endpoints, Multi: t.Multi, Bytes: t.Bytes}
}

// Validate refuses a test that no provider could run.
func (t Test) Validate() error {
	if t.UD() {
		return t.datagrams().Validate()
	}
	return t.connected().Validate()
}

func (t Test) check(attributes dapl.Attributes) error {
	if t.UD() {
		return t.datagrams().Check(attributes)
	}
	return t.connected().Check(attributes)
}

// String spells the test as flags.
func (t Test) String() string {
	flags := fmt.Sprintf("-b %d", t.Bytes)
	if t.Multi {
		flags = "-m " + flags
	}
	if t.UD() {
		flags = fmt.Sprintf("-U %d %s", t.Endpoints, flags)
	}
	return flags
}

// title is the C tool's name for the test.
func (t Test) title() string {
	if t.UD() {
		return "UD"
	}
	return "immed/atomic"
}

// caseName is the test's name in reports.
func (t Test) caseName() string {
	switch {
	case !t.UD():
		return "dtestx/connected"
	case t.Multi:
		return "dtestx/ud-multi"
	}
	return "dtestx/ud"
}
