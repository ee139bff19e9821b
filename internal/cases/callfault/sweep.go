// Package callfault holds the cases that fail one verbs call or one allocation of the provider.
//
// A sweep runs a scenario in fresh processes, failing its first call, then its second, and so on to
// the last. Each time the provider must report an error or recover, and must not crash, hang or leak.
package callfault

import (
	"maps"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// hangAfter is how long a call or an outcome may take. Nothing here needs more than milliseconds.
const hangAfter = 5 * time.Second

// A scenario opens an adapter, runs what is to be tested inside trap.around, and closes the adapter.
type scenario func(t *suite.T, trap *trap)

// trap holds the fault of one run. With no function it is harmless.
type trap struct {
	t     *suite.T
	fault ledger.Fault
	count ledger.FaultCount
	// end, if set, is the one whose call is to fail.
	end dapl.Object
	// stuck is true if the provider can no longer be opened, which has been reported.
	stuck bool
}

// around runs work with the fault armed.
func (trap *trap) around(step string, work func()) {
	t := trap.t
	t.Step(step)
	if trap.fault.Function == "" {
		work()
		return
	}
	t.ArmsFaults()
	fixture.AwaitRest(t) // What the provider's threads still do for the set-up would shift the count.
	disarm := fixture.ArmAt(t, trap.end, trap.fault)
	work()
	if trap.count = disarm(); trap.fired() {
		t.Step("after " + trap.count.Hit + " failed")
	}
}

// startAtRest starts a call that lets the threads which it has started fall asleep before the fault strikes, and
// keeps them waiting while it unwinds: the kernel wakes one that polls a device when that is closed. What they
// make of the failure then does not depend on how far they had come.
func (trap *trap) startAtRest(call func() error) *fixture.Call {
	if trap.fault.Function == "" || trap.fault.Function == ledger.Alloc { // Those threads allocate too.
		return fixture.Start(trap.t, call)
	}
	hold := fixture.HoldAtFault(trap.t, trap.fault)
	defer hold.Release()
	running := fixture.Start(trap.t, call)
	if hold.Catches(running) {
		defer fixture.HoldProviderHere(trap.t, "pthread_mutex_lock").Release()
		hold.Release()
		running.Stuck()
	}
	return running
}

func (trap *trap) fired() bool { return trap.count.Fired > 0 }

// excuses fails the case for an error that no fault explains.
func (trap *trap) excuses(err error) {
	if !trap.fired() {
		trap.t.Must(err)
	}
	_ = plausible(trap.t, err)
}

// plausible fails the case for an error that no failure of a call below the provider can mean.
func plausible(t *suite.T, err error) error {
	if err != nil {
		t.ErrorIs("the error", err, dapl.ErrInsufficientResources, dapl.ErrInternalError, dapl.ErrInvalidAddress,
			dapl.ErrInvalidState, dapl.ErrProviderNotFound)
	}
	return err
}

// wentNoFurther fails the case if the provider has given verbs what an earlier failure left it: the software device
// refuses that, where a real one crashes.
//
// A thread that has used freed memory is failed for that. What it calls then is chance: the descriptor that it polls
// may have been closed, and be one of the case's by now.
func wentNoFurther(t *suite.T) {
	record := stage.FromHost(ledger.Current())(t)
	inThread := func(i ledger.Incident) bool { return i.At.During == ledger.InProviderThread }
	astray := slices.ContainsFunc(record.Misuses, func(i ledger.Incident) bool {
		return i.Type == ledger.UseAfterFree && inThread(i)
	})
	for _, trouble := range record.Troubles {
		if astray && inThread(trouble) {
			continue
		}
		if trouble.Type == ledger.FailedCall && trouble.Code == "EINVAL" && t.Provider.Software {
			suite.Equal(t, "a call with an invalid argument", "none", trouble.Call)
		}
	}
}

// sweep describes a case.
type sweep struct {
	name, doing string
	// target is what is failed, and rank is where.
	target      string
	rank, ranks int
	needs       suite.Need
	only        suite.Only
	thorough    bool
	run         scenario
}

// quickResends lets ucm make up for a lost message soon. It still tries for longer than hangAfter.
var quickResends = map[string]string{"DAPL_UCM_REP_TIME": "40", "DAPL_UCM_RTU_TIME": "40", "DAPL_UCM_TIMER": "5"}

// settings keeps ucm from resending if the client is the one harmed. It loses no message, and a resend
// for a slow answer would be one more call to fail, in some runs only.
func (s sweep) settings() map[string]string {
	if s.rank == fixture.Client {
		return stage.PatientUCM()
	}
	return quickResends
}

func (s sweep) register() {
	what := "call of " + s.target
	switch s.target {
	case ledger.Alloc:
		what = "allocation"
	case ledger.AnySetup, ledger.AnyCall:
		what = "verbs or rdmacm call"
	}
	suite.Register(suite.Case{Name: "fault/call-" + s.name, Basis: suite.Robustness, Run: s.once,
		Ranks: s.ranks, Needs: s.needs, Only: s.only, Env: s.settings(), Thorough: s.thorough, Sweep: true,
		Rule: "Whichever " + what + " fails while " + s.doing +
			", the provider reports an error or recovers, with no crash, hang or leak."})
}

// registerFull sweeps the scenario over every verbs call, and again over every allocation. Only the
// sweeps over the quick targets are in the default run.
func (s sweep) registerFull(quick ...string) {
	s.target, s.thorough = ledger.AnySetup, !slices.Contains(quick, ledger.AnySetup)
	s.register()
	s.name, s.target, s.thorough = s.name+"-no-memory", ledger.Alloc, !slices.Contains(quick, ledger.Alloc)
	s.register()
}

// once runs the scenario unharmed, to learn what it leaves behind at best, and then with the fault.
func (s sweep) once(t *suite.T) {
	usual := fixture.Residue(t, func() { s.run(t, &trap{t: t}) })
	set := &trap{t: t}
	if t.Rank() == s.rank {
		set.fault = ledger.Fault{Function: s.target, Nth: t.Iteration()}
	}
	excess := fixture.Excess(fixture.Residue(t, func() { s.run(t, set) }), usual)
	if t.Rank() != s.rank {
		return
	}
	if !set.fired() {
		t.EndSweep()
		return
	}
	t.Step("after " + set.count.Hit + " failed")
	// The ledger reports the verbs objects itself, with their makers.
	maps.DeleteFunc(excess, func(r harness.Resource, _ int64) bool { return r.IsObject() })
	when := "after dat_ia_close"
	if set.stuck {
		when = "of a provider that does not open"
	}
	fixture.NoGrowth(t, excess, 1, when)
}

// closeAdapter frees everything, with a verdict of its own if that never ends.
func closeAdapter(a *fixture.Adapter) { a.T.Returns("freeing and closing", hangAfter, a.Close) }
