package registry

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	for _, c := range []suite.Case{
		{Name: "registry/each-port", Run: eachPort,
			Only: suite.Only{Kinds: []harness.Kind{harness.UCM, harness.SCM}, Because: "its address chooses cma's port"},
			Rule: "An entry for any port of a device says which port that is."},
		{Name: "registry/host-name", Run: hostName, Only: stage.OnlyOn(harness.CMA, "only cma's entries name an address"),
			Rule: "An entry may name this host, or an IPv6 address of it."},
		{Name: "registry/failed-open", Run: failedOpen,
			Rule: "An open or a query that fails says why and keeps nothing, and an open that waited for it works."},
		{Name: "registry/unknown-interface", Run: unknownInterface,
			Only: stage.OnlyOn(harness.SCM, "only scm chooses a network interface"),
			Rule: "An open fails, and keeps nothing, if DAPL_SCM_NETDEV names no interface."},
	} {
		c.Basis, c.Needs = suite.Manual("dat_ia_open"), suite.Software
		suite.Register(c)
	}
}

func eachPort(t *suite.T) {
	names := []string{"1", "2", "3", "4", "UNKNOWN"}
	fixture.OwnDevice(t).SetPorts(len(names))
	entries := map[string]string{}
	for i, name := range names {
		entries["port-"+name] = fmt.Sprint(softib.Device, " ", i+1)
	}
	register(t, entries)
	for i, name := range names {
		got, has := fixture.Get(dapl.OpenQuery("port-" + name))(t).Provider.Specific.Lookup("DAT_IB_PORT_NUMBER")
		if has && got != strconv.Itoa(i+1) {
			suite.Equal(t, "DAT_IB_PORT_NUMBER", name, got)
		}
	}
}

// hostName only opens the adapters. The name is tried only if the hosts file has it, so that no server is asked.
func hostName(t *suite.T) {
	entries, host := map[string]string{}, stage.FromHost(os.Hostname())(t)
	if hosts, _ := os.ReadFile("/etc/hosts"); slices.Contains(strings.Fields(string(hosts)), host) {
		entries["by-name"] = host + " 0"
	}
	own, _ := net.InterfaceAddrs()
	if slices.ContainsFunc(own, func(a net.Addr) bool { return a.String() == "::1/128" }) {
		entries["by-ipv6"] = "::1 0"
	}
	if len(entries) == 0 {
		t.Skipf("the host has neither its name in the hosts file, nor IPv6")
	}
	register(t, entries)
	for name := range entries {
		t.Step(name)
		t.Provider.Name = name
		fixture.Open(t).Close()
	}
}

func failedOpen(t *suite.T) {
	register(t, map[string]string{"no-device": "nothing0 1"})
	t.Step("no device")
	want := []error{dapl.ErrProviderNotFound}
	if t.Provider.Kind != harness.UCM {
		want = append(want, dapl.ErrInvalidAddress, dapl.ErrInternalError)
	}
	suite.Equal(t, "devices that were opened", 0, fixture.Calls(t, "ibv_open_device", func() {
		t.ErrorIs("the open", fixture.Err(dapl.Open("no-device")), want...)
	}))

	t.Step("a query without memory")
	last := fixture.Calls(t, ledger.Alloc, func() { fixture.Get(dapl.OpenQuery(t.Provider.Name))(t) })
	fixture.WithFault(t, ledger.Fault{Function: ledger.Alloc, Nth: last}, func() {
		if _, err := dapl.OpenQuery(t.Provider.Name); t.ErrorIs("the query", err, dapl.ErrInsufficientResources) {
			t.ErrorIs("its subtype", err, dapl.SubResourceMemory, dapl.SubNone)
		}
	})
	fixture.NoObjects(t, "left by the query")

	t.Step("two opens at once")
	function := "ibv_create_comp_channel"
	if t.Provider.Kind == harness.UCM {
		function = "ibv_query_gid"
	}
	var ia *dapl.IA
	fixture.WithFault(t, ledger.Fault{Function: function, Nth: 1}, func() {
		hold := fixture.HoldAt(t, ledger.Point{Function: function, After: true})
		first := fixture.Start(t, func() error { return fixture.Err(dapl.Open(t.Provider.Name)) })
		t.Must(hold.Overtake("dat_ia_open", func() (err error) {
			ia, err = dapl.Open(t.Provider.Name)
			return err
		}))
		suite.Equal(t, "the first fails", true, first.Result("dat_ia_open") != nil)
	})
	fixture.Ping(fixture.Pair(t))
	t.Must(ia.Close())
}

func unknownInterface(t *suite.T) {
	fixture.Setenv(t, "DAPL_SCM_NETDEV", "nothing0")
	t.ErrorIs("the open", fixture.Err(dapl.Open(t.Provider.Name)), dapl.ErrInternalError, dapl.ErrInvalidAddress)
}
