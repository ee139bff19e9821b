package diagnose

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/lazy"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/solib"
)

// mend returns the entry with every fault corrected, and not only the first, or nil if one remains. Every line
// that is offered in place of another comes from here or from place.
func (h Host) mend(file *datconf.File, entry datconf.Entry) *datconf.Entry {
	stem := strings.SplitAfter(filepath.Base(entry.Library), ".so")[0]
	if successor, isOld := successors[stem]; isOld {
		entry.Library = datconf.LibraryOf(successor)
	}
	if entry.API != datconf.UserAPI {
		entry.API, entry.ProviderVersion = datconf.UserAPI, "dapl.2.0"
	}
	entry.Default, entry.ThreadSafe, entry.Library = true, false, installed(entry.Library)
	taken := slices.ContainsFunc(file.Entries, func(other datconf.Entry) bool {
		return other.Name == entry.Name && other.Line != entry.Line && other.Openable()
	})
	if taken || entry.Library == "" || !entry.Openable() || !entry.Writable() {
		return nil
	}
	if datconf.KindOf(entry.Library) == harness.Unknown && unloadable(entry.Library) != nil {
		return nil
	}
	if !wellFormed(entry) {
		entry.Params = h.meantParams(entry)
	}
	return h.place(entry)
}

// successors maps the DAT 1.2 provider libraries to the families that replace them.
var successors = map[string]harness.Kind{
	"libdaplcma.so": harness.CMA, "libdaplscm.so": harness.SCM, "libdapl.so": harness.CMA,
}

// installed returns library if the loader finds it, or else the stock one that was probably meant, or "".
func installed(library string) string {
	if _, found := solib.Find(library); found {
		return library
	}
	stock := []string{datconf.LibraryOf(harness.UCM), datconf.LibraryOf(harness.SCM), datconf.LibraryOf(harness.CMA)}
	meant := filepath.Base(library)
	if !slices.Contains(stock, meant) && meant != mcmLibrary {
		meant = nearest(meant, stock)
	}
	if _, found := solib.Find(meant); !found {
		return ""
	}
	return meant
}

var (
	paramWord  = lazy.Regexp(`[\w.-]+`)
	onlyDigits = lazy.Regexp(`^\d+$`)
)

// meantParams finds a device, which may be empty, and a port in parameters that are not well-formed.
func (h Host) meantParams(entry datconf.Entry) string {
	var name, port string
	for _, word := range slices.Backward(paramWord().FindAllString(entry.Params, -1)) {
		if onlyDigits().MatchString(word) {
			port = word
		} else {
			name = word
		}
	}
	for _, dev := range h.Devices {
		rest, begins := strings.CutPrefix(name, dev.Name)
		if rest = strings.TrimLeft(rest, "_.-"); begins && h.device(name) == nil && onlyDigits().MatchString(rest) {
			name, port = dev.Name, rest
		}
	}
	switch {
	case datconf.KindOf(entry.Library) == harness.CMA:
		port = "0"
	case portNumber(port) <= 0:
		port = "1"
	}
	return name + " " + port
}

// place gives a well-formed entry, or one with an empty device, the kind of device word and the provider that its
// adapter needs. It is nil if the result would be unusable. An entry for another host's device stays as it is.
func (h Host) place(entry datconf.Entry) *datconf.Entry {
	kind := datconf.KindOf(entry.Library)
	word, port, _ := datconf.SplitParams(entry.Params)
	isInterface := h.interfaceAt(word) >= 0
	switch dev := h.device(word); {
	case kind == harness.Unknown, kind == harness.CMA && isInterface:
	case dev != nil:
		return h.onDevice(entry, *dev, portNumber(port))
	case word == "" || isInterface:
		for _, dev := range append([]device.Device{h.deviceOf(word)}, h.Devices...) {
			for _, port := range dev.Ports {
				if placed := h.onDevice(entry, dev, port.Number); placed != nil {
					return placed
				}
			}
		}
		return nil
	}
	return h.vetted(entry)
}

