package ia

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	query := suite.Manual("dat_ia_query")
	suite.Register(
		suite.Case{Name: "ia/query-describes-the-device", Basis: query, Run: describesTheDevice, Profile: "default",
			Rule: "The versions, the limits on reads and addresses, and the names of the port are the device's own, " +
				"at each MTU; connections get the documented timers."},
		suite.Case{Name: "ia/query-iwarp", Basis: query, Run: queryIWARP, Profile: "says-iwarp",
			Rule: "On iWARP no InfiniBand extension is announced, a read has one segment, " +
				"and a device without inline data is asked for none."},
		suite.Case{Name: "ia/setting-large-job", Basis: settings, Run: settingLargeJob, Only: datagramCM,
			Profile: "default",
			Rule:    "A job with more ranks than the threshold, and no smaller one, gets longer queues for its connections."},
		suite.Case{Name: "ia/setting-interface", Basis: settings, Run: settingInterface,
			Only: stage.OnlyOn(harness.SCM, "only scm chooses a network interface"),
			Rule: "The address is DAPL_SCM_NETDEV's, or else that of the first interface that is neither loopback nor IPoIB."},
	)
}

// settingInterface only opens the adapter: nothing listens on that address, and nothing is sent.
func settingInterface(t *suite.T) {
	fixture.Setenv(t, "DAPL_SCM_NETDEV", "lo")
	a := fixture.Open(t)
	suite.Equal(t, "the address is loopback", true, a.Address.AddrPort().Addr().IsLoopback())
	a.Close()
	interfaces := stage.FromHost(device.Interfaces())(t)
	i := slices.IndexFunc(interfaces, func(i device.Interface) bool {
		return len(i.IPv4) > 0 && !i.IPv4[0].IsLoopback() && !strings.Contains(i.Name, "ib")
	})
	if i < 0 {
		t.Skipf("the host has no such interface")
	}
	fixture.Setenv(t, "DAPL_SCM_NETDEV", "")
	fixture.Same(t, "address", interfaces[i].IPv4[0], fixture.Open(t).Address.AddrPort().Addr())
}

func announces(a *fixture.Adapter, name, want string) {
	if value, has := a.Provider.Specific.Lookup(name); has {
		fixture.Same(a.T, name, want, value)
	}
}

func describesTheDevice(t *suite.T) {
	for _, name := range []string{"DAPL_ACK_TIMER", "DAPL_ACK_RETRY", "DAPL_RNR_TIMER", "DAPL_RNR_RETRY", "DAPL_IB_SL",
		"DAPL_IB_PKEY", "DAPL_IB_MTU", "DAPL_MAX_INLINE", "DAPL_GLOBAL_ROUTING"} {
		fixture.Setenv(t, name, "")
	}
	a := fixture.Open(t)
	limits, offered := a.Limits, a.Device()
	suite.Equal(t, "hardware_version_major", 1, int(limits.HardwareVersion.Major))
	suite.Equal(t, "vendor_name", "", limits.VendorName)
	suite.Equal(t, "max_rdma_read_in", true, limits.MaxRDMAReadIn >= offered.MaxReadsIn)
	suite.Equal(t, "max_rdma_read_out", true, limits.MaxRDMAReadOut >= offered.MaxReadsOut)
	suite.Equal(t, "reads in are guaranteed", true, limits.RDMAReadPerEPInGuaranteed)
	suite.Equal(t, "reads out are guaranteed", true, limits.RDMAReadPerEPOutGuaranteed)
	suite.Equal(t, "max_iov_segments_per_rdma_read", offered.MaxSGE, limits.MaxIOVPerRDMARead)
	suite.Equal(t, "max_lmr_virtual_address", true, limits.MaxLMRVirtualAddress >= offered.MaxMRSize)
	suite.Equal(t, "max_rmr_target_address", true, limits.MaxRMRTargetAddress >= offered.MaxMRSize)
	suite.Equal(t, "transport and vendor attributes", 0, len(limits.Transport)+len(limits.Vendor))
	suite.Equal(t, "provider_version is set", true, a.Provider.Version.Major > 0)
	if t.Provider.Kind != harness.Unknown {
		announces(a, "DAT_IB_PROVIDER_NAME", strings.ToUpper(string(t.Provider.Kind)))
	}
	announces(a, "DAT_IB_CONNECTIVITY_MODE", "DIRECT")
	announces(a, "DAT_IB_RDMA_READ", "TRUE")
	announces(a, "DAT_IB_PORT_NUMBER", "1")
	namesThePort(a)

	t.Step("defaults")
	fixture.Ping(a.Pair())
	qp := fixture.Snapshot(t).Requested.RC
	stage.AtLeast(t, "max_inline_data", 64, qp.Inline)
	suite.Equal(t, "retry_cnt", 7, qp.AckRetry)
	suite.Equal(t, "rnr_retry", 7, qp.RNRRetry)
	if t.Provider.Kind != harness.CMA {
		suite.Equal(t, "timeout", 20, qp.AckTimer)
		suite.Equal(t, "min_rnr_timer", 12, qp.RNRTimer)
		suite.Equal(t, "path", harness.Path{Port: 1},
			harness.Path{SL: qp.Path.SL, Port: qp.Path.Port, Global: qp.Path.Global})
		suite.Equal(t, "pkey_index", 0, qp.PKeyIndex)
	}
	for mtu := 256; mtu <= offered.MTU; mtu *= 2 {
		t.Step(fmt.Sprint("MTU ", mtu))
		fixture.Setenv(t, "DAPL_IB_MTU", strconv.Itoa(mtu))
		suite.Equal(t, "announced MTU", mtu, fixture.Open(t).MTU())
	}
}

