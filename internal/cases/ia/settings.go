package ia

import (
	"fmt"
	"math"
	"os"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// settings is the basis of these cases. The README of uDAPL's source describes most of them.
const settings suite.Basis = "the providers' DAPL_* settings"

var ownQPSetUp = suite.Only{Kinds: []harness.Kind{harness.UCM, harness.SCM},
	Because: "the RDMA connection manager sets up this provider's queue pairs"}

var datagramCM = stage.OnlyOn(harness.UCM, "only ucm manages connections with datagrams")

func init() {
	suite.Register(
		suite.Case{Name: "ia/setting-timers", Basis: settings, Run: settingTimers, Only: ownQPSetUp,
			Env: map[string]string{"DAPL_ACK_TIMER": "22", "DAPL_ACK_RETRY": "5", "DAPL_RNR_TIMER": "9", "DAPL_RNR_RETRY": "6"},
			Rule: "The acknowledgement and receiver-not-ready timers and retry counts each reach their own " +
				"attribute of the queue pair."},
		suite.Case{Name: "ia/setting-mtu-unset", Basis: settings, Run: settingMTUUnset, Only: ownQPSetUp,
			Rule: "Without DAPL_IB_MTU, connections use the port's whole MTU, and that is the one announced."},
		suite.Case{Name: "ia/setting-mtu", Basis: settings, Run: settingMTU, Only: ownQPSetUp,
			Env:  map[string]string{"DAPL_IB_MTU": "512"},
			Rule: "DAPL_IB_MTU lowers the path MTU of connections and the one announced, and longer messages still arrive."},
		suite.Case{Name: "ia/setting-mtu-above-the-port", Basis: settings, Run: settingMTUAboveThePort, Only: ownQPSetUp,
			Profile: "small", Env: map[string]string{"DAPL_IB_MTU": "4096"},
			Rule: "DAPL_IB_MTU does not raise the path MTU above the port's."},
		suite.Case{Name: "ia/setting-global-routing", Basis: settings, Run: settingGlobalRouting, Only: ownQPSetUp,
			Env: map[string]string{"DAPL_GLOBAL_ROUTING": "1", "DAPL_HOP_LIMIT": "33", "DAPL_TCLASS": "8"},
			Rule: "DAPL_GLOBAL_ROUTING gives connections a routing header with the peer's GID, " +
				"the hop limit and the traffic class."},
		suite.Case{Name: "ia/setting-service-level", Basis: settings, Run: settingServiceLevel, Only: ownQPSetUp,
			Needs: suite.Software, Env: map[string]string{"DAPL_IB_SL": "3"},
			Rule: "DAPL_IB_SL is the service level of connections."},
		suite.Case{Name: "ia/setting-service-level-datagrams", Basis: settings, Run: settingServiceLevelDatagrams,
			Needs: suite.Software | suite.UD, Env: map[string]string{"DAPL_IB_SL": "3"},
			Rule: "DAPL_IB_SL is the service level of address handles."},
		suite.Case{Name: "ia/setting-partition-key", Basis: settings, Run: settingPartitionKey, Only: ownQPSetUp,
			Needs: suite.Software, Env: map[string]string{"DAPL_IB_PKEY": "0x8102"},
			Rule: "DAPL_IB_PKEY selects the entry of the port's table that has its value, in the right byte order."},
		suite.Case{Name: "ia/setting-inline", Basis: settings, Run: settingInline,
			Env:  map[string]string{"DAPL_MAX_INLINE": "72"}, // siw has room for 80.
			Rule: "DAPL_MAX_INLINE is the inline size asked of the device, and messages on both sides of it arrive."},
		suite.Case{Name: "ia/setting-inline-off", Basis: settings, Run: settingInlineOff,
			Env:  map[string]string{"DAPL_MAX_INLINE": "0"},
			Rule: "With DAPL_MAX_INLINE at 0 no inline room is asked of the device, and small messages still arrive."},
		suite.Case{Name: "ia/setting-queue-depth", Basis: settings, Run: settingQueueDepth,
			Env:  map[string]string{"DAPL_WR_MAX": "40"},
			Rule: "DAPL_WR_MAX lowers the announced queue depth, and endpoints are held to it."},
		suite.Case{Name: "ia/setting-all-logging", Basis: settings, Run: connects,
			Env:  map[string]string{"DAPL_DBG_TYPE": "0x7fffffff"},
			Rule: "With every kind of log message on, a connection is made, used and ended as usual."},
		suite.Case{Name: "ia/setting-inline-with-private-data", Basis: suite.Robustness, Run: settingInlineWithPrivateData,
			Only: datagramCM, Needs: suite.Software, Env: map[string]string{"DAPL_MAX_INLINE": "148"},
			Rule: "A connection request with private data is sent though DAPL_MAX_INLINE covers only its header."},
		suite.Case{Name: "ia/setting-cm-queues", Basis: settings, Run: settingCMQueues, Only: datagramCM,
			Env: map[string]string{"DAPL_UCM_QP_SIZE": "16", "DAPL_UCM_CQ_SIZE": "100", "DAPL_UCM_TX_BURST": "4"},
			Rule: "DAPL_UCM_QP_SIZE and DAPL_UCM_CQ_SIZE size the connection manager's queues, " +
				"which serve more messages than they hold."},
		suite.Case{Name: "ia/setting-cm-table", Basis: settings, Run: settingCMTable, Only: datagramCM,
			Env:  map[string]string{"DAPL_UCM_ENTRY_BITS": "2", "DAPL_UCM_ARRAY_BITS": "8"},
			Rule: "The table of connection ids grows by chunks of DAPL_UCM_ENTRY_BITS, and connections in every chunk work."},
	)
}

func settingTimers(t *suite.T) {
	qp := connectedQP(t)
	suite.Equal(t, "timeout", 22, qp.AckTimer)
	suite.Equal(t, "retry_cnt", 5, qp.AckRetry)
	suite.Equal(t, "min_rnr_timer", 9, qp.RNRTimer)
	suite.Equal(t, "rnr_retry", 6, qp.RNRRetry)
}

func settingMTU(t *suite.T) { usesMTU(t, 512) }

// usesMTU expects the port's MTU, or that limit if it is less.
func usesMTU(t *suite.T, limit int) {
	client, server := fixture.Pair(t)
	want := min(limit, client.Adapter.Device().MTU)
	suite.Equal(t, "path_mtu", want, fixture.Snapshot(t).Requested.RC.MTU)
	suite.Equal(t, "announced MTU", want, client.Adapter.MTU())
	send(t, client, server, 2049)
}

func settingMTUUnset(t *suite.T) {
	if _, set := os.LookupEnv("DAPL_IB_MTU"); set {
		t.Skipf("DAPL_IB_MTU is set")
	}
	usesMTU(t, math.MaxInt)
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

func settingServiceLevel(t *suite.T) { suite.Equal(t, "sl", 3, connectedQP(t).Path.SL) }

func settingServiceLevelDatagrams(t *suite.T) {
	a := fixture.Open(t)
	active, passive := a.Datagram(), a.Datagram()
	forth, _ := fixture.Resolve(active, passive)
	suite.Equal(t, "sl", 3, fixture.Snapshot(t).Requested.AH.SL)
	forth.Reaches(passive)
}

func settingPartitionKey(t *suite.T) { suite.Equal(t, "pkey_index", 1, connectedQP(t).PKeyIndex) }

func settingInline(t *suite.T) {
	client, server := fixture.Pair(t)
	if inline := fixture.Snapshot(t).Requested.RC.Inline; inline != 0 || t.Provider.Software {
		suite.Equal(t, "max_inline_data", 72, inline)
	}
	for _, size := range []int{71, 72, 73} {
		send(t, client, server, size)
		if t.Provider.Software {
			suite.Equal(t, fmt.Sprint(size, " bytes go inline"), size <= 72,
				fixture.Snapshot(t).Requested.SendFlags&harness.SendInline != 0)
		}
	}
}

func settingInlineOff(t *suite.T) { suite.Equal(t, "max_inline_data", 0, connectedQP(t).Inline) }

func settingQueueDepth(t *suite.T) {
	a := fixture.Open(t)
	suite.Equal(t, "max_dto_per_ep", 40, a.Limits.MaxDTOsPerEP)
	t.ErrorIs("a deeper endpoint", fixture.Err(a.TryEndpoint(fixture.WithDepth(41))), dapl.ErrInvalidParameter,
		dapl.ErrInsufficientResources)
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

func settingInlineWithPrivateData(t *suite.T) {
	stage.ConnectsWith(fixture.Open(t), stage.PrivateData(1))
}

func settingCMQueues(t *suite.T) {
	a := fixture.Open(t)
	qp := fixture.Snapshot(t).Requested.UD
	suite.Equal(t, "max_send_wr", 16, qp.SendDepth)
	suite.Equal(t, "max_recv_wr", 16, qp.RecvDepth)
	for what, length := range map[string]int{"send": ledger.RequestedByCM().SendCQ,
		"receive": ledger.RequestedByCM().RecvCQ} {
		if length < 100 || length > 255 { // A device may round it up.
			suite.Equal(t, "the length of the "+what+" completion queue", 100, length)
		}
	}
	listener := a.Listen()
	for range 15 {
		listener.Join(a.Endpoint(), a.Endpoint())
	}
}

func settingCMTable(t *suite.T) {
	a, listener := stage.Listening(t)
	var clients, servers [6]*fixture.Endpoint
	for i := range clients {
		clients[i], servers[i] = a.Endpoint(), a.Endpoint()
		listener.Join(clients[i], servers[i])
	}
	for i := range clients {
		stage.WorksThenEnds(clients[i], servers[i])
	}
}
