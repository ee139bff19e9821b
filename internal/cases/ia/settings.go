package ia

import (
	"fmt"
	"os"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// settings is the basis of these cases. The README of uDAPL's source describes most of them.
const settings suite.Basis = "the providers' DAPL_* settings"

var ownQPSetUp = suite.Only{Kinds: []harness.Kind{harness.UCM, harness.SCM}, Because: "the RDMA connection manager sets up this provider's queue pairs"}

var datagramCM = suite.Only{Kinds: []harness.Kind{harness.UCM}, Because: "only ucm manages connections with datagrams"}

func init() {
	suite.Register(
		suite.Case{
			Name: "ia/setting-timers", Basis: settings, Run: settingTimers,
			Rule: "The acknowledgement and receiver-not-ready timers and retry counts each reach their own attribute of the queue pair.",
			Only: ownQPSetUp,
			Env:  map[string]string{"DAPL_ACK_TIMER": "22", "DAPL_ACK_RETRY": "5", "DAPL_RNR_TIMER": "9", "DAPL_RNR_RETRY": "6"},
		},
		suite.Case{
			Name: "ia/setting-mtu-unset", Basis: settings, Run: settingMTUUnset,
			Rule: "Without DAPL_IB_MTU, connections use the port's whole MTU, and that is the one announced.",
			Only: ownQPSetUp,
		},
		suite.Case{
			Name: "ia/setting-mtu", Basis: settings, Run: settingMTU,
			Rule: "DAPL_IB_MTU lowers the path MTU of connections and the one announced, and longer messages still arrive.",
			Only: ownQPSetUp,
			Env:  map[string]string{"DAPL_IB_MTU": "512"},
		},
		suite.Case{
			Name: "ia/setting-mtu-above-the-port", Basis: settings, Run: settingMTUAboveThePort,
			Rule: "DAPL_IB_MTU does not raise the path MTU above the port's.",
			Only: ownQPSetUp, Profile: "small",
			Env: map[string]string{"DAPL_IB_MTU": "4096"},
		},
		suite.Case{
			Name: "ia/setting-global-routing", Basis: settings, Run: settingGlobalRouting,
			Rule: "DAPL_GLOBAL_ROUTING gives connections a routing header with the peer's GID, the hop limit and the traffic class.",
			Only: ownQPSetUp,
			Env:  map[string]string{"DAPL_GLOBAL_ROUTING": "1", "DAPL_HOP_LIMIT": "33", "DAPL_TCLASS": "8"},
		},
		suite.Case{
			Name: "ia/setting-service-level", Basis: settings, Run: settingServiceLevel,
			Rule: "DAPL_IB_SL is the service level of connections.",
			Only: ownQPSetUp, Needs: suite.Software,
			Env: map[string]string{"DAPL_IB_SL": "3"},
		},
		suite.Case{
			Name: "ia/setting-service-level-datagrams", Basis: settings, Run: settingServiceLevelDatagrams,
			Rule:  "DAPL_IB_SL is the service level of address handles.",
			Needs: suite.Software | suite.UD,
			Env:   map[string]string{"DAPL_IB_SL": "3"},
		},
		suite.Case{
			Name: "ia/setting-partition-key", Basis: settings, Run: settingPartitionKey,
			Rule: "DAPL_IB_PKEY selects the entry of the port's table that has its value, in the right byte order.",
			Only: ownQPSetUp, Needs: suite.Software,
			Env: map[string]string{"DAPL_IB_PKEY": "0x8102"},
		},
		suite.Case{
			Name: "ia/setting-inline", Basis: settings, Run: settingInline,
			Rule: "DAPL_MAX_INLINE is the inline size asked of the device, and messages on both sides of it arrive.",
			Env:  map[string]string{"DAPL_MAX_INLINE": "96"},
		},
		suite.Case{
			Name: "ia/setting-inline-off", Basis: settings, Run: settingInlineOff,
			Rule: "With DAPL_MAX_INLINE at 0 no inline room is asked of the device, and small messages still arrive.",
			Env:  map[string]string{"DAPL_MAX_INLINE": "0"},
		},
		suite.Case{
			Name: "ia/setting-queue-depth", Basis: settings, Run: settingQueueDepth,
			Rule: "DAPL_WR_MAX lowers the announced queue depth, and endpoints are held to it.",
			Env:  map[string]string{"DAPL_WR_MAX": "40"},
		},
		suite.Case{
			Name: "ia/setting-all-logging", Basis: settings, Run: settingAllLogging,
			Rule: "With every kind of log message on, a connection is made, used and ended as usual.",
			Env:  map[string]string{"DAPL_DBG_TYPE": "0x7fffffff"},
		},
	)
}

func settingTimers(t *suite.T) {
	qp := connectedQP(t)
	suite.Equal(t, "timeout", 22, qp.AckTimer)
	suite.Equal(t, "retry_cnt", 5, qp.AckRetry)
	suite.Equal(t, "min_rnr_timer", 9, qp.RNRTimer)
	suite.Equal(t, "rnr_retry", 6, qp.RNRRetry)
}

func settingMTU(t *suite.T) {
	client, server := fixture.Pair(t)
	want := min(512, client.Adapter.Device().MTU)
	suite.Equal(t, "path_mtu", want, fixture.Snapshot(t).Requested.RC.MTU)
	suite.Equal(t, "announced MTU", want, client.Adapter.MTU())
	send(t, client, server, 2049)
}

func settingMTUUnset(t *suite.T) {
	if _, set := os.LookupEnv("DAPL_IB_MTU"); set {
		t.Skipf("DAPL_IB_MTU is set")
	}
	client, server := fixture.Pair(t)
	fixture.Ping(client, server)
	port := client.Adapter.Device().MTU
	suite.Equal(t, "path_mtu", port, fixture.Snapshot(t).Requested.RC.MTU)
	suite.Equal(t, "announced MTU", port, client.Adapter.MTU())
}

func settingMTUAboveThePort(t *suite.T) {
	qp := connectedQP(t)
	suite.Equal(t, "path_mtu", fixture.Snapshot(t).Device.MTU, qp.MTU)
}

func settingGlobalRouting(t *suite.T) {
	path := connectedQP(t).Path
	suite.Equal(t, "is_global", true, path.Global)
	suite.Equal(t, "the GID is set", true, path.GID != [16]byte{})
	suite.Equal(t, "hop_limit", 33, path.HopLimit)
	suite.Equal(t, "traffic_class", 8, path.TrafficClass)
}

func settingServiceLevel(t *suite.T) {
	suite.Equal(t, "sl", 3, connectedQP(t).Path.SL)
}

func settingServiceLevelDatagrams(t *suite.T) {
	a := fixture.Open(t)
	active, passive := a.Datagram(), a.Datagram()
	forth, _ := fixture.Resolve(active, passive)
	suite.Equal(t, "sl", 3, fixture.Snapshot(t).Requested.AH.SL)
	forth.Reaches(passive)
}

func settingPartitionKey(t *suite.T) {
	suite.Equal(t, "pkey_index", 1, connectedQP(t).PKeyIndex)
}

func settingInline(t *suite.T) {
	client, server := fixture.Pair(t)
	if inline := fixture.Snapshot(t).Requested.RC.Inline; inline != 0 || t.Provider.Software {
		suite.Equal(t, "max_inline_data", 96, inline)
	}
	for _, size := range []int{95, 96, 97} {
		send(t, client, server, size)
	}
}

func settingInlineOff(t *suite.T) {
	suite.Equal(t, "max_inline_data", 0, connectedQP(t).Inline)
}

func settingQueueDepth(t *suite.T) {
	a := fixture.Open(t)
	suite.Equal(t, "max_dto_per_ep", 40, a.Limits.MaxDTOsPerEP)
	t.ErrorIs("a deeper endpoint", fixture.Err(a.TryEndpoint(fixture.WithDepth(41))), dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
	fixture.Ping(a.Pair(fixture.WithDepth(40)))
}

// connectedQP connects and uses two endpoints, and returns what the device was told about them.
func connectedQP(t *suite.T) harness.QPAttributes {
	fixture.Ping(fixture.Pair(t))
	return fixture.Snapshot(t).Requested.RC
}

func send(t *suite.T, from, to *fixture.Endpoint, size int) {
	out, in := from.Buffer(size).Fill(uint64(size)), to.Buffer(size)
	t.Must(to.PostRecv(1, 0, in.All()))
	t.Must(from.PostSend(2, 0, out.All()))
	from.Sent(2)
	to.Received(1)
	in.Holds(fmt.Sprintf("a message of %d bytes", size), uint64(size))
}

func settingAllLogging(t *suite.T) {
	client, server := fixture.Pair(t)
	fixture.Ping(client, server)
	fixture.Disconnect(client, server, dapl.Graceful)
}
