package doctor

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/diagnose"
)

// node is a healthy host, whose LID and address are its own.
func node(name string, number byte) Report {
	report := Report{Name: name, Registry: Registry{Path: "/etc/dat.conf"}}
	report.Devices = []device.Device{{Name: "hca", Ports: []device.Port{
		{Number: 1, State: device.Active, LinkLayer: device.InfiniBand, LID: uint16(number), MTU: 4096},
	}}}
	report.Interfaces = []device.Interface{{Name: "ib0", IPv4: []netip.Addr{netip.AddrFrom4([4]byte{192, 0, 2, number})}}}
	report.Entries = []Entry{{
		Provider: datconf.New("rack-u", "libdaploucm.so.2", "hca 1").Provider(), Verdict: Usable,
		Abilities: &Abilities{ExtensionVersion: 209, Attributes: map[string]string{"DAT_IB_NODE_GUID": name}},
	}}
	return report
}

func unplugged(name string) Report {
	report := node(name, 0)
	report.Devices[0].Ports[0].State = device.Down
	report.Entries[0].fail(Unusable, "no link", "check the cable")
	return report
}

func TestFoldNamesTheOddHosts(t *testing.T) {
	limited := node("n3", 3)
	limited.Memlock, limited.Settings = new(uint64(65536)), map[string]string{"DAPL_IB_SL": "1"}
	reports := []Report{unplugged("n1"), node("n2", 2), limited, node("n4", 4), {Name: "n5", Error: "ssh: no route"}}

	groups := Fold(reports)
	require.Len(t, groups, 4)
	assert.Equal(t, []string{"n2", "n4"}, groups[0].Hosts)
	assert.Empty(t, groups[0].Differences)
	assert.Equal(t, []Difference{{"DAPL_IB_SL", `"1"`, ""}, {"memlock", "64 KiB", "unlimited"}}, groups[1].Differences)
	assert.Contains(t, groups[2].Differences,
		Difference{"hca port 1", "down, InfiniBand, MTU 4096", "active, InfiniBand, MTU 4096"})

	var text strings.Builder
	require.NoError(t, WriteText(&text, reports...))
	for _, want := range []string{"== 2 hosts alike: n2, n4\n", "== odd: n1\n", "fix: check the cable",
		"== not examined: n5\n  ssh: no route\n"} {
		assert.Contains(t, text.String(), want)
	}
	assert.True(t, strings.HasSuffix(text.String(), "\n3 of 5 hosts with a usable entry; odd: n3, n1, n5\n"),
		text.String())
}

func TestTheUsualHostIsOneThatCouldBeExamined(t *testing.T) {
	assert.Equal(t, []string{"c"}, Fold([]Report{{Name: "a", Error: "x"}, {Name: "b", Error: "x"},
		unplugged("c")})[0].Hosts)
	assert.Equal(t, []string{"b"}, Fold([]Report{unplugged("a"), node("b", 2)})[0].Hosts,
		"a tie goes to the one that works")
}

func TestTextFromAHostStaysText(t *testing.T) {
	report := unplugged("n1")
	report.Entries[0].Name, report.Entries[0].Output = "a\x1b[2J", "b\x1b]0;x\a"
	report.Problems = []*diagnose.Finding{{Cause: "c\r\x1b[A", Fix: "d\x9b"}}
	var text strings.Builder
	require.NoError(t, WriteText(&text, report))
	assert.NotRegexp(t, "[\x1b\a\r]", text.String())
	assert.NotContains(t, text.String(), "\x9b")
}
