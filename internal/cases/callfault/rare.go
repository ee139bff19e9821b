package callfault

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "fault/call-request-no-memory", Basis: suite.Robustness, Run: requestWithoutMemory,
			Env:  stage.PatientUCM(),
			Rule: "A request is refused if there is no memory for it or for the endpoint that it is to come with."},
		suite.Case{Name: "fault/call-modify-query", Basis: suite.Robustness, Run: modifyWithoutQuery, Sweep: true,
			LeavesOpen: true,
			Rule:       "Whichever query of the device fails while an endpoint is changed, the change fails."},
		suite.Case{Name: "fault/call-second-open", Basis: suite.Robustness, Run: secondOpenWithoutMemory,
			LeavesOpen: true,
			Rule:       "A second open that has no memory for its adapter fails, and leaves the first working."},
		suite.Case{Name: "fault/call-create-unarmed", Basis: suite.Robustness, Run: dispatcherUnarmed,
			Rule: "A CNO's dispatcher is not created if verbs will never notify it."},
	)
}

func requestWithoutMemory(t *suite.T) {
	t.NeedsOneProcess("it counts the allocations of both ends together")
	a := fixture.Open(t)
	for _, datagram := range []bool{false, true} {
		if datagram && !a.Offers(offer.UD) {
			return
		}
		for _, flags := range []dapl.PSPFlags{dapl.PSPConsumer, dapl.PSPProvider} {
			requests, target := a.Queue(8, dapl.StreamCR), stage.UnusedTarget(a)
			psp, err := a.IA.CreatePSP(target.Qualifier, requests.EVD, flags)
			if flags == dapl.PSPProvider && !a.Supports(offer.SuppliesEP, err) {
				continue
			}
			stage.Owned(psp, err)(a)
			client := a.Endpoint()
			if datagram {
				client = a.Datagram()
			}
			// The allocations are the client's connection, which cma has made before, and the server's; then the
			// request and its endpoint.
			nth := 3 + int(flags)
			if t.Provider.Kind == harness.CMA {
				nth--
			}
			t.Step(fmt.Sprintf("datagram %v, flags %d", datagram, flags))
			fixture.WithFault(t, ledger.Fault{Function: ledger.Alloc, Nth: nth}, func() {
				client.Dial(target, nil)
				client.Expect(append(stage.Refusals(), dapl.EventUDError)...)
			})
			requests.Empty("a request")
		}
	}
}

func modifyWithoutQuery(t *suite.T) {
	ia := fixture.Get(dapl.Open(t.Provider.Name))(t)
	ep := fixture.Get(ia.CreateEP(dapl.EPConfig{PZ: fixture.Get(ia.CreatePZ())(t)}))(t)
	var err error
	set := &trap{t: t, fault: ledger.Fault{Function: "ibv_query_device", Nth: t.Iteration()}}
	set.around("modify", func() {
		err = ep.Modify(dapl.EPFieldMaxMessageSize, dapl.EPParam{Attr: dapl.EPAttr{MaxMessageSize: 1}})
	})
	if set.excuses(err); !set.fired() {
		t.EndSweep()
		return
	}
	t.ErrorIs("the change", err, dapl.ErrInsufficientResources)
}

// secondOpenWithoutMemory closes its adapter only if that still has its device.
func secondOpenWithoutMemory(t *suite.T) {
	first := fixture.Get(dapl.Open(t.Provider.Name))(t)
	fixture.Idle(t)
	before := fixture.Snapshot(t)
	for nth := 3; nth > 0; nth-- { // the events of its dispatcher, that dispatcher, and itself
		set := &trap{t: t, fault: ledger.Fault{Function: ledger.Alloc, Nth: nth}}
		set.around("open", func() {
			stage.RefusedAs(t, "", fixture.Err(dapl.Open(t.Provider.Name)), dapl.ErrInsufficientResources,
				dapl.SubResourceMemory)
		})
		growth := fixture.Snapshot(t).Since(before)
		fixture.NoGrowth(t, growth, 1, "kept")
		if !suite.Equal(t, "the first adapter keeps its device", true, growth[harness.Context]+growth[harness.CMID] == 0) {
			return
		}
	}
	t.Step("use the first")
	fixture.Ping(fixture.Pair(t))
	t.Must(first.Close())
}

func dispatcherUnarmed(t *suite.T) {
	a := fixture.Open(t)
	cno := a.CNO()
	fixture.Idle(t) // ucm's thread makes the same call for its own messages.
	var last error
	eachFault(t, []string{"ibv_req_notify_cq"}, func(set *trap) {
		var evd *dapl.EVD
		var err error
		before := fixture.Snapshot(t)
		set.around("create", func() { evd, err = a.IA.CreateEVD(4, dapl.StreamDTO, cno) })
		if set.excuses(err); err == nil {
			t.Must(evd.Close())
		}
		fixture.NoGrowth(t, fixture.AwaitReturn(t, before), 1, "kept")
		if set.fired() {
			last = err
		}
	})
	suite.Equal(t, "the creation fails with the last of those calls", true, last != nil)
}
