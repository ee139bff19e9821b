package callfault

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// These sweeps stay within one process, which costs little. They leave out the calls whose failure is
// known to end it; the sweeps in fresh processes have those.
func init() {
	suite.Register(
		suite.Case{Name: "fault/call-create-rest", Basis: suite.Robustness, Run: createRest,
			Rule: "Whichever call fails while any other kind of object is created, the creation reports a lack " +
				"of resources, keeps nothing, and holds on to nothing that it was given."},
		suite.Case{Name: "fault/call-connect-each", Basis: suite.Robustness, Run: connectEach, Env: stage.PatientUCM(),
			Rule: "Whichever step of a connection fails, the side on which it does is told, " +
				"and the adapter still serves."},
		suite.Case{Name: "fault/call-resolve-each", Basis: suite.Robustness, Run: resolveEach, Env: stage.PatientUCM(),
			Needs: suite.UD, Rule: "Whichever step of a resolution fails, the side on which it does is told."},
		suite.Case{Name: "fault/call-open-each", Basis: suite.Robustness, Run: openEach,
			Rule: "Whichever query, socket or thread fails while an adapter is opened, the open fails and keeps " +
				"no thread or descriptor, and the next one works."},
		suite.Case{Name: "fault/call-error-codes", Basis: suite.Header("dat_error.h"), Run: errorCodes,
			Rule: "An error of verbs is reported as the DAT error of that meaning, and never as success."},
	)
}

// eachFault calls round with a trap for the first call of each target, then for the second, until one is not reached.
func eachFault(t *suite.T, targets []string, round func(*trap)) {
	for _, target := range targets {
		for nth := 1; ; nth++ {
			set := &trap{t: t, fault: ledger.Fault{Function: target, Nth: nth}}
			if round(set); !set.fired() {
				break
			}
		}
	}
}

// closer adapts the creation of one type of object.
func closer[O fixture.Closable](object O, err error) (fixture.Closable, error) { return object, err }

