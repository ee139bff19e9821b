package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/command/bench"
	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/command/bench/verbs"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/remote"
)

// srdProfile is the software device that has SRD.
const srdProfile = "efa"

// onVerbs reports whether the flags ask for a benchmark with no provider.
func (c *call) onVerbs() bool {
	if c.Command.Name != "bench" || c.Bool("overhead") {
		return false
	}
	t := c.transport()
	return c.Bool("verbs") || c.IsSet("ib-dev") || c.Bool("rdma_cm") || t == verbs.UC || t == verbs.XRC || t == verbs.SRD
}

func knobFlags() (flags []cli.Flag) {
	for _, knob := range measure.Knobs() {
		flags = append(flags, &cli.IntFlag{Name: knob.Name, Aliases: strings.Fields(knob.Short), Usage: knob.Usage,
			DefaultText: "unset"})
	}
	return flags
}

func (c *call) tuning() measure.Tuning {
	tuning := measure.Tuning{}
	for _, knob := range measure.Knobs() {
		if c.IsSet(knob.Name) {
			tuning[knob.Name] = c.Int(knob.Name)
		}
	}
	c.check(tuning.Validate())
	return tuning
}

// aimAtProviders gives a request its targets, and the settings that stand for its knobs.
func (c *call) aimAtProviders(request *bench.Request, where remote.Hosts, name string) {
	c.refuse(c.Bool("verbs") || c.IsSet("ib-dev"),
		"--overhead runs on the verbs of its provider's own device, so it takes -P, and no --verbs or -d")
	request.Launch.Targets = c.targets(where, name)
	for _, target := range request.Launch.Targets {
		settings, err := bench.ProviderSettings(request.Params.Tuning, target.Provider)
		request.Launch.Env = settings
		c.check(err)
	}
}

// aimAtDevices gives a request its targets on verbs.
func (c *call) aimAtDevices(request *bench.Request, where remote.Hosts) {
	c.refuseFlags(true, "is for DAT, and this runs on verbs",
		append([]string{"build", "provider-lib", "dat-lib"}, peerFlags...)...)
	c.refuse(c.IsSet("provider") && c.IsSet("ib-dev"), "-P and -d both name a device; give one of them")
	names := strings.Split(c.String("ib-dev"), ",")
	c.refuse(len(names) > 2 || len(names) == 2 && (request.Params.Meeting != nil || len(where) > 2) ||
		strings.ContainsAny(c.String("ib-dev"), " \t") || c.IsSet("ib-dev") && (names[0] == "" || names[len(names)-1] == ""),
		"-d %q: give one device, or for two sides SERVER,CLIENT", c.String("ib-dev"))
	if c.Bool("pair") && !c.IsSet("hosts") {
		names[0] = cmp.Or(names[0], softib.Device)
	}
	for i, host := range where {
		var on launch.Host = launch.Local{}
		if host != nil {
			on = host
		}
		params := names[i%len(names)]
		if c.IsSet("provider") {
			params = c.deviceOfProvider(host)
		}
		request.Launch.Targets = append(request.Launch.Targets, bench.DeviceTarget(on, params))
	}
	// Inside a sim, the device is the one that the user chose there.
	if fabric := &request.Launch.Fabric; c.transport() == verbs.SRD && request.Params.Meeting == nil &&
		request.Launch.Targets[0].Software && os.Getenv(softib.Variable) == "" {
		fabric.Profile = cmp.Or(fabric.Profile, srdProfile)
	}
}

// deviceOfProvider reads the device and port from -P's entry, and does not load the provider.
func (c *call) deviceOfProvider(host *remote.Host) string {
	switch target := c.resolve(host, c.String("provider"), launch.Libraries{}); {
	case target == nil:
		return ""
	case target.Kind != harness.CMA:
		return target.Device
	default:
		c.refuse(!target.Software, "%s names an interface and no device; for verbs, use -d", target.Name)
		return softib.Device
	}
}
