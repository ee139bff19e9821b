package bench

import (
	"fmt"
	"strings"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/bench/measure"
)

// Gates fail a run in which any size is too slow. Zero is no gate.
type Gates struct {
	// MinBandwidth is in the table's unit, and MaxLatency in microseconds.
	MinBandwidth, MaxLatency float64
}

// Fit refuses a gate on a figure that the test does not have.
func (g Gates) Fit(test measure.Test) error {
	switch bandwidth := test.Kind() == measure.Bandwidth; {
	case g.MinBandwidth > 0 && !bandwidth:
		return exit.CannotRunf("%s measures no bandwidth, so it takes no --min-bw", test)
	case g.MaxLatency > 0 && bandwidth:
		return exit.CannotRunf("%s measures no latency, so it takes no --max-lat", test)
	}
	return nil
}

func (g Gates) check(results []Result, gbits bool) error {
	var missed []string
	for _, r := range results {
		h := headlineOf(r.Test).inGbits(gbits)
		if got := h.of(&r.Figures); got < g.MinBandwidth {
			missed = append(missed,
				fmt.Sprintf("%s: %s %s is below --min-bw %g", r.subject(), number(got), h.unit, g.MinBandwidth))
		}
		if g.MaxLatency > 0 && r.Median > g.MaxLatency {
			missed = append(missed, fmt.Sprintf("%s: %s us is above --max-lat %g", r.subject(), number(r.Median), g.MaxLatency))
		}
	}
	if len(missed) > 0 {
		return exit.Failf("%s", strings.Join(missed, "\n"))
	}
	return nil
}