func createRest(t *suite.T) {
	a := fixture.Open(t)
	requests, reserved, attr := a.Queue(4, dapl.StreamCR), a.Endpoint(), a.EPAttr()
	transfers := a.Queue(4, dapl.StreamDTO)
	config := dapl.EPConfig{PZ: a.PZ, RecvEVD: transfers.EVD, RequestEVD: transfers.EVD, ConnectEVD: reserved.Conn.EVD,
		Attr: &attr}
	sweep := func(what string, create creation, targets ...string) {
		eachFault(t, targets, func(set *trap) {
			var object fixture.Closable
			var err error
			before := fixture.Snapshot(t)
			set.around("create "+what, func() { object, err = create() })
			if set.excuses(err); err == nil {
				suite.Equal(t, what+" is made though a call failed", false, set.fired())
				t.Must(object.Close())
				return
			}
			if t.ErrorIs(what, err, dapl.ErrInsufficientResources) && set.count.Hit == ledger.Alloc {
				t.ErrorIs(what, err, dapl.SubResourceMemory, dapl.SubNone)
			}
			fixture.NoGrowth(t, fixture.AwaitReturn(t, before), 1, "kept for "+what)
		})
	}
	sweep("a zone", zone(a), ledger.Alloc, ledger.AnySetup)
	sweep("a region", region(a), ledger.Alloc, ledger.AnySetup)
	sweep("a CNO", notifier(a), ledger.Alloc)
	sweep("an endpoint", func() (fixture.Closable, error) { return closer(a.IA.CreateEP(config)) },
		ledger.Alloc, "ibv_query_device", "ibv_create_qp", "ibv_modify_qp", "rdma_create_id", "rdma_create_qp")
	sweep("a listener", func() (fixture.Closable, error) {
		return closer(a.IA.CreatePSP(t.Qualifier(), requests.EVD, dapl.PSPConsumer))
	}, ledger.Alloc, "socket", "rdma_create_id", "rdma_bind_addr", "rdma_listen")
	sweep("a reservation", func() (fixture.Closable, error) {
		return closer(a.IA.CreateRSP(t.Qualifier(), reserved.EP, requests.EVD))
	}, ledger.Alloc, "socket", "rdma_listen")
	withoutMemory := func(what string, nth int, call func() error) {
		set := &trap{t: t, fault: ledger.Fault{Function: ledger.Alloc, Nth: nth}}
		set.around(what, func() {
			if err := call(); t.ErrorIs("", err, dapl.ErrInsufficientResources) {
				t.ErrorIs("", err, dapl.SubResourceMemory, dapl.SubNone)
			}
		})
	}
	software, origin := a.Queue(4, dapl.StreamSoftware), a.Buffer(8)
	withoutMemory("resize a dispatcher", 1, func() error { return software.Resize(64) })
	withoutMemory("resize a dispatcher of transfers", 1, func() error { return transfers.Resize(256) })
	withoutMemory("listen anywhere", 1,
		func() error { return fixture.Err(a.IA.CreatePSPAny(requests.EVD, dapl.PSPConsumer)) })
	withoutMemory("create a remote region", 1, func() error { return fixture.Err(a.PZ.CreateRMR()) })
	withoutMemory("create a region from another", 1, func() error {
		return fixture.Err(a.IA.CreateLMR(dapl.Region{Type: dapl.MemoryLMR, LMR: origin.LMR, PZ: a.PZ}))
	})
	withoutMemory("create a shared region", 1, func() error {
		return fixture.Err(a.IA.CreateLMR(dapl.Region{Type: dapl.MemorySharedVirtual, PZ: a.PZ, Length: 8}))
	})
	for nth := 1; nth <= 3; nth++ { // its two rings of cookies, and its queue pair
		withoutMemory("modify an endpoint", nth, func() error {
			deeper := dapl.EPParam{RecvEVD: reserved.Recv.Handle(), Attr: attr}
			deeper.Attr.MaxRecvDTOs++ // Other changes need no memory.
			return reserved.Modify(dapl.EPFieldMaxRecvDTOs, deeper)
		})
	}
	// The first call sets up a spare queue pair, and the second changes the endpoint's.
	if t.Provider.Kind != harness.CMA {
		set := &trap{t: t, fault: ledger.Fault{Function: "ibv_modify_qp", Nth: 2}}
		var err error
		set.around("modify an endpoint", func() {
			err = reserved.Modify(dapl.EPFieldMaxMessageSize, dapl.EPParam{Attr: dapl.EPAttr{MaxMessageSize: 1}})
		})
		suite.Equal(t, "the change fails", set.fired(), err != nil)
		suite.Equal(t, "it was made", err == nil, fixture.Get(reserved.Query())(t).Attr.MaxMessageSize == 1)
	}
	if a.Device().MaxSRQ > 0 {
		sweep("a shared queue", sharedQueue(a), ledger.Alloc, ledger.AnySetup)
		srq := a.SRQ(4)
		sweep("a sharing endpoint", func() (fixture.Closable, error) { return closer(a.IA.CreateEPWithSRQ(config, srq)) },
			ledger.Alloc, "ibv_query_device", "ibv_create_qp", "rdma_create_id")
	}
	for nth := 1; nth <= 2; nth++ { // itself, and its events
		withoutMemory("create a dispatcher", nth, func() error {
			return fixture.Err(a.IA.CreateEVD(4, dapl.StreamSoftware, nil))
		})
	}
	for _, function := range []string{"ibv_create_comp_channel", "ibv_create_cq"} { // for the streams that it lacks
		set := &trap{t: t, fault: ledger.Fault{Function: function, Nth: 1}}
		set.around("create a bare endpoint", func() {
			t.ErrorIs("", fixture.Err(a.IA.CreateEP(dapl.EPConfig{PZ: a.PZ})), dapl.ErrInsufficientResources)
		})
	}
	t.Step("close")
	stage.CloseGracefully(a)
}

// connectEach has a listener for each round: a failed accept leaves its request behind, with a pointer to freed
// memory by which scm may find it in place of a later one.
func connectEach(t *suite.T) {
	a := fixture.Open(t)
	targets := []string{"ibv_modify_qp", "rdma_resolve_addr", "rdma_resolve_route", "rdma_connect"}
	// scm makes up for some of these, by asking or accepting again.
	var recoverable []string
	if t.Provider.Kind == harness.SCM {
		recoverable = []string{ledger.AnySystem, ledger.Alloc}
	}
	eachFault(t, append(targets, recoverable...), func(set *trap) {
		client, server, listener := a.Endpoint(), a.Endpoint(), a.Listen()
		var established int
		set.around("connect", func() { established = join(listener, client, server) })
		if !set.fired() || established == 2 && slices.Contains(recoverable, set.fault.Function) {
			stage.WorksThenEnds(client, server)
		} else if established == 2 {
			t.Fatalf("a side hears of the failure", "both were established")
		}
		noneWithoutQP(set, established)
		stage.Free(client, server)
	})
	t.Step("afterwards")
	stage.Serves(a, a.Listen())
}

