package diagnose

import (
	"fmt"
	"os"
	"slices"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/setting"
)

// OwnSettings holds this process's settings to their ranges, and then to the provider's device. It leaves out
// the minor objections of Settings. Call it in the worker, before the open: a provider may crash on them.
func OwnSettings(provider harness.Provider) Objections {
	values := setting.Of(os.Environ())
	if fatal := Settings(values, provider.Kind).Fatal; len(fatal) > 0 {
		return Objections{Fatal: fatal}
	}
	bounded := []string{setting.Inline, setting.PKey, setting.QPSize, setting.CQSize}
	if provider.Kind == harness.Unknown || !slices.ContainsFunc(bounded, values.Has) && !values.LargeJob() {
		return Objections{}
	}
	name, port, _ := datconf.SplitParams(provider.Device)
	if provider.Kind == harness.CMA {
		name = Survey().deviceOf(name).Name
	}
	limits, found := device.LimitsOf(name, portNumber(port), int(values.Number(setting.Inline)))
	if !found {
		return Objections{} // The open will say why.
	}
	return beyond(limits, name, values, provider.Kind)
}

func beyond(limits device.Limits, name string, values setting.Values, kind harness.Kind) (found Objections) {
	exceeds := func(variable string, limit int, what string) {
		if values.Number(variable) <= int64(limit) {
			return
		}
		finding := &Finding{Where: variable, Fix: fmt.Sprintf("unset it, or set it to %d or less", limit),
			Cause: fmt.Sprintf("it is %d, and %s takes at most %d %s", values.Number(variable), name, limit, what)}
		if !values.Has(variable) {
			finding.Cause = "for a job as large as DAPL_NETWORK_* say, " + finding.Cause
			finding.Fix = fmt.Sprintf("set it to %d or less", limit)
		}
		found.add(finding, values.Has(variable) || values.LargeJob())
	}
	// On a device that cannot take the default, the providers send nothing inline, and ignore the variable.
	if limits.Inline >= int(setting.Values{}.Number(setting.Inline)) {
		exceeds(setting.Inline, limits.Inline, "bytes of inline data")
	}
	if kind == harness.UCM {
		exceeds(setting.QPSize, limits.QueueDepth, "requests in a queue")
		exceeds(setting.CQSize, limits.Completions, "entries in a completion queue")
	}
	key := uint16(values.Number(setting.PKey))
	if key != 0 && kind != harness.CMA && len(limits.PKeys) > 0 && !slices.Contains(limits.PKeys, key) {
		var keys []string
		for _, key := range limits.PKeys {
			keys = append(keys, fmt.Sprintf("%#04x", key))
		}
		found.add(&Finding{
			Where: setting.PKey,
			Cause: fmt.Sprintf("the port of %s has no key %#04x, so the provider uses the default partition, %s",
				name, key, keys[0]),
			Fix: fmt.Sprintf("use one of %s, or have the subnet manager add the port to the partition", List(keys)),
		}, false)
	}
	return found
}
