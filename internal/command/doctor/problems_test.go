package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/version"
)

func TestWhatKeepsMPIFromLoading(t *testing.T) {
	file := &datconf.File{Path: "my.conf", Problems: []datconf.Problem{{Line: 3, Repaired: true}}}
	for _, test := range []struct{ variable, value, want string }{
		{"I_MPI_DAPL_PROVIDER", "rack-u", ""},
		{"I_MPI_DEVICE", "rdssm", ""},
		{"I_MPI_DEVICE", "rdma:gone", "I_MPI_DEVICE: it names gone, and my.conf has no such entry\n" +
			"  fix: name a usable entry: rack-u"},
		{"I_MPI_DAPL_PROVIDER_LIST", "rack-u,dead", "it names dead, which does not work: no link"},
		{"I_MPI_DAPL_PROVIDER", "crlf", "libdat2 cannot read from my.conf as the file stands"},
		{"I_MPI_DAT_LIBRARY", "libdat.absent", "I_MPI_DAT_LIBRARY=/lib/libdat2.so.2"},
	} {
		report := node("n1", 1)
		report.DATLibrary = version.Library{Path: "/lib/libdat2.so.2.0.0"}
		repaired, dead := report.Entries[0], unplugged("").Entries[0]
		report.Entries[0].Line, repaired.Name, repaired.Line, dead.Name = 2, "crlf", 3, "dead"
		report.Entries = append(report.Entries, repaired, dead)
		report.addMPI(file, func(name string) string { return map[string]string{test.variable: test.value}[name] })
		if test.want == "" {
			assert.Empty(t, report.Problems)
		} else if assert.Len(t, report.Problems, 1, test.value) {
			assert.ErrorContains(t, report.Problems[0], test.want)
		}
	}
}

func TestAnActivePortWithNoEntryGetsItsLine(t *testing.T) {
	report := node("n1", 1)
	dev := report.Devices[0]
	dev.Ports = append(dev.Ports,
		device.Port{Number: 2, State: device.Active, LinkLayer: device.Ethernet},
		device.Port{Number: 3, State: device.Down, LinkLayer: device.InfiniBand})
	report.Devices[0], report.Interfaces = dev, nil
	report.addDevice(dev, &datconf.File{Path: "my.conf"})
	require.Len(t, report.Problems, 1, "port 1 has an entry, and port 3 is a spare")
	assert.Equal(t, "add to my.conf:\n"+`ofa-v2-hca-2s u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "hca 2" ""`,
		report.Problems[0].Fix)
}
