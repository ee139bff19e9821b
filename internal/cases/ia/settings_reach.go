package ia

import (
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "ia/setting-reaches-each-object", Basis: settings, Run: settingReachesEachObject, Ranks: 2,
			Only: ownQPSetUp, Needs: suite.Software, Env: unusual,
			Rule: "The settings reach the queue pairs and address handles of both sides: connected, reset, " +
				"datagram and the connection manager's own."},
		suite.Case{Name: "ia/setting-cm-large-job", Basis: settings, Run: settingCMLargeJob, Only: datagramCM,
			Profile: "default", Env: map[string]string{"DAPL_NETWORK_NODES": "100", "DAPL_NETWORK_PPN": "100"},
			Rule: "For a large job, as DAPL_NETWORK_NODES and DAPL_NETWORK_PPN describe it, " +
				"the connection manager's queues are longer."},
		suite.Case{Name: "ia/setting-rdmacm", Basis: settings, Run: settingRDMACM,
			Only: stage.OnlyOn(harness.CMA, "only cma uses the RDMA connection manager"),
			Env:  map[string]string{"DAPL_CM_ARP_TIMEOUT_MS": "4321", "DAPL_CM_ROUTE_TIMEOUT_MS": "5432", "DAPL_CM_TOS": "8"},
			Rule: "The timeouts for resolving the address and the route, and the type of service, " +
				"reach the RDMA connection manager."},
	)
}

// unusual has no value twice, and none that is a default.
var unusual = map[string]string{
	"DAPL_ACK_TIMER": "22", "DAPL_ACK_RETRY": "5", "DAPL_RNR_TIMER": "9", "DAPL_RNR_RETRY": "6", "DAPL_IB_MTU": "512",
	"DAPL_GLOBAL_ROUTING": "1", "DAPL_HOP_LIMIT": "33", "DAPL_TCLASS": "8", "DAPL_IB_SL": "3",
	"DAPL_IB_PKEY": "0x8102", "DAPL_MAX_INLINE": "96",
}

func settingReachesEachObject(t *suite.T) {
	a := fixture.Open(t)
	requested := func(step string) harness.Requested {
		t.Step(step)
		return fixture.Snapshot(t).Requested
	}
	ucm, e := t.Provider.Kind == harness.UCM, a.Endpoint()
	if ucm {
		unusualQP(t, requested("the connection manager's queue pair").UD)
	}
	for _, step := range []string{"a connection", "a connection after a reset"} {
		fixture.ConnectAcross(e)
		qp := requested(step).RC
		unusualQP(t, qp)
		unusualPath(t, qp.Path)
		suite.Equal(t, "timers and retries", [4]int{22, 5, 9, 6}, [4]int{qp.AckTimer, qp.AckRetry, qp.RNRTimer, qp.RNRRetry})
		suite.Equal(t, "path_mtu", 512, qp.MTU)
		fixture.PingAcross(e)
		if step == "a connection" { // An endpoint's second disconnect is for ep/reset-then-disconnect.
			stage.DisconnectAcross(e)
			t.Must(e.Reset())
		}
	}
	if ucm {
		unusualPath(t, requested("the connection manager's address handle").AH)
	}
	fixture.ResolveAcross(a.Datagram())
	unusualQP(t, requested("a datagram endpoint").UD)
	unusualPath(t, requested("a datagram endpoint's address handle").AH)
}

func unusualQP(t *suite.T, qp harness.QPAttributes) {
	suite.Equal(t, "pkey_index", 1, qp.PKeyIndex)
	suite.Equal(t, "max_inline_data", 96, qp.Inline)
}

func unusualPath(t *suite.T, path harness.Path) {
	suite.Equal(t, "sl", 3, path.SL)
	if suite.Equal(t, "is_global", true, path.Global) {
		suite.Equal(t, "the GID is set", true, path.GID != [16]byte{})
		suite.Equal(t, "hop_limit", 33, path.HopLimit)
		suite.Equal(t, "traffic_class", 8, path.TrafficClass)
	}
}

func settingCMLargeJob(t *suite.T) {
	const usual = 500
	a := fixture.Open(t)
	qp, cm := fixture.Snapshot(t).Requested.UD, ledger.RequestedByCM()
	stage.AtLeast(t, "the queue pair's depth", usual+1, min(qp.SendDepth, qp.RecvDepth))
	stage.AtLeast(t, "the completion queues' length", qp.RecvDepth, min(cm.SendCQ, cm.RecvCQ))
	stage.WorksThenEnds(stage.Pair(a))
}

func settingRDMACM(t *suite.T) {
	connects(t)
	cm := ledger.RequestedByCM()
	suite.Equal(t, "the address's timeout", 4321, cm.AddressTimeout)
	suite.Equal(t, "the route's timeout", 5432, cm.RouteTimeout)
	suite.Equal(t, "the type of service", 8, cm.TOS)
}
