package bench

import (
	"os"
	"slices"
	"strconv"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/host/datconf"
)

// ProviderSettings returns the DAPL_* variables that do for a provider what the knobs ask, or refuses one.
func ProviderSettings(tuning measure.Tuning, provider harness.Provider) (map[string]string, error) {
	settings := map[string]string{}
	_, port, _ := datconf.SplitParams(provider.Device)
	for _, knob := range measure.Knobs() {
		switch value, set := tuning[knob.Name]; {
		case !set:
		case reads(provider, knob):
			settings[knob.Setting] = strconv.Itoa(value)
		case knob.Name == measure.KnobPort && port == strconv.Itoa(value):
		case knob.Name == measure.KnobGID && value == 0 && provider.Kind != harness.CMA:
			settings["DAPL_GLOBAL_ROUTING"] = "1"
		default:
			flag := "--" + knob.Name
			if knob.Short != "" {
				flag = "-" + knob.Short
			}
			return nil, exit.CannotRunf("%s %d cannot work through %s: %s", flag, value, provider.Name, knob.Otherwise)
		}
	}
	return settings, nil
}

// reads reports whether a provider has a setting for a knob. One that we do not know may have any.
func reads(provider harness.Provider, knob measure.Knob) bool {
	return knob.Setting != "" && (provider.Kind == harness.Unknown || slices.Contains(knob.Kinds, provider.Kind))
}

// tuningOf returns the knobs that do on verbs what this process's settings do for its provider.
func tuningOf(provider harness.Provider) measure.Tuning {
	tuning := measure.Tuning{}
	for _, knob := range measure.Knobs() {
		value, err := strconv.ParseInt(os.Getenv(knob.Setting), 0, 32)
		if err == nil && reads(provider, knob) && (measure.Tuning{knob.Name: int(value)}).Validate() == nil {
			tuning[knob.Name] = int(value)
		}
	}
	return tuning
}
