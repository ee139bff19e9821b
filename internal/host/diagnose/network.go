package diagnose

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/setting"
)

// networkUnfit checks what ucm and scm need of IP.
func (h Host) networkUnfit(kind harness.Kind) *Finding {
	if len(h.Interfaces) == 0 {
		return nil
	}
	if !slices.ContainsFunc(h.Interfaces, func(i device.Interface) bool { return i.Loopback && i.Up }) {
		return &Finding{Cause: "the loopback interface is down, and the provider wakes its thread through it",
			Fix: "ip link set lo up"}
	}
	if kind != harness.SCM {
		return nil
	}
	name, chosen := h.Settings[setting.Netdev]
	if slices.ContainsFunc(h.Interfaces, func(i device.Interface) bool {
		return len(i.IPv4) > 0 && (chosen && i.Name == name || !chosen && !i.Loopback)
	}) {
		return nil
	}
	cause := "scm needs an IPv4 address, and this host has none beside loopback"
	if chosen {
		cause = fmt.Sprintf("%s is %q, but no interface of that name has an IPv4 address", setting.Netdev, name)
	}
	return &Finding{Cause: cause, Fix: fmt.Sprintf("set %s to one of: %s", setting.Netdev, h.addresses())}
}

// cmaUnfit judges cma's device word, which is an interface, an address or this host's own name.
func (h Host) cmaUnfit(provider harness.Provider, word string, datagrams bool) *Finding {
	if datagrams {
		return &Finding{Cause: "the cma provider has no unreliable datagrams (UD)", Fix: "use ucm or scm, on InfiniBand"}
	}
	if finding := h.cmaAddress(provider, word); finding != nil {
		return finding
	}
	var inactive *Finding
	for _, dev := range h.Devices {
		for _, port := range dev.Ports {
			if inactive = Inactive(dev, port); inactive == nil {
				return nil
			}
		}
	}
	return inactive
}

// interfaceAt returns the index of the interface that has word as its name or address, or -1.
func (h Host) interfaceAt(word string) int {
	address, _ := netip.ParseAddr(word)
	return slices.IndexFunc(h.Interfaces, func(i device.Interface) bool {
		return i.Name == word || slices.Contains(i.IPv4, address) || i.Loopback && address.IsLoopback()
	})
}

func (h Host) cmaAddress(provider harness.Provider, word string) *Finding {
	address, _ := netip.ParseAddr(word)
	ownName, _ := os.Hostname()
	labelled, _, _ := strings.Cut(word, ":")
	switch at := h.interfaceAt(word); {
	case len(h.Interfaces) == 0:
		return nil
	case at >= 0:
		return interfaceUnfit(h.Interfaces[at])
	case address.Is4():
		return &Finding{
			Cause: fmt.Sprintf("%s names the address %s, which is not on this host", provider.Name, word),
			Fix:   "write the adapter's interface in its place, which outlasts a change of address: " + h.addresses(),
		}
	case address.Is6(), word == ownName, h.interfaceAt(labelled) >= 0:
		return nil // Only the provider looks these up.
	}
	return &Finding{
		Cause: fmt.Sprintf("%s needs interface %s, which this host does not have", provider.Name, word),
		Fix:   "name the adapter's interface (on InfiniBand, ib_ipoib provides it): " + h.addresses(),
		Lacks: word,
	}
}

func interfaceUnfit(i device.Interface) *Finding {
	switch {
	case len(i.IPv4) == 0:
		return &Finding{Cause: fmt.Sprintf("interface %s has no IPv4 address", i.Name),
			Fix: "give it one: ip address add ADDRESS/PREFIX dev " + i.Name}
	case !i.Up:
		return &Finding{Cause: fmt.Sprintf("interface %s is down", i.Name), Fix: "ip link set " + i.Name + " up"}
	case i.NoCarrier:
		return &Finding{
			Cause: fmt.Sprintf("interface %s has no carrier", i.Name),
			Fix:   "if its port is down, check the cable; if the port is initializing, start a subnet manager",
		}
	}
	return nil
}

func (h Host) addresses() string {
	var described []string
	for _, i := range h.Interfaces {
		if len(i.IPv4) > 0 {
			described = append(described, fmt.Sprintf("%s (%s)", i.Name, i.IPv4[0]))
		}
	}
	return List(described)
}
