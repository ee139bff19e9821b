// Package check lets a module outside this one add cases of its own to the regression suite. Its
// main calls [Main], and is then the whole dtestx command: `check` runs the new cases beside the
// built-in ones, in fresh processes, under the ledger, with known findings and every report.
package check

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/cli"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
)

// Case is one rule, and the code that checks it.
type Case struct {
	// Name is "area/behaviour", in lower case with hyphens. Choose an area of your own.
	Name string
	// Rule says in a sentence what must hold, and Basis who says so, such as "dat_pz_free(3DAT)".
	Rule, Basis string
	// Ranks is the number of processes that run the case together. Zero means one.
	Ranks int
	// Env holds settings of the provider, which win over the caller's.
	Env map[string]string
	// Fault is a --fault specification. The case does not pass unless every fault in it fires.
	Fault string
	// Timeout is when the case counts as hung. Zero means 30 s.
	Timeout time.Duration
	Run     func(t T)
}

// T is one rank of a running case. A failure's signature, which known findings match, is made of the
// step, the "what" and the actual value: keep addresses and counters out of them.
type T struct{ t *suite.T }

// Main adds the cases to the suite and runs the command line. It does not return. Call it first in
// main: the workers are this same program.
func Main(cases ...Case) {
	for _, c := range cases {
		added := suite.Case{
			Name: c.Name, Rule: c.Rule, Basis: suite.Basis(c.Basis), Ranks: c.Ranks, Env: c.Env, Fault: c.Fault,
			Timeout: c.Timeout,
		}
		if c.Run != nil {
			added.Run = func(t *suite.T) {
				t.NeedsOneProcess("a case of another module places its ends itself, with Ranks")
				c.Run(T{t})
			}
		}
		err := added.Validate()
		if _, taken := suite.Find(c.Name); taken {
			err = fmt.Errorf("two cases are named %s", c.Name)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(exit.CannotRun)
		}
		suite.Register(added)
	}
	cli.Main()
}

// Provider is the provider under test. Open it by its Name.
func (t T) Provider() harness.Provider { return t.t.Provider }

// Group joins the ranks of the case.
func (t T) Group() harness.Group { return t.t.Group() }

// Wait returns a context for awaiting something that must happen. It heeds --timeout-scale.
func (t T) Wait() context.Context { return t.t.Wait() }

// Qualifier returns a connection qualifier that nothing else on this host uses.
func (t T) Qualifier() uint64 { return t.t.Qualifier() }

// Snapshot is what the ledger sees this process hold now. It is a harness.Snapshotter.
func (t T) Snapshot() (harness.Snapshot, error) { return ledger.Snapshot() }

// Step names what the case does next. Failures, crashes and hangs are reported under it.
func (t T) Step(name string) { t.t.Step(name) }

// Cleanup registers a function to run, last first, once every rank has finished.
func (t T) Cleanup(clean func()) { t.t.Cleanup(clean) }

// Must fails the case and stops it if err is not nil.
func (t T) Must(err error) { t.t.Must(err) }

// Errorf fails the case and goes on. The formatted detail is not part of the signature.
func (t T) Errorf(what, format string, args ...any) { t.t.Errorf(what, format, args...) }

// Skipf stops the case on every rank, because of what the device or the set-up lacks.
func (t T) Skipf(format string, args ...any) { t.t.Skipf(format, args...) }

// Equal fails the case unless got is want, and goes on.
func Equal[V comparable](t T, what string, want, got V) bool {
	return suite.Equal(t.t, what, want, got)
}