func resolveEach(t *suite.T) {
	a := fixture.Open(t)
	fixture.Resolve(a.Datagram(), a.Datagram()) // ucm makes the address handle for its own messages once.
	eachFault(t, []string{"ibv_create_ah", "ibv_modify_qp"}, func(set *trap) {
		var established int
		active, passive, listener := a.Datagram(), a.Datagram(), a.Listen()
		set.around("resolve", func() { established = join(listener, active, passive) })
		suite.Equal(t, "both sides are established", !set.fired(), established == 2)
		noneWithoutQP(set, established)
	})
}

// noneWithoutQP fails the case if a side was established though one of the queue pairs could not be made ready.
func noneWithoutQP(set *trap, established int) {
	if set.count.Hit == "ibv_modify_qp" {
		suite.Equal(set.t, "sides that were established", 0, established)
	}
}

// join drives a connection until each side that took part has its outcome, and returns how many were established.
// ucm tells only the side that failed: the other would wait for its resends to run out.
func join(listener *fixture.Listener, client, server *fixture.Endpoint) (established int) {
	t := client.Adapter.T
	if client.Connect(listener.Target.Address, listener.Target.Qualifier, dapl.Forever, nil) != nil {
		return 0
	}
	waiting, failed := 1, false
	for patience := t.Wait(); waiting > 0 && (!failed || t.Provider.Kind != harness.UCM); {
		if patience.Err() != nil {
			t.Fatalf("each side hears the outcome", "%d were established, and nothing more came", established)
		}
		switch event, _, err := listener.Requests.WaitRaw(time.Millisecond, 1); {
		case err != nil:
		case failed: // scm asks again.
			t.Must(event.Request.CR.Reject(nil))
		case plausible(t, event.Request.CR.Accept(server.EP, nil)) == nil:
			waiting++
		default:
			failed = true
		}
		for _, e := range []*fixture.Endpoint{client, server} {
			if event, err := e.Conn.Dequeue(); err == nil &&
				(event.Number == dapl.EventEstablished || event.Number == dapl.EventUDEstablished) {
				waiting, established = waiting-1, established+1
			} else if err == nil {
				waiting, failed = waiting-1, true
				if e.Attr.Service == dapl.ServiceRC {
					e.InState("ep_state after "+event.Number.String(), dapl.StateDisconnected)
				}
			}
		}
	}
	return established
}

func openEach(t *suite.T) {
	targets := []string{"ibv_get_device_list", "ibv_open_device", "ibv_query_device", "rdma_create_event_channel",
		"rdma_create_id", "rdma_bind_addr"}
	if t.Provider.Kind == harness.UCM {
		targets = append(targets, "ibv_query_port", "ibv_query_gid", ledger.AnySystem)
	} else {
		targets = append(targets, "ibv_create_comp_channel")
	}
	eachFault(t, targets, func(set *trap) {
		var err error
		var ia *dapl.IA
		residue := fixture.Residue(t, func() {
			set.around("open", func() { ia, err = dapl.Open(t.Provider.Name) })
			if set.excuses(err); err == nil {
				t.Must(ia.Close())
			}
		})
		// The later queries only describe an adapter that has opened, which can do without them.
		if !strings.HasPrefix(set.fault.Function, "ibv_query_") || set.fault.Nth == 1 {
			suite.Equal(t, "the open fails", set.fired(), err != nil)
			suite.Equal(t, "it says that there is no such provider", false, errors.Is(err, dapl.ErrProviderNotFound))
		}
		if err != nil && t.Provider.Kind == harness.UCM && set.fault.Nth == 1 &&
			(set.count.Hit == "ibv_query_port" || set.count.Hit == "ibv_query_gid") {
			t.ErrorIs("an open that cannot learn its address", err, dapl.ErrInvalidAddress)
		}
		for _, resource := range []harness.Resource{harness.Threads, harness.Descriptors} {
			suite.Equal(t, string(resource)+" kept", 0, residue[resource])
		}
	})
	for _, function := range []string{"ibv_open_device", "rdma_create_id", "ibv_query_device"} {
		var err error
		set := &trap{t: t, fault: ledger.Fault{Function: function, Nth: 1}}
		set.around("query", func() { _, err = dapl.OpenQuery(t.Provider.Name) })
		suite.Equal(t, "the query fails", set.fired(), err != nil)
	}
	t.Step("afterwards")
	fixture.Ping(fixture.Pair(t))
}

