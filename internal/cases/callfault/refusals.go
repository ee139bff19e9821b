package callfault

import (
	"syscall"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(suite.Case{Name: "fault/call-refusals", Basis: suite.Header("dat_error.h"), Run: refusals,
		Env:  stage.PatientUCM(),
		Rule: "A connect, a creation or a resize that fails below the provider says why, and keeps nothing."})
}

// cause is a call that fails, and what the DAT call above it must then return.
type cause struct {
	function string
	errno    syscall.Errno
	want     error
}

func refusals(t *suite.T) {
	a, listener := stage.Listening(t)
	// each passes over the functions that this provider does not call.
	each := func(what string, prepare func() func() error, causes ...cause) {
		for _, c := range causes {
			before := fixture.Snapshot(t)
			a.Scoped(func() {
				var err error
				call, set := prepare(), &trap{t: t, fault: ledger.Fault{Function: c.function, Nth: 1, Errno: c.errno}}
				if set.around(what, func() { err = call() }); set.fired() {
					t.ErrorIs(what, err, c.want)
				}
			})
			if t.Provider.Kind != harness.CMA { // Each of its endpoints leaks.
				fixture.NoGrowth(t, fixture.AwaitReturn(t, before, harness.HeapBytes, harness.Descriptors), 1, "kept")
			}
		}
	}
	lacking := func(function string) cause { return cause{function, syscall.ENOMEM, dapl.ErrInsufficientResources} }
	causes := map[harness.Kind][]cause{
		harness.UCM: {lacking(ledger.Alloc), lacking("ibv_create_ah"), lacking("ibv_post_send")},
		harness.SCM: {
			lacking(ledger.Alloc), {"socket", syscall.EMFILE, dapl.ErrInsufficientResources},
			{"setsockopt", syscall.EIO, dapl.ErrInternalError}, {"connect", syscall.ENETUNREACH, dapl.ErrInvalidAddress},
		},
	}
	each("connect", func() func() error {
		client := a.Endpoint()
		return func() error { return client.Connect(a.Address, listener.Target.Qualifier, dapl.Forever, nil) }
	}, causes[t.Provider.Kind]...)
	each("create an endpoint", func() func() error {
		return func() error { return fixture.Err(a.TryEndpoint()) }
	}, cause{"rdma_bind_addr", syscall.EADDRNOTAVAIL, dapl.ErrInvalidAddress})

	transfers := a.Queue(4, dapl.StreamDTO)
	for _, function := range []string{"ibv_create_comp_channel", "ibv_create_cq"} {
		before, set := fixture.Snapshot(t), &trap{t: t, fault: ledger.Fault{Function: function, Nth: 1}}
		var err error
		if set.around("resize", func() { err = transfers.Resize(256) }); set.fired() {
			t.ErrorIs("resize", err, dapl.ErrInsufficientResources)
			fixture.NoGrowth(t, fixture.AwaitReturn(t, before), 1, "kept")
		}
	}
	wentNoFurther(t)
	t.Step("afterwards")
	stage.JoinAndPing(listener, a.Endpoint(fixture.WithQueues(transfers, transfers, nil)), a.Endpoint())
}
