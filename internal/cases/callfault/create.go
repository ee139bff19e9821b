package callfault

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// A creation makes one object, and a maker prepares what it needs.
type (
	creation = func() (fixture.Closable, error)
	maker    func(a *fixture.Adapter) creation
)

func init() {
	suite.Register(
		suite.Case{Name: "fault/call-create-each", Basis: suite.Robustness, Run: createEach,
			Rule: eachRule("a zone, a region, an endpoint or a listener")},
		suite.Case{Name: "fault/call-create-each-ud", Basis: suite.Robustness, Needs: suite.UD,
			Run:  func(t *suite.T) { failEachCall(fixture.Open(t), "a datagram endpoint", endpoint(dapl.ServiceUD)) },
			Rule: eachRule("a datagram endpoint")},
	)
	sweep{name: "create-cq", doing: "a dispatcher is created", target: "ibv_create_cq",
		run: creating(dispatcher)}.register()
	sweep{name: "create", doing: "a zone, a region, a dispatcher, an endpoint and a listener are created",
		run: creating(zone, region, dispatcher, endpoint(dapl.ServiceRC), listener)}.registerFull()
	sweep{name: "create-shared", doing: "a notification object and a shared receive queue are created",
		run: creating(notifier, sharedQueue)}.registerFull()
}

func createEach(t *suite.T) {
	a := fixture.Open(t)
	failEachCall(a, "a zone", zone)
	failEachCall(a, "a region", region)
	failEachCall(a, "an endpoint", endpoint(dapl.ServiceRC))
	failEachCall(a, "a listener", listener)
}

func eachRule(what string) string {
	return "Whichever verbs call or allocation fails while " + what +
		" is created, the creation fails, keeps nothing, and works the next time."
}

// failEachCall is a sweep within one process. That is quick, but a crash hides the calls after it.
func failEachCall(a *fixture.Adapter, what string, prepare maker) {
	t := a.T
	for _, target := range []string{ledger.AnySetup, ledger.Alloc} {
		create := prepare(a)
		for nth := 1; ; nth++ {
			var object fixture.Closable
			var err error
			before, set := fixture.Snapshot(t), &trap{t: t, fault: ledger.Fault{Function: target, Nth: nth}}
			set.around("create "+what, func() { object, err = create() })
			if !set.fired() {
				t.Must(err)
				a.Own(object)
				break
			}
			t.Step("create " + what + " while " + set.count.Hit + " fails")
			if err == nil {
				t.Fatalf("the creation fails", "it returned success")
			}
			fixture.NoGrowth(t, fixture.AwaitReturn(t, before), 1, "kept")
		}
	}
}

// creating makes each object. A creation that needs the failed call cannot recover: it must fail,
// and must succeed when it is tried again.
func creating(makers ...maker) scenario {
	return func(t *suite.T, trap *trap) {
		a := fixture.Open(t)
		var creations, failed []creation
		for _, prepare := range makers {
			creations = append(creations, prepare(a))
		}
		var lastErr error
		trap.around("create", func() {
			for _, create := range creations {
				if object, err := create(); err != nil {
					failed, lastErr = append(failed, create), err
				} else {
					a.Own(object)
				}
			}
		})
		trap.excuses(lastErr)
		if trap.fired() {
			suite.Equal(t, "creations that failed", 1, len(failed))
		}
		for _, create := range failed {
			a.Own(fixture.Get(create())(t))
		}
		closeAdapter(a)
	}
}

func zone(a *fixture.Adapter) creation {
	return func() (fixture.Closable, error) { return a.IA.CreatePZ() }
}

func region(a *fixture.Adapter) creation {
	return func() (fixture.Closable, error) { return a.IA.AllocLMR(a.PZ, 64, dapl.PrivAll) }
}

func dispatcher(a *fixture.Adapter) creation {
	return func() (fixture.Closable, error) { return a.IA.CreateEVD(fixture.Depth, dapl.StreamDTO, nil) }
}

func notifier(a *fixture.Adapter) creation {
	return func() (fixture.Closable, error) { return a.IA.CreateCNO(nil) }
}

func sharedQueue(a *fixture.Adapter) creation {
	a.NeedSRQ()
	return func() (fixture.Closable, error) {
		return a.IA.CreateSRQ(a.PZ, dapl.SRQAttr{MaxRecvDTOs: fixture.Depth, MaxRecvIOV: 1})
	}
}

func listener(a *fixture.Adapter) creation {
	requests, qualifier := a.Queue(fixture.Depth, dapl.StreamCR), a.T.Qualifier()
	return func() (fixture.Closable, error) { return a.IA.CreatePSP(qualifier, requests.EVD, dapl.PSPConsumer) }
}

func endpoint(service dapl.ServiceType) maker {
	return func(a *fixture.Adapter) creation {
		attr := a.EPAttr()
		if service == dapl.ServiceUD {
			a.NeedUD()
			attr.Service, attr.MaxMessageSize = service, uint32(a.MTU())
		}
		completions := a.Queue(2*fixture.Depth, dapl.StreamDTO).EVD
		config := dapl.EPConfig{PZ: a.PZ, RecvEVD: completions, RequestEVD: completions,
			ConnectEVD: a.Queue(fixture.Depth, dapl.StreamConnection).EVD, Attr: &attr}
		return func() (fixture.Closable, error) { return a.IA.CreateEP(config) }
	}
}