// subtypes are those that say the same as an error number.
var subtypes = map[syscall.Errno]dapl.ErrorSubtype{
	syscall.ENOMEM: dapl.SubResourceMemory, syscall.EINTR: dapl.SubInterrupted,
	syscall.EISCONN: dapl.SubInvalidStateEPConnected, syscall.EALREADY: dapl.SubInvalidStateEPActconnpending,
	syscall.ECONNREFUSED: dapl.SubInvalidStateEPNotready,
	syscall.ENETUNREACH:  dapl.SubInvalidAddressUnreachable, syscall.EAFNOSUPPORT: dapl.SubInvalidAddressMalformed,
}

func errorCodes(t *suite.T) {
	a := fixture.Open(t)
	for errno, want := range map[syscall.Errno]dapl.ErrorType{
		syscall.ENOMEM: dapl.ErrInsufficientResources, syscall.EINVAL: dapl.ErrInvalidParameter,
		syscall.EACCES: dapl.ErrPrivilegesViolation, syscall.EPERM: dapl.ErrProtectionViolation,
		syscall.EOVERFLOW: dapl.ErrLengthError, syscall.ETIMEDOUT: dapl.ErrTimeoutExpired,
		syscall.EINTR: dapl.ErrInterruptedCall, syscall.EADDRINUSE: dapl.ErrConnQualInUse,
		syscall.EISCONN: dapl.ErrInvalidState, syscall.EALREADY: dapl.ErrInvalidState,
		syscall.ECONNREFUSED: dapl.ErrInvalidState, syscall.ENETUNREACH: dapl.ErrInvalidAddress,
		syscall.EAFNOSUPPORT: dapl.ErrInvalidAddress, syscall.EAGAIN: dapl.ErrQueueEmpty,
		syscall.EFAULT: dapl.ErrInternalError, syscall.EIO: dapl.ErrInternalError,
	} {
		set := &trap{t: t, fault: ledger.Fault{Function: "ibv_query_device", Nth: 1, Errno: errno}}
		set.around("query", func() {
			if _, err := a.IA.Query(); t.ErrorIs(errno.Error(), err, want) {
				t.ErrorIs(errno.Error()+": the subtype", err, subtypes[errno], dapl.SubNone)
			}
		})
	}
	requests := a.Queue(4, dapl.StreamCR)
	listen := func(function string, errno syscall.Errno, want error) {
		var err error
		set := &trap{t: t, fault: ledger.Fault{Function: function, Nth: 1, Errno: errno}}
		set.around("listen", func() { _, err = a.IA.CreatePSP(t.Qualifier(), requests.EVD, dapl.PSPConsumer) })
		t.ErrorIs(errno.Error(), err, want)
	}
	switch t.Provider.Kind {
	case harness.SCM:
		listen("bind", syscall.EACCES, dapl.ErrInvalidParameter)
		listen("listen", syscall.EADDRINUSE, dapl.ErrConnQualInUse)
	case harness.CMA: // Kernels differ in what they say of a port that is taken.
		for _, errno := range []syscall.Errno{syscall.EBUSY, syscall.EADDRINUSE, syscall.EADDRNOTAVAIL} {
			listen("rdma_bind_addr", errno, dapl.ErrConnQualInUse)
			listen("rdma_listen", errno, dapl.ErrConnQualInUse)
		}
	}
	refused := func(function string, call func() error) {
		set := &trap{t: t, fault: ledger.Fault{Function: function, Nth: 1, Errno: syscall.ENOMEM}}
		set.around("fail "+function, func() { t.ErrorIs("the call", call(), dapl.ErrInsufficientResources) })
		t.NoError("the next call", call())
	}
	b := a.Buffer(8)
	if a.Device().MaxSRQ > 0 {
		srq := a.SRQ(4)
		for range 4 { // None of these may cost it a place.
			fixture.WithFault(t, ledger.Fault{Function: "ibv_post_srq_recv", Nth: 1}, func() { _ = srq.PostRecv(1, b.All()) })
		}
		refused("ibv_post_srq_recv", func() error { return srq.PostRecv(1, b.All()) })
		suite.Equal(t, "outstanding_dto_count", 1, fixture.Get(srq.Query())(t).Outstanding)
		if a.Device().SRQResize {
			refused("ibv_modify_srq", func() error { return srq.Resize(8) })
		}
		t.Must(srq.Close())
	}
	refused("ibv_dereg_mr", b.Close)
	refused("ibv_destroy_cq", a.Queue(4, dapl.StreamDTO).Close)
}
