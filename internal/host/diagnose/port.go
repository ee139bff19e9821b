package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/device"
)

func (h Host) absentDevice(provider harness.Provider, name string) *Finding {
	var names, lines []string
	for _, dev := range h.Devices {
		names = append(names, dev.Name)
		for _, port := range dev.Ports {
			if line := h.Suggest(dev, port); line != nil {
				lines = append(lines, line.String())
			}
		}
	}
	finding := &Finding{
		Cause: fmt.Sprintf("%s needs device %s, but this host has only %s", provider.Name, name, List(names)),
		Fix:   Command("doctor") + " lists the entries that work here",
		Lacks: name,
	}
	if len(lines) > 0 {
		finding.Fix += "; if there is none, add to dat.conf:\n" + strings.Join(lines, "\n")
	}
	return finding
}

// NamesPort reports whether the provider's parameters are this device and port.
func NamesPort(provider harness.Provider, deviceName string, number int) bool {
	name, port, _ := datconf.SplitParams(provider.Device)
	return name == deviceName && portNumber(port) == number
}

func (h Host) portUnfit(provider harness.Provider, dev device.Device, number int, datagrams bool) *Finding {
	if dev.Error != "" {
		return Inaccessible(dev)
	}
	i := slices.IndexFunc(dev.Ports, func(p device.Port) bool { return p.Number == number })
	if i < 0 {
		return &Finding{
			Cause: fmt.Sprintf("%s has no port %d", dev.Name, number),
			Fix:   fmt.Sprintf("use a port from 1 to %d", len(dev.Ports)),
			Lacks: fmt.Sprintf("%s port %d", dev.Name, number),
		}
	}
	port, kind := dev.Ports[i], provider.Kind
	if dev.IWARP {
		return &Finding{
			Cause: dev.Name + " is an iWARP device, which connects only through the RDMA connection manager",
			Fix:   h.offer(provider, "use cma, with the device's network interface"),
		}
	}
	if port.LinkLayer == device.Ethernet && (kind == harness.UCM || datagrams) {
		what := "the ucm provider needs"
		if kind != harness.UCM {
			what = "unreliable datagrams (UD) need"
		}
		return &Finding{
			Cause: fmt.Sprintf("%s port %d is Ethernet (RoCE), and %s InfiniBand LIDs", dev.Name, number, what),
			Fix:   h.offer(provider, "scm and cma work on RoCE, for connected tests only"),
		}
	}
	return Inactive(dev, port)
}

// Inaccessible explains a device that could not be queried.
func Inaccessible(dev device.Device) *Finding {
	return &Finding{
		Cause: fmt.Sprintf("%s cannot be used: %s", dev.Name, dev.Error),
		Fix:   "check that this user may read and write /dev/infiniband/uverbs*; a container needs those files passed in",
	}
}

// Inactive tells a port with no link from one with no subnet manager. It is nil for a working port.
func Inactive(dev device.Device, port device.Port) *Finding {
	var cause, fix string
	switch {
	case port.State == device.Active && (port.LID != 0 || port.LinkLayer != device.InfiniBand):
		return nil
	case port.LinkLayer == device.Ethernet:
		cause, fix = "is down: it has no link", "check the cable and the switch port, and bring its network interface up"
	case port.State == device.Disabled:
		cause, fix = "is disabled, so it has no link", "enable it with ibportstate, or reload the driver"
	case port.State == device.Down:
		cause, fix = "is down: it has no link", "check the cable and the switch port"
	default:
		cause = fmt.Sprintf("has a link, but no subnet manager has configured it (state %s, LID %d)", port.State, port.LID)
		fix = "start opensm on one host of the fabric, or enable the switch's subnet manager"
	}
	return &Finding{Cause: fmt.Sprintf("%s port %d %s", dev.Name, port.Number, cause), Fix: fix}
}
