package ia

import (
	"fmt"
	"os"
	"syscall"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	query := suite.Manual("dat_ia_query")
	for _, c := range []suite.Case{
		{Name: "ia/query-names-any-port", Basis: query, Run: namesAnyPort,
			Rule: "The named attributes give each byte of the GID, and whatever state the port is in."},
		{Name: "ia/open-on-inactive-port", Basis: suite.Manual("dat_ia_open"), Run: openOnInactivePort, Only: datagramCM,
			Rule: "A provider whose address is the port's LID does not open while the port is not active."},
		{Name: "ia/no-link-layer", Basis: suite.Robustness, Run: noLinkLayer,
			Rule: "A port that names no link layer, as with old drivers, is taken for InfiniBand."},
		{Name: "ia/iwarp-with-inline", Basis: settings, Run: iWARPWithInline,
			Rule: "An iWARP device that has inline data is asked for it, and for no partition key or service level."},
		{Name: "ia/setting-defaults", Basis: settings, Run: settingDefaults, Only: ownQPSetUp,
			Rule: "Routed connections have the whole hop limit and no traffic class, no timer is shorter than the device " +
				"allows, an MTU that does not exist changes nothing, and the connection manager's queues hold 500."},
		{Name: "ia/device-events", Basis: suite.Header("dat.h"), Run: deviceEvents,
			Rule: "An error of the device or of a queue pair is reported once, with its handle, and mere news is not."},
		{Name: "ia/event-is-withdrawn", Basis: suite.Robustness, Run: eventIsWithdrawn,
			Rule: "The provider's thread goes on if an event that woke it is gone, with its endpoint, before it is read."},
		{Name: "thread/signal-at-the-provider", Basis: suite.Robustness, Run: signalAtTheProvider,
			Rule: "The signal with which setgid interrupts the provider's own threads changes nothing."},
	} {
		c.Profile = "default"
		suite.Register(c)
	}
}

func namesAnyPort(t *suite.T) {
	device := fixture.OwnDevice(t)
	device.SetSubnetPrefix(0xfec1_2345_6789_abcd)
	a := fixture.Open(t)
	guid := fmt.Sprintf("0a02:c903:00a1:%04x", a.Device().LID)
	announces(a, "DAT_IB_NODE_GUID", guid)
	announces(a, "DAT_IB_GID", "fec1:2345:6789:abcd:"+guid)
	for state, name := range []string{"NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "DEFER", "UNKNOWN"} {
		t.Step(name)
		device.SetPortState(state)
		a.Provider = fixture.Get(a.IA.Query())(t).Provider
		announces(a, "DAT_IB_PORT_STATUS", name)
	}
}

func openOnInactivePort(t *suite.T) {
	const down, armed, active = 1, 3, 4
	device := fixture.OwnDevice(t)
	for _, state := range []int{down, armed} {
		device.SetPortState(state)
		t.ErrorIs("the open", fixture.Err(dapl.Open(t.Provider.Name)), dapl.ErrInvalidAddress)
		fixture.NoObjects(t, "left by the failed open")
	}
	device.SetPortState(active)
	fixture.Ping(fixture.Pair(t))
}

func noLinkLayer(t *suite.T) {
	fixture.Setenv(t, "DAPL_GLOBAL_ROUTING", "")
	fixture.OwnDevice(t).HideLinkLayer()
	suite.Equal(t, "is_global", false, connectedQP(t).Path.Global)
}

func iWARPWithInline(t *suite.T) {
	fixture.Setenv(t, "DAPL_MAX_INLINE", "")
	fixture.Setenv(t, "DAPL_IB_PKEY", "0x8102")
	fixture.Setenv(t, "DAPL_IB_SL", "3")
	fixture.OwnDevice(t).CallIWARP()
	qp := connectedQP(t)
	stage.AtLeast(t, "max_inline_data", 64, qp.Inline)
	suite.Equal(t, "pkey_index and sl", [2]int{}, [2]int{qp.PKeyIndex, qp.Path.SL})
}

func settingDefaults(t *suite.T) {
	const ackDelay, queues = 15, 500
	for name, value := range map[string]string{
		"DAPL_GLOBAL_ROUTING": "1", "DAPL_ACK_TIMER": "3", "DAPL_IB_MTU": "1000", "DAPL_HOP_LIMIT": "", "DAPL_TCLASS": "",
		"DAPL_UCM_QP_SIZE": "", "DAPL_UCM_CQ_SIZE": "", "DAPL_NETWORK_PROCESS_NUM": "1024", "DAPL_NETWORK_TRESHOLD": "",
	} {
		fixture.Setenv(t, name, value)
	}
	qp, seen := connectedQP(t), fixture.Snapshot(t)
	suite.Equal(t, "hop_limit", 255, qp.Path.HopLimit)
	suite.Equal(t, "traffic_class", 0, qp.Path.TrafficClass)
	suite.Equal(t, "timeout", ackDelay, qp.AckTimer)
	suite.Equal(t, "path_mtu", seen.Device.MTU, qp.MTU)
	if cm := ledger.RequestedByCM(); t.Provider.Kind == harness.UCM {
		suite.Equal(t, "the connection manager's queues", [4]int{queues, queues, queues, queues},
			[4]int{seen.Requested.UD.SendDepth, seen.Requested.UD.RecvDepth, cm.SendCQ, cm.RecvCQ})
	}
	a := fixture.Open(t)
	fixture.Resolve(a.Datagram(), a.Datagram())
	suite.Equal(t, "src_path_bits, which make the LID that peers were told", [2]int{}, ledger.RequestedByCM().PathBits)
}

func deviceEvents(t *suite.T) {
	a, device := fixture.Open(t), fixture.OwnDevice(t)
	a.Scoped(func() {
		client, server := a.Pair()
		for _, news := range []softib.Event{softib.CommunicationEstablished, softib.ClientReregister, softib.GIDChange} {
			device.Raise(news)
		}
		device.Raise(softib.LIDChange)
		a.Async.Expect(dapl.EventAsyncIACatastrophic)
		stage.WorksThenEnds(client, server)
	})
	t.Step("an error of a queue pair")
	for _, event := range []softib.Event{softib.QPFatal, softib.QPRequestError} {
		a.Scoped(func() {
			e := a.Endpoint()
			device.Raise(event)
			fixture.Same(t, "dat_handle", e.Handle(), a.Async.Expect(dapl.EventAsyncEPBroken).Async.Handle)
			stage.Responds(a)
		})
	}
}

func eventIsWithdrawn(t *suite.T) {
	a := fixture.Open(t)
	e, hold := a.Endpoint(), fixture.HoldProvider(t, "ibv_get_async_event")
	fixture.OwnDevice(t).Raise(softib.CommunicationEstablished)
	t.Must(hold.Overtake("dat_ep_free", e.Close))
	stage.WorksThenEnds(a.Pair())
}

func signalAtTheProvider(t *suite.T) {
	a, listener := stage.Listening(t)
	fixture.AwaitRest(t)
	// The C library makes each thread repeat this call, by a signal that none can block.
	if err := syscall.Setgid(os.Getgid()); err != nil {
		t.CannotRun(err)
	}
	fixture.AwaitRest(t)
	stage.Serves(a, listener)
	stage.Responds(a)
}
