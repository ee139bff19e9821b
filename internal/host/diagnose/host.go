package diagnose

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/setting"
)

// Host is what the providers find on a machine.
type Host struct {
	Devices []device.Device `json:"devices"`
	// VerbsError says why the devices could not be listed.
	VerbsError string             `json:"verbs_error,omitempty"`
	Interfaces []device.Interface `json:"interfaces"`
	// Memlock is the limit on locked memory in bytes, or nil if there is none.
	Memlock  *uint64        `json:"memlock_bytes"`
	Settings setting.Values `json:"settings"`

	// vetting keeps the findings about a line that may be offered from offering lines in turn.
	vetting bool
}

// Survey describes this process's host. Call it in a worker.
func Survey() Host {
	host := SurveyWithoutDevices()
	devices, err := device.List()
	if host.Devices = append(host.Devices, devices...); err != nil {
		host.VerbsError = err.Error()
	}
	return host
}

// SurveyWithoutDevices is the part of Survey that loads no library.
func SurveyWithoutDevices() Host {
	host := Host{Devices: []device.Device{}, Settings: setting.Of(os.Environ())}
	host.Interfaces, _ = device.Interfaces() // Without them, nothing is said about addresses.
	if limit := MemlockLimit(); limit != Unlimited {
		host.Memlock = &limit
	}
	return host
}

// Open adds the reason to cause, the error of a failed dat_ia_open. Call it in the worker.
func Open(provider harness.Provider, cause error) error {
	return explained(fmt.Errorf("cannot open %s: %w", Printable(provider.Name), cause), Survey().WhyNotOpen(provider))
}

// Connect adds what this host shows to cause, the error of a failed connection or address look-up.
// datagrams says whether the test uses UD. Call it in the worker.
func Connect(provider harness.Provider, datagrams bool, cause error) error {
	if unfit := Ready(provider, datagrams); unfit != nil {
		return errors.Join(cause, unfit)
	}
	return cause
}

// Ready is nil unless the provider's port cannot carry the test. A provider may open such a port
// and then wait for minutes, so ask before connecting. Call it in the worker.
func Ready(provider harness.Provider, datagrams bool) error {
	finding := Survey().Unfit(provider, datagrams)
	if finding == nil || provider.Kind == harness.CMA && finding.Lacks != "" {
		return nil // It has opened, so it is a build that looks up more names than the stock one.
	}
	return finding
}

func explained(cause error, findings []*Finding) error {
	all := []error{cause}
	for _, finding := range findings {
		all = append(all, finding)
	}
	return errors.Join(all...)
}

// WhyNotOpen returns the likely reasons for a failed open, the likeliest first.
func (h Host) WhyNotOpen(provider harness.Provider) []*Finding {
	var findings []*Finding
	if finding := h.Unfit(provider, false); finding != nil {
		findings = append(findings, finding)
	} else if finding := unloadable(provider.Library); finding != nil {
		findings = append(findings, finding)
	} else if h.Memlock != nil && *h.Memlock <= providerOverhead && !provider.Software {
		findings = append(findings, h.LowMemlock())
	}
	settings := Settings(h.Settings, provider.Kind)
	return slices.Concat(findings, settings.Fatal, settings.Minor)
}

// lowMemlock is the limit below which the larger tests, and most MPI jobs, cannot register memory.
const lowMemlock = 64 << 20

// LowMemlock is nil unless the limit on locked memory is too low for ordinary work.
func (h Host) LowMemlock() *Finding {
	if h.Memlock == nil || *h.Memlock >= lowMemlock {
		return nil
	}
	return &Finding{
		Where: "memlock",
		Cause: fmt.Sprintf("the limit is %d bytes, and queues and registered buffers count against it: "+
			"small transfers may pass where large ones fail", *h.Memlock),
		Fix: MemlockFix,
	}
}

// softDevice is the software fabric's device.
const softDevice = "soft0"

// Unfit says why the provider cannot work on this host, or is nil.
func (h Host) Unfit(provider harness.Provider, datagrams bool) *Finding {
	name, port, _ := datconf.SplitParams(provider.Device)
	i := slices.IndexFunc(h.Devices, func(d device.Device) bool { return d.Name == name })
	switch {
	case provider.Kind == harness.Unknown:
		return nil // Its parameters may mean anything.
	case provider.Kind != harness.CMA && i < 0 && h.interfaceAt(name) >= 0:
		return h.needsDevice(provider, name)
	case provider.Kind == harness.CMA && i >= 0 && h.interfaceAt(name) < 0:
		return h.needsInterface(provider, name)
	case name == softDevice && i < 0 && !provider.Software:
		return &Finding{
			Cause: fmt.Sprintf("%s needs %s, the software device, which only the soft providers and the sim command have",
				provider.Name, name),
			Fix: "put " + Command("sim --") + " before the command",
		}
	case len(h.Devices) == 0:
		finding := h.NoDevices()
		finding.Cause, finding.Lacks = fmt.Sprintf("%s needs %s, but %s", provider.Name, name, finding.Cause), name
		if h.interfaceAt(name) >= 0 {
			finding.Lacks = "RDMA device"
		}
		return finding
	case provider.Kind == harness.CMA:
		return h.cmaUnfit(provider, name, datagrams)
	case i < 0:
		return h.absentDevice(provider, name)
	}
	if finding := h.portUnfit(provider, h.Devices[i], portNumber(port), datagrams); finding != nil {
		return finding
	}
	return h.networkUnfit(provider.Kind)
}

// NoDevices is nil if the host has an RDMA device.
func (h Host) NoDevices() *Finding {
	const soft = "\nwithout hardware, use -P soft-ucm, soft-scm or soft-cma"
	switch {
	case len(h.Devices) > 0:
		return nil
	case h.VerbsError != "":
		return &Finding{
			Cause: "the RDMA devices cannot be listed: " + h.VerbsError,
			Fix: "check that rdma-core is installed (Debian: libibverbs1 and ibverbs-providers), " +
				"and that ibv_devinfo works" + soft,
		}
	}
	return &Finding{
		Cause: "this host has no RDMA device",
		Fix:   "if it has an adapter, load its driver and ib_uverbs, and install ibverbs-providers" + soft,
	}
}
