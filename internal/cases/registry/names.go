package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(suite.Case{Name: "registry/several-names", Basis: suite.Manual("dat_ia_open"), Needs: suite.Software,
		Run: severalNames,
		Rule: "One library serves several entries of dat.conf at once, each with its own parameters; " +
			"an entry that names no device fails alone."},
		suite.Case{Name: "registry/odd-entries", Basis: suite.Manual("dat_ia_open"), Needs: suite.Software,
			Run: oddEntries, LeavesOpen: true,
			Rule: "A long name works, parameters without a port fail alone, and a dispatcher serves only its own entry."},
		suite.Case{Name: "registry/entry-without-memory", Basis: suite.Robustness, Needs: suite.Software,
			Run: entryWithoutMemory, LeavesOpen: true,
			Rule: "If a loaded provider has no memory to take on another entry, that open fails and no other is harmed."})
}

// register gives libdat2, which is not loaded yet, further entries for the provider's library: name, then ia_params.
func register(t *suite.T, further map[string]string) {
	entries := []datconf.Entry{datconf.New(t.Provider.Name, t.Provider.Library, t.Provider.Device)}
	for name, params := range further {
		entries = append(entries, datconf.New(name, t.Provider.Library, params))
	}
	// The folder is this process's own, and is removed with it.
	path := filepath.Join(filepath.Dir(os.Getenv(datconf.OverrideVariable)), "several-names.conf")
	if err := os.WriteFile(path, stage.FromHost(datconf.Render(entries))(t), 0o600); err != nil {
		t.CannotRun(err)
	}
	t.Must(os.Setenv(datconf.OverrideVariable, path))
}

func severalNames(t *suite.T) {
	own, params := t.Provider.Name, t.Provider.Device
	twin, longer := own[:len(own)-1]+"+", own+"-2"
	byAddress := params
	if t.Provider.Kind == harness.CMA && strings.HasPrefix(params, "lo ") {
		byAddress = "127.0.0.1 0"
	}
	register(t, map[string]string{twin: params, longer: byAddress, "no-device": "nothing0 1"})
	open := func(name string) *fixture.Adapter {
		t.Provider.Name = name
		a := fixture.Open(t)
		fixture.Same(t, "provider_name", name, a.Provider.Name)
		return a
	}
	first, second, third := open(own), open(twin), open(longer)
	t.Step("an entry without a device")
	suite.Equal(t, "it opens", false, fixture.Err(dapl.Open("no-device")) == nil)

	meet := func(client, server *fixture.Adapter) {
		cno := server.CNO()
		receives := server.QueueOn(cno, fixture.Depth, dapl.StreamDTO)
		from, to := client.Endpoint(), server.Endpoint(fixture.WithQueues(receives, nil, nil))
		server.Listen().Join(from, to)
		t.Must(to.PostRecv(1, 0))
		t.Must(from.PostSend(2, 0))
		fixture.Same(t, "the dispatcher that notified", receives.Handle(), fixture.Get(cno.Wait(t.Wait()))(t))
		from.Sent(2)
		to.Received(1)
		fixture.Disconnect(from, to, dapl.Graceful)
	}
	t.Step("connect")
	meet(first, second)
	meet(second, third)
	t.Step("close the second")
	second.Close()
	meet(third, first)
	t.Step("open it again")
	meet(first, open(twin))
}

func oddEntries(t *suite.T) {
	long := strings.Repeat("n", 200)
	device, _, _ := strings.Cut(t.Provider.Device, " ")
	register(t, map[string]string{long: t.Provider.Device, "no-port": device})
	first := fixture.Get(dapl.Open(t.Provider.Name))(t)
	t.ErrorIs("an entry without a port", fixture.Err(dapl.Open("no-port")), dapl.ErrProviderNotFound)
	fixture.Same(t, "provider_name", long, fixture.Get(fixture.Get(dapl.Open(long))(t).Query())(t).Provider.Name)
	if t.Provider.Kind != harness.CMA { // Its entries share what rdmacm has opened.
		options := dapl.DefaultOpenOptions()
		options.AsyncEVD = first.AsyncEVD().Handle()
		stage.RefusedAs(t, "the dispatcher of another entry", fixture.Err(dapl.OpenWith(long, options)),
			dapl.ErrInvalidHandle, dapl.SubInvalidHandleEVDAsync)
	}
}

func entryWithoutMemory(t *suite.T) {
	const allocations = 4 // the entry, its parameters, the device's record and its name
	entries := map[string]string{}
	for nth := 1; nth <= allocations; nth++ {
		entries[fmt.Sprint("entry-", nth)] = t.Provider.Device
	}
	register(t, entries)
	first := fixture.Get(dapl.Open(t.Provider.Name))(t)
	fixture.Idle(t)
	for nth := 1; nth <= allocations; nth++ {
		var err error
		open := func() { _, err = dapl.Open(fmt.Sprint("entry-", nth)) }
		if fixture.WithFault(t, ledger.Fault{Function: ledger.Alloc, Nth: nth}, open).Fired > 0 {
			t.ErrorIs("the open", err, dapl.ErrProviderNotFound, dapl.ErrInsufficientResources)
		}
	}
	t.NoError("the first adapter", fixture.Err(first.CreatePZ()))
}
