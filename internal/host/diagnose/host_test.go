package diagnose

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/setting"
)

func testHost() Host {
	ib := func(number int, state device.State, lid uint16) device.Port {
		return device.Port{Number: number, State: state, LinkLayer: device.InfiniBand, LID: lid}
	}
	ethernet := []device.Port{{Number: 1, State: device.Active, LinkLayer: device.Ethernet}}
	return Host{
		Devices: []device.Device{
			{Name: "hca", Ports: []device.Port{
				ib(1, device.Active, 7), ib(2, device.Down, 0), ib(3, device.Initializing, 0), ib(4, device.Disabled, 0),
			}},
			{Name: "roce", Ports: ethernet},
			{Name: "warp", IWARP: true, Ports: ethernet},
			{Name: "locked", Error: "ibv_open_device: permission denied"},
		},
		Interfaces: []device.Interface{
			{Name: "lo", Up: true, Loopback: true, IPv4: []netip.Addr{netip.MustParseAddr("127.0.0.1")}},
			{Name: "ib0", Up: true, IPv4: []netip.Addr{netip.MustParseAddr("192.0.2.5")}},
			{Name: "ib1", Up: true},
			{Name: "ib7", Up: true, NoCarrier: true, IPv4: []netip.Addr{netip.MustParseAddr("192.0.2.7")}},
		},
	}
}

func provider(kind harness.Kind, params string) harness.Provider {
	return datconf.New("p", datconf.LibraryOf(kind), params).Provider()
}

func TestUnfit(t *testing.T) {
	for _, test := range []struct {
		kind      harness.Kind
		params    string
		datagrams bool
		want      string
	}{
		{harness.UCM, "hca 1", true, ""},
		{harness.UCM, "hca 2", false, "hca port 2 is down: it has no link"},
		{harness.SCM, "hca 3", false, "no subnet manager"},
		{harness.UCM, "hca 4", false, "is disabled"},
		{harness.UCM, "hca 5", false, "has no port 5"},
		{harness.UCM, "mlx9 1", false, `ofa-v2-hca-1u u2.0 nonthreadsafe default libdaploucm.so.2 dapl.2.0 "hca 1" ""`},
		{harness.UCM, "soft0 1", false, " sim --` before"},
		{harness.UCM, "roce 1", false, "ucm provider needs InfiniBand LIDs\n  fix: scm and cma work"},
		{harness.SCM, "roce 1", true, "(UD) need InfiniBand LIDs"},
		{harness.SCM, "roce 1", false, ""},
		{harness.SCM, "warp 1", false, "iWARP"},
		{harness.SCM, "locked 1", false, "/dev/infiniband/uverbs"},
		{harness.CMA, "ib0 0", false, ""},
		{harness.CMA, "192.0.2.5 0", false, ""},
		{harness.CMA, "mlx5_ib0 0", false, "needs interface mlx5_ib0"},
		{harness.CMA, "ib0:1 0", false, ""},
		{harness.CMA, "hca 1", false, "cma needs an interface or an address, and hca is an RDMA device"},
		{harness.SCM, "ib0 1", false, "scm needs an RDMA device, and ib0 is a network interface"},
		{harness.UCM, "192.0.2.5 1", false, `p u2.0 nonthreadsafe default libdaploucm.so.2 dapl.2.0 "hca 1" ""`},
		{harness.CMA, "ib0 0", true, "no unreliable datagrams"},
		{harness.CMA, "192.0.2.6 0", false, "192.0.2.6, which is not on this host"},
		{harness.CMA, "ib1 0", false, "ib1 has no IPv4 address"},
		{harness.CMA, "192.0.2.7 0", false, "ib7 has no carrier"},
		{harness.CMA, "ib2 0", false, "needs interface ib2"},
		{harness.Unknown, "anything", true, ""},
	} {
		finding := testHost().Unfit(provider(test.kind, test.params), test.datagrams)
		if test.want == "" {
			assert.Nil(t, finding, "%+v", test)
		} else if assert.NotNil(t, finding, "%+v", test) {
			assert.ErrorContains(t, finding, test.want)
			assert.NotEmpty(t, finding.Fix)
		}
	}
}

func TestADeviceAndItsInterfaceStandInForEachOther(t *testing.T) {
	defer func(real string) { sysClass = real }(sysClass)
	sysClass = t.TempDir()
	for _, path := range []string{"hca/device/net/ib1", "roce/device/net/ib7", "roce/device/net/ib0"} {
		require.NoError(t, os.MkdirAll(filepath.Join(sysClass, "infiniband", path), 0o700))
	}
	assert.Contains(t, testHost().Unfit(provider(harness.CMA, "roce 1"), false).Fix, `libdaplofa.so.2 dapl.2.0 "ib0 0"`)
	assert.Contains(t, testHost().Unfit(provider(harness.UCM, "ib0 1"), false).Fix, `libdaploscm.so.2 dapl.2.0 "roce 1"`)
	assert.NotContains(t, testHost().Unfit(provider(harness.CMA, "hca 1"), false).Fix, "u2.0", "ib1 has no address")
}

func TestWhatTheProvidersNeedOfIP(t *testing.T) {
	host, scm := testHost(), provider(harness.SCM, "hca 1")
	host.Settings = map[string]string{setting.Netdev: "ib1"}
	assert.ErrorContains(t, host.Unfit(scm, false), "one of: lo (127.0.0.1), ib0 (192.0.2.5)")
	host.Settings, host.Interfaces = nil, host.Interfaces[:1]
	assert.ErrorContains(t, host.Unfit(scm, false), "none beside loopback")
	host.Interfaces[0].Up = false
	assert.ErrorContains(t, host.Unfit(provider(harness.UCM, "hca 1"), false), "ip link set lo up")
}

func TestWhyNotOpenLooksFurtherWhenThePortIsFit(t *testing.T) {
	host, ucm := testHost(), provider(harness.UCM, "hca 1")
	assert.Empty(t, host.WhyNotOpen(ucm))

	host.Memlock, host.Settings = new(uint64(65536)), map[string]string{"DAPL_UCM_QP_SIZE": "big"}
	findings := host.WhyNotOpen(ucm)
	require.Len(t, findings, 2)
	assert.ErrorContains(t, findings[0], "the limit is 65536 bytes")
	assert.ErrorContains(t, findings[1], "DAPL_UCM_QP_SIZE")

	ucm.Library = "libc.so.6"
	assert.ErrorContains(t, host.WhyNotOpen(ucm)[0], "is not a DAT provider")
}

func TestMemlock(t *testing.T) {
	assert.NoError(t, memlock(1<<40, Unlimited))
	assert.NoError(t, memlock(1<<20, 8<<20))
	assert.ErrorContains(t, memlock(16<<20, 8<<20), "16777216 bytes must be locked")
	assert.ErrorContains(t, memlock(4096, 65536), "limit is 65536 bytes")
}
