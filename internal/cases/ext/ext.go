// Package ext holds the cases for the extension interface: its attributes, counters and open-query.
package ext

import (
	"cmp"
	"fmt"
	"os"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{Name: "ext/attributes", Basis: suite.Header("dat_ib_extensions.h"), Run: attributes,
			Rule: "The provider announces the IB extensions, and each of them that its device and its kind have."},
		suite.Case{Name: "ext/no-atomics", Basis: suite.Header("dat_ib_extensions.h"), Run: noAtomics, Profile: "no-atomics",
			Rule: "On a device without atomics the provider announces none, " +
				"and one that is posted anyway fails and changes nothing."},
		suite.Case{Name: "ext/no-datagrams", Basis: suite.Header("dat_ib_extensions.h"), Run: noDatagrams,
			Only: suite.Only{Kinds: []harness.Kind{harness.CMA}, Because: "this provider has datagram endpoints"},
			Rule: "A provider that announces no datagram endpoints makes none."},
		suite.Case{Name: "ext/port-attributes", Basis: suite.Header("dat_ib_extensions.h"), Run: portAttributes,
			Rule: "The named attributes are unique and have values, and those about the port agree with the device."},
		suite.Case{Name: "ext/open-query", Basis: suite.Header("dat_ib_extensions.h"), Run: openQuery,
			Rule: "dat_ib_open_query gives the attributes that a real open does, apart from the address, " +
				"and leaves no verbs object."},
		suite.Case{Name: "ext/open-query-beside-an-open", Basis: suite.Header("dat_ib_extensions.h"),
			Run:  openQueryBesideAnOpen,
			Rule: "Opening and closing a query leaves an adapter that is already open working, and leaks nothing."},
		suite.Case{Name: "ext/open-query-loop", Basis: suite.Robustness, Run: openQueryLoop,
			Rule: "Repeated queries leave nothing behind."},
		suite.Case{Name: "ext/open-query-unknown-name", Basis: suite.Header("dat_ib_extensions.h"), Run: openQueryUnknownName,
			Rule: "A query for a name that is not registered, or with no room for its answer, is refused."},
		suite.Case{Name: "ext/counters", Basis: suite.Header("dat_ib_extensions.h"), Run: counters,
			Rule: "Counters count if the provider announces them, and otherwise every counter call gives DAT_NOT_IMPLEMENTED."},
		suite.Case{Name: "ext/frees-on-another-object", Basis: suite.Header("dat_ib_extensions.h"), Run: freesOnAnotherObject,
			Rule: "dat_ib_ud_cm_free and dat_ib_ud_ah_free refuse a handle that is no endpoint."},
	)
}

func attributes(t *suite.T) {
	a := fixture.Open(t)
	a.NeedImmediate()
	suite.Equal(t, "extension_supported", dapl.ExtensionIB, a.Limits.Extension)
	suite.Equal(t, "extension_version is that of the header or later", true,
		a.Limits.ExtensionVersion >= cmp.Or(t.Offers().AtLeast[offer.ExtensionVersion], dapl.UDFreeVersion))
	suite.Equal(t, "DAT_EXTENSION_INTERFACE", true, a.Provider.Specific.True("DAT_EXTENSION_INTERFACE"))
	announcesAtomics(t, a)
	if t.Provider.Kind != harness.Unknown {
		suite.Equal(t, dapl.AttrUD, t.Offers().Has[offer.UD], a.Provider.Specific.True(dapl.AttrUD))
	}
}

func noAtomics(t *suite.T) {
	client, server := fixture.Pair(t)
	announcesAtomics(t, client.Adapter)
	target := server.Buffer(8)
	if client.PostFetchAndAdd(1, 0, target.AllRemote(), 1, client.Buffer(8).All()) == nil {
		suite.Equal(t, "the operation succeeded", false, client.Request.Completion().DTO.Status == dapl.StatusSuccess)
	}
	target.Untouched("the target")
}

func portAttributes(t *suite.T) {
	a := fixture.Open(t)
	seen := map[string]bool{}
	for _, attr := range a.Provider.Specific {
		suite.Equal(t, attr.Name+" is unique and has a value", true, !seen[attr.Name] && attr.Name != "" && attr.Value != "")
		seen[attr.Name] = true
	}
	if name, _ := a.Provider.Specific.Lookup("DAT_IB_DEVICE_NAME"); a.Offers(offer.DeviceName) {
		fixture.Same(t, "DAT_IB_DEVICE_NAME", a.Limits.AdapterName, name)
	}
	if status, _ := a.Provider.Specific.Lookup("DAT_IB_PORT_STATUS"); a.Offers(offer.PortStatus) && a.Device().PortActive {
		suite.Equal(t, "DAT_IB_PORT_STATUS", "ACTIVE", status)
	}
	if os.Getenv("DAPL_IB_MTU") == "" {
		suite.Equal(t, "DAT_IB_TRANSPORT_MTU", a.Device().MTU, a.MTU())
	}
}

