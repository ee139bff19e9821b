package bench

import (
	"strconv"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/bench/measure"
)

// Output names the one figure that perftest's --output prints.
type Output string

const (
	onlyBandwidth Output = "bandwidth"
	onlyRate      Output = "message_rate"
	onlyLatency   Output = "latency"
)

// Fit refuses a figure that the test does not have.
func (o Output) Fit(test measure.Test) error {
	switch kind := test.Kind(); {
	case o == "":
	case o != onlyBandwidth && o != onlyRate && o != onlyLatency:
		return exit.CannotRunf("--output %q: it must be %s, %s or %s", o, onlyBandwidth, onlyRate, onlyLatency)
	case kind == 0:
		return exit.CannotRunf("--output needs a TEST")
	case (o == onlyLatency) == (kind == measure.Bandwidth):
		return exit.CannotRunf("%s measures no %s, so it takes no --output %[2]s", test, o)
	}
	return nil
}

// of is an average, with perftest's six decimals.
func (o Output) of(f *Figures, gbits bool) string {
	value := f.Mpps
	switch o {
	case onlyBandwidth:
		value = headlineOf(measure.WriteBW).inGbits(gbits).of(f)
	case onlyLatency:
		value = f.Mean
	}
	return strconv.FormatFloat(value, 'f', 6, 64)
}
