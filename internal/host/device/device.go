// Package device describes this host's RDMA devices and network interfaces.
package device

import (
	"net"
	"net/netip"
	"slices"
)

// State is a port's state.
type State string

// The states of a port.
const (
	Down         State = "down"         // no link
	Disabled     State = "disabled"     // switched off
	Initializing State = "initializing" // a link, which no subnet manager has configured
	Armed        State = "armed"        // configured, but not yet activated
	Active       State = "active"
)

// LinkLayer is what a port is connected to.
type LinkLayer string

// The link layers.
const (
	InfiniBand LinkLayer = "InfiniBand"
	Ethernet   LinkLayer = "Ethernet"
)

// Device is an RDMA device.
type Device struct {
	Name  string `json:"name"`
	IWARP bool   `json:"iwarp,omitempty"`
	Ports []Port `json:"ports"`
	// Error says why the device could not be queried.
	Error string `json:"error,omitempty"`
}

// Port is one port of a device.
type Port struct {
	Number    int       `json:"number"`
	State     State     `json:"state"`
	LinkLayer LinkLayer `json:"link_layer"`
	LID       uint16    `json:"lid"`
	MTU       int       `json:"mtu"`
}

// Interface is a network interface.
type Interface struct {
	Name string `json:"name"`
	Up   bool   `json:"up"`
	// NoCarrier is true if it is up, but its link is not.
	NoCarrier bool         `json:"no_carrier,omitempty"`
	Loopback  bool         `json:"loopback,omitempty"`
	IPv4      []netip.Addr `json:"ipv4,omitempty"`
}

// Interfaces lists this host's network interfaces.
func Interfaces() ([]Interface, error) {
	found, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var interfaces []Interface
	for _, one := range found {
		described := Interface{Name: one.Name, Up: one.Flags&net.FlagUp != 0, Loopback: one.Flags&net.FlagLoopback != 0}
		described.NoCarrier = described.Up && one.Flags&net.FlagRunning == 0
		addresses, err := one.Addrs()
		if err != nil {
			return nil, err
		}
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() {
				described.IPv4 = append(described.IPv4, prefix.Addr())
			}
		}
		interfaces = append(interfaces, described)
	}
	return interfaces, nil
}

// IsIWARP reports whether the device of that name is an iWARP one. One that cannot be listed is not.
func IsIWARP(name string) bool {
	devices, _ := List()
	return slices.ContainsFunc(devices, func(d Device) bool { return d.Name == name && d.IWARP })
}