func openQuery(t *suite.T) {
	queried := fixture.Get(dapl.OpenQuery(t.Provider.Name))(t)
	fixture.NoObjects(t, "left by the query")
	suite.Equal(t, "threads that it started", 0, fixture.Snapshot(t).Counts[harness.Threads].Made)
	a := fixture.Open(t)
	queried.IA.Address = a.Address
	fixture.Same(t, "adapter attributes", fmt.Sprintf("%+v", a.Limits), fmt.Sprintf("%+v", queried.IA))
	fixture.Same(t, "provider attributes", fmt.Sprintf("%+v", a.Provider), fmt.Sprintf("%+v", queried.Provider))
	fixture.Ping(a.Pair())
}

func openQueryBesideAnOpen(t *suite.T) {
	client, server := fixture.Pair(t)
	a := client.Adapter
	fixture.Same(t, "adapter_name", a.Limits.AdapterName, fixture.Get(dapl.OpenQuery(t.Provider.Name))(t).IA.AdapterName)
	fixture.Ping(client, server)
	fixture.Ping(a.Pair())
}

func openQueryLoop(t *suite.T) {
	fixture.Churn(t, 3, func() { fixture.Get(dapl.OpenQuery(t.Provider.Name))(t) })
}

func openQueryUnknownName(t *suite.T) {
	fixture.Open(t)
	t.ErrorIs("query", fixture.Err(dapl.OpenQuery(t.Provider.Name+"?")), dapl.ErrProviderNotFound)
	if err := (dapl.Misuse{}).OpenQueryIntoNull(t.Provider.Name); t.ErrorIs("no room", err, dapl.ErrInvalidParameter) {
		t.ErrorIs("its subtype", err, dapl.SubInvalidArg5, dapl.SubNone)
	}
}

func counters(t *suite.T) {
	client, server := fixture.Pair(t)
	a := client.Adapter
	fixture.Ping(client, server)
	sends, err := dapl.QueryCounters(client.EP, dapl.CounterEPPostSend, true)
	results := map[string]error{
		"query of an endpoint":  err,
		"query of a dispatcher": fixture.Err(dapl.QueryCounters(client.Request.EVD, dapl.CounterEVDAll, false)),
		"query of the adapter":  fixture.Err(dapl.QueryCounters(a.IA, dapl.CounterIAAll, false)),
		"print":                 dapl.PrintCounters(a.IA, dapl.CounterIAPZCreate, false),
		"start":                 a.IA.StartCounters(dapl.CountersCM), "stop": a.IA.StopCounters(dapl.CountersCM),
	}
	announced := a.Offers(offer.Counters)
	for what, err := range results {
		if announced {
			t.NoError(what, err)
		} else {
			t.ErrorIs(what, err, dapl.ErrNotImplemented)
		}
	}
	if announced && err == nil {
		suite.Equal(t, "sends", 1, sends[0])
		suite.Equal(t, "sends after the reset", 0,
			fixture.Get(dapl.QueryCounters(client.EP, dapl.CounterEPPostSend, false))(t)[0])
	}
}

func freesOnAnotherObject(t *suite.T) {
	a := fixture.Open(t)
	notEndpoint := dapl.As[dapl.EP](a.PZ.Handle())
	t.ErrorIs("cm_free", notEndpoint.FreeCM(0), a.Refusals(offer.CMFree, dapl.ErrInvalidHandle)...)
	t.ErrorIs("ah_free", notEndpoint.FreeAH(dapl.AddressHandle{}), a.Refusals(offer.AHFree, dapl.ErrInvalidHandle)...)
	for _, err := range []error{notEndpoint.FreeCM(0), notEndpoint.FreeAH(dapl.AddressHandle{})} {
		t.ErrorIs("the subtype", err, dapl.SubInvalidHandleEP, dapl.SubInvalidHandle1, dapl.SubNone)
	}
	e, multicast := a.Endpoint(), dapl.AddressHandle{Address: dapl.Address{2: 0xff, 3: 0xff}}
	if err := e.FreeAH(multicast); t.ErrorIs("ah_free for a LID of no port", err,
		a.Refusals(offer.AHFree, dapl.ErrInvalidParameter)...) {
		t.ErrorIs("its subtype", err, dapl.SubInvalidArg2, dapl.SubNone)
	}
	if !a.Offered().Owes(offer.CMFree) {
		t.ErrorIs("cm_free of nothing", e.FreeCM(0), a.Refusals(offer.CMFree, dapl.ErrInvalidHandle)...)
	}
}

func announcesAtomics(t *suite.T, a *fixture.Adapter) {
	for _, name := range []string{dapl.AttrFetchAndAdd, dapl.AttrCmpAndSwap} {
		suite.Equal(t, name, a.Offered().Owes(offer.Feature(name)), a.Provider.Specific.True(name))
	}
}

func noDatagrams(t *suite.T) {
	a := fixture.Open(t)
	if a.Provider.Specific.True(dapl.AttrUD) {
		t.Fatalf("datagram endpoints", "they are announced")
	}
	_, err := a.TryEndpoint(func(s *fixture.EndpointSpec) { s.Attr.Service, s.Attr.MaxMessageSize = dapl.ServiceUD, 8 })
	t.ErrorIs("a datagram endpoint", err, dapl.ErrInvalidParameter, dapl.ErrModelNotSupported)
}
