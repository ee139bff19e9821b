package bench

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/command/bench/verbs"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
)

// verbsName stands in the results where a provider's name would.
const verbsName = "verbs"

// DeviceTarget is a side on verbs. params are as in dat.conf: a device, or none for the first, and maybe a port.
func DeviceTarget(host launch.Host, params string) *launch.Target {
	name, _, _ := datconf.SplitParams(params)
	software := name == softib.Device || os.Getenv(softib.Variable) != ""
	return &launch.Target{Host: host,
		Provider: harness.Provider{Name: verbsName, Kind: harness.Unknown, Device: params, Software: software}}
}

// verbs describes this side's port for a plan.
func (s *side) verbs(plan measure.Plan) (*measure.Verbs, error) {
	port, err := s.port()
	if err != nil {
		return nil, err
	}
	raw := &measure.Verbs{Port: port, Tuning: s.params.Tuning.Over(plan.Tuning), Addresses: s.addresses()}
	if plan.Via == measure.ViaBoth {
		raw.Tuning = raw.Tuning.Over(tuningOf(s.Provider))
		return raw, nil
	}
	opened, err := verbs.Open(port, false)
	if err != nil {
		return nil, err
	}
	s.Provider.Device = fmt.Sprintf("%s %d", port.Device, port.Number)
	info := result.Describe(DeviceTarget(nil, s.Provider.Device).Provider, verbs.Library(), "")
	info.Hardware = cmp.Or(info.Hardware, s.rank.Describe().Hardware)
	worker.Emit(s.rank, event{Device: &info})
	return raw, opened.Close()
}

// port is the one that the side's target names, or that lies under its provider. It must be active.
func (s *side) port() (port verbs.Port, err error) {
	name, digits, _ := datconf.SplitParams(s.Provider.Device)
	number, _ := strconv.Atoi(digits)
	if s.Provider.Kind == harness.CMA { // Its entry names an interface.
		address, err := s.Link.Address()
		if err != nil {
			return port, err
		}
		return verbs.PortOf(address.IP)
	}
	port, err = findPort(name, cmp.Or(s.params.Tuning[measure.KnobPort], number))
	if index, chosen := s.params.Tuning[measure.KnobGID]; chosen {
		port.GID = index
	}
	return port, err
}

// findPort returns the first active port that has that device's name and that number, if they are given.
func findPort(name string, number int) (verbs.Port, error) {
	devices, err := device.List()
	if err != nil || len(devices) == 0 {
		return verbs.Port{}, fmt.Errorf("%w; without hardware, use -d %s, or --pair and no -d",
			cmp.Or(err, errors.New("this host has no RDMA device")), softib.Device)
	}
	var ports []string
	for _, dev := range devices {
		for _, port := range dev.Ports {
			ports = append(ports, fmt.Sprintf("%s port %d", dev.Name, port.Number))
			if dev.Name != cmp.Or(name, dev.Name) || port.Number != cmp.Or(number, port.Number) {
				continue
			}
			inactive := diagnose.Inactive(dev, port)
			if inactive == nil {
				return verbs.Port{Device: dev.Name, Number: port.Number, GID: -1}, nil
			}
			err = cmp.Or(err, error(inactive))
		}
		if dev.Error != "" && dev.Name == cmp.Or(name, dev.Name) {
			err = cmp.Or(err, fmt.Errorf("%s: %s", dev.Name, dev.Error))
		}
	}
	wanted := cmp.Or(name, "device")
	if number != 0 {
		wanted += fmt.Sprintf(" with a port %d", number)
	}
	return verbs.Port{}, cmp.Or(err, fmt.Errorf("there is no %s; this host has only %s", wanted, diagnose.List(ports)))
}

// addresses are those that librdmacm might use, the likeliest first.
func (s *side) addresses() (all []netip.Addr) {
	if s.Provider.Software {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}
	}
	if s.Provider.Kind == harness.CMA {
		address, _ := s.Link.Address() // The port was found by it.
		return []netip.Addr{address.IP}
	}
	all = append(all, s.met)
	interfaces, _ := device.Interfaces() // Without them, the error is that the port has no address.
	for _, found := range interfaces {
		all = append(all, found.IPv4...)
	}
	return slices.DeleteFunc(all, func(a netip.Addr) bool { return !a.IsValid() || a.IsLoopback() })
}