// namesThePort checks the GID and the GUID, in which the software fabric puts the LID.
func namesThePort(a *fixture.Adapter) {
	gid, _ := a.Provider.Specific.Lookup("DAT_IB_GID")
	guid, has := a.Provider.Specific.Lookup("DAT_IB_NODE_GUID")
	if has {
		fixture.Same(a.T, "DAT_IB_GID", "fe80:0000:0000:0000:"+guid, gid)
		suite.Equal(a.T, "DAT_IB_NODE_GUID ends in the LID", true,
			strings.HasSuffix(guid, fmt.Sprintf(":%04x", a.Device().LID)))
	}
}

func queryIWARP(t *suite.T) {
	a := fixture.Open(t)
	suite.Equal(t, "extension_supported", dapl.ExtensionNone, a.Limits.Extension)
	for _, name := range []string{"DAT_EXTENSION_INTERFACE", "DAT_IB_IMMED_DATA", "DAT_IB_FETCH_AND_ADD",
		"DAT_IB_CMP_AND_SWAP"} {
		announces(a, name, "FALSE")
	}
	suite.Equal(t, "max_iov_segments_per_rdma_read", 1, a.Limits.MaxIOVPerRDMARead)
	offered := a.Device()
	suite.Equal(t, "max_rdma_read_per_ep_in", offered.MaxReadsIn, a.Limits.MaxRDMAReadPerEPIn)
	suite.Equal(t, "max_rdma_read_per_ep_out", offered.MaxReadsOut, a.Limits.MaxRDMAReadPerEPOut)
	suite.Equal(t, "max_rdma_read_out", true, a.Limits.MaxRDMAReadOut < a.Limits.MaxRDMAReadIn)
	a.Endpoint()
	suite.Equal(t, "max_inline_data", 0, fixture.Snapshot(t).Requested.RC.Inline)
}

func settingLargeJob(t *suite.T) {
	for _, name := range []string{"DAPL_UCM_QP_SIZE", "DAPL_UCM_CQ_SIZE", "DAPL_NETWORK_PROCESS_NUM"} {
		fixture.Setenv(t, name, "")
	}
	depth := func(nodes, ranksEach, ranks string) int {
		fixture.Setenv(t, "DAPL_NETWORK_NODES", nodes)
		fixture.Setenv(t, "DAPL_NETWORK_PPN", ranksEach)
		fixture.Setenv(t, "DAPL_NETWORK_PROCESS_NUM", ranks)
		a := fixture.Open(t)
		defer a.Close()
		cm := fixture.Snapshot(t).Requested.UD
		stage.JoinAndPing(a.Listen(), a.Endpoint(), a.Endpoint())
		return min(cm.SendDepth, cm.RecvDepth)
	}
	fixture.Setenv(t, "DAPL_NETWORK_TRESHOLD", "12")
	small := depth("3", "4", "")
	stage.AtLeast(t, "depth with more nodes", small+1, depth("4", "4", ""))
	stage.AtLeast(t, "depth with more ranks", small+1, depth("3", "4", "13"))
}
