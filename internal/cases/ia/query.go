package ia

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "ia/query-identity", Basis: suite.Manual("dat_ia_query"), Run: queryIdentity,
			Rule: "The attributes name the adapter and the provider, and give the API version that was opened."},
		suite.Case{Name: "ia/query-is-stable", Basis: suite.Manual("dat_ia_query"), Run: queryIsStable,
			Rule: "The attributes are the same after the adapter has been used, and from a second open."},
		suite.Case{Name: "ia/query-one-half", Basis: suite.Manual("dat_ia_query"), Run: queryOneHalf,
			Rule: "Either half of the attributes can be asked for alone, with no room given for the other."},
		suite.Case{Name: "ia/query-sets-each-attribute", Basis: suite.Manual("dat_ia_query"), Run: querySetsEachAttribute,
			Rule: "No attribute depends on what the consumer's memory held before the query."},
		suite.Case{Name: "ia/query-invalid-mask", Basis: suite.Manual("dat_ia_query"), Run: queryInvalidMask,
			Rule: "A mask of adapter attributes with undefined bits is refused."},
		suite.Case{Name: "ia/address", Basis: suite.Manual("dat_ia_query"), Run: address,
			Rule: "The adapter's address is an IP address of this host, or on ucm carries the port's LID and a QP number."},
		suite.Case{Name: "ia/query-owns-its-strings", Basis: suite.Robustness, Run: queryOwnsItsStrings,
			Rule: "The named attributes do not point into memory that the consumer lent to an earlier query " +
				"and has since freed."},
	)
}

func queryIdentity(t *suite.T) {
	a := fixture.Open(t)
	suite.Equal(t, "adapter_name is set", true, a.Limits.AdapterName != "")
	if name, _, _ := strings.Cut(t.Provider.Device, " "); t.Provider.Kind == harness.UCM ||
		t.Provider.Kind == harness.SCM {
		fixture.Same(t, "adapter_name", name, a.Limits.AdapterName)
	}
	suite.Equal(t, "provider_name is set", true, a.Provider.Name != "")
	suite.Equal(t, "DAPL version", dapl.DefaultOpenOptions().Version, a.Provider.DAPLVersion)
	if t.Provider.Kind != harness.Unknown {
		suite.Equal(t, "provider_version", dapl.Version{Major: 2}, a.Provider.Version)
	}
	suite.Equal(t, "is_thread_safe", dapl.DefaultOpenOptions().ThreadSafe, a.Provider.ThreadSafe)
	suite.Equal(t, "optimal_buffer_alignment divides DAT_OPTIMAL_ALIGNMENT", true,
		a.Provider.OptimalBufferAlignment > 0 && 256%a.Provider.OptimalBufferAlignment == 0)
	suite.Equal(t, "max_private_data_size is positive", true, a.Provider.MaxPrivateDataSize > 0)
}

func queryIsStable(t *suite.T) {
	a := fixture.Open(t)
	before := fmt.Sprintf("%+v %+v", a.Limits, a.Provider)
	fixture.Ping(a.Pair())
	for what, ia := range map[string]*dapl.IA{"after use": a.IA, "from a second open": fixture.Open(t).IA} {
		now := fixture.Get(ia.Query())(t)
		fixture.Same(t, "attributes "+what, before, fmt.Sprintf("%+v %+v", now.IA, now.Provider))
	}
}

func queryOneHalf(t *suite.T) {
	a := fixture.Open(t)
	fixture.Same(t, "the adapter's", fmt.Sprint(a.Limits),
		fmt.Sprint(fixture.Get(a.IA.QueryMask(dapl.AllIAFields, 0))(t).IA))
	provider := fixture.Get(a.IA.QueryMask(0, dapl.AllProviderFields))(t).Provider
	provider.Specific = a.Provider.Specific // They have a case of their own.
	fixture.Same(t, "the provider's", fmt.Sprint(a.Provider), fmt.Sprint(provider))
	fixture.Same(t, "neither", a.Async.Handle(), fixture.Get(a.IA.QueryMask(0, 0))(t).AsyncEVD)
	t.Step("a mask bit above the low 32")
	const extensionVersion = 1 << 33
	suite.Equal(t, "extension_version", a.Limits.ExtensionVersion,
		fixture.Get(a.IA.QueryMask(extensionVersion, 0))(t).IA.ExtensionVersion)
}

func querySetsEachAttribute(t *suite.T) {
	a := fixture.Open(t)
	over := fixture.Get(dapl.Misuse{}.QueryOver(a.IA, 0x5a))(t)
	for _, half := range [][2]reflect.Value{
		{reflect.ValueOf(a.Limits), reflect.ValueOf(over.IA)}, {reflect.ValueOf(a.Provider), reflect.ValueOf(over.Provider)},
	} {
		for i := range half[0].NumField() {
			fixture.Same(t, half[0].Type().Field(i).Name, fmt.Sprint(half[0].Field(i)), fmt.Sprint(half[1].Field(i)))
		}
	}
}

func queryInvalidMask(t *suite.T) {
	t.ErrorIs("query", fixture.Err(fixture.Open(t).IA.QueryMask(dapl.AllIAFields|1<<62, 0)), dapl.ErrInvalidParameter)
}

func address(t *suite.T) {
	a := fixture.Open(t)
	if t.Provider.Kind == harness.UCM {
		fixture.Same(t, "LID", a.Device().LID, int(a.Address.AddrPort().Port()))
		suite.Equal(t, "the QP number is set", true, binary.BigEndian.Uint32(a.Address[4:]) != 0)
		const datagramQP = 4 // Programs keep an address as a socket's, and ucm's peers read its last byte.
		suite.Equal(t, "family", unix.AF_INET6, a.Address.Family())
		suite.Equal(t, "type of queue pair", datagramQP, a.Address[len(a.Address)-1])
		return
	}
	if family := a.Address.Family(); family != unix.AF_INET6 {
		suite.Require(t, "family", unix.AF_INET, family)
	}
	interfaces := stage.FromHost(device.Interfaces())(t)
	ip := a.Address.AddrPort().Addr()
	if ip.Is4() && !slices.ContainsFunc(interfaces, func(i device.Interface) bool { return slices.Contains(i.IPv4, ip) }) {
		t.Errorf("the address is this host's", "no interface has %v", ip)
	}
}

func queryOwnsItsStrings(t *suite.T) {
	a := fixture.Open(t)
	later := fixture.Get(a.IA.QueryMask(0, dapl.AllProviderFields))(t).Provider.Specific
	if name, named := a.Provider.Specific.Lookup("DAT_IB_DEVICE_NAME"); t.Provider.Kind != harness.Unknown {
		suite.Equal(t, "the device's name is an attribute", true, named)
		suite.Equal(t, "the device's name", a.Limits.AdapterName, name)
	}
	for _, attr := range a.Provider.Specific {
		if value, present := later.Lookup(attr.Name); !present {
			suite.Equal(t, attr.Name, attr.Value, "no attribute")
		} else if value != attr.Value {
			suite.Equal(t, attr.Name, attr.Value, "another text")
		}
	}
}