func (h Host) onDevice(entry datconf.Entry, dev device.Device, number int) *datconf.Entry {
	kind := datconf.KindOf(entry.Library)
	if kind == harness.CMA || dev.IWARP {
		if kind != harness.CMA {
			entry.Library = datconf.LibraryOf(harness.CMA)
		}
		for _, name := range interfacesOf(dev) {
			if at := h.interfaceAt(name); at >= 0 && interfaceUnfit(h.Interfaces[at]) == nil {
				entry.Params = name + " 0"
				return h.vetted(entry)
			}
		}
		return nil
	}
	isRoCE := func(p device.Port) bool { return p.Number == number && p.LinkLayer == device.Ethernet }
	if kind == harness.UCM && slices.ContainsFunc(dev.Ports, isRoCE) {
		entry.Library = datconf.LibraryOf(harness.SCM)
	}
	entry.Params = fmt.Sprintf("%s %d", dev.Name, number)
	return h.vetted(entry)
}

// vetted is nil if the entry would be unusable here. Without a device there is no telling.
func (h Host) vetted(entry datconf.Entry) *datconf.Entry {
	h.vetting = true
	if unfit := h.Unfit(entry.Provider(), false); len(h.Devices) > 0 && unfit != nil && unfit.Lacks == "" {
		return nil
	}
	return &entry
}

// offer adds to advice the line that would make the provider work, if there is one.
func (h Host) offer(provider harness.Provider, advice string) string {
	if h.vetting || slices.Contains(SoftNames, provider.Name) { // Those have no line.
		return advice
	}
	if placed := h.place(datconf.New(provider.Name, provider.Library, provider.Device)); placed != nil {
		return fmt.Sprintf("%s: %s", advice, placed)
	}
	return advice
}

// Suggest returns a new entry for a port, named as in the stock dat.conf, or nil if none would work.
func (h Host) Suggest(dev device.Device, port device.Port) *datconf.Entry {
	if h.vetting {
		return nil
	}
	entry := h.onDevice(datconf.New("", datconf.LibraryOf(harness.UCM), ""), dev, port.Number)
	if entry == nil {
		return nil
	}
	entry.Name = "ofa-v2-" + dev.Name
	if kind := datconf.KindOf(entry.Library); kind != harness.CMA {
		entry.Name += fmt.Sprintf("-%d%.1s", port.Number, kind)
	}
	return entry
}

func (h Host) needsDevice(provider harness.Provider, word string) *Finding {
	what := "a network interface"
	if h.Interfaces[h.interfaceAt(word)].Name != word {
		what = "the address of " + what
	}
	return &Finding{
		Cause: fmt.Sprintf("%s needs an RDMA device, and %s is %s", provider.Kind, word, what),
		Fix:   h.offer(provider, "only cma takes an interface; name the adapter and its port"),
	}
}

func (h Host) needsInterface(provider harness.Provider, word string) *Finding {
	return &Finding{
		Cause: fmt.Sprintf("cma needs an interface or an address, and %s is an RDMA device", word),
		Fix:   h.offer(provider, "name the device's own interface, which must be up and have an IPv4 address"),
	}
}

func (h Host) device(name string) *device.Device {
	if at := slices.IndexFunc(h.Devices, func(d device.Device) bool { return d.Name == name }); at >= 0 {
		return &h.Devices[at]
	}
	return nil
}

// deviceOf returns the device below an interface or an address, or the zero Device. Every interface is on the
// software one.
func (h Host) deviceOf(word string) device.Device {
	at := h.interfaceAt(word)
	for _, dev := range h.Devices {
		if dev.Name == softDevice || at >= 0 && slices.Contains(interfacesOf(dev), h.Interfaces[at].Name) {
			return dev
		}
	}
	return device.Device{}
}

// interfacesOf returns the network interfaces of a device, as sysfs has them.
func interfacesOf(dev device.Device) (names []string) {
	if dev.Name == softDevice {
		return []string{"lo"}
	}
	folder := filepath.Join(sysClass, "infiniband", dev.Name)
	for _, port := range dev.Ports { // RoCE and iWARP, which may be on a bond, or have no adapter of their own
		if name, err := os.ReadFile(fmt.Sprintf("%s/ports/%d/gid_attrs/ndevs/0", folder, port.Number)); err == nil {
			names = append(names, strings.TrimSpace(string(name)))
		}
	}
	onTheAdapter, _ := os.ReadDir(filepath.Join(folder, "device", "net"))
	for _, entry := range onTheAdapter {
		names = append(names, entry.Name())
	}
	return names
}
