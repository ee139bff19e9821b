package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/internal/host/setting"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/suite"
)

// Conditions are what the user asks for every case.
type Conditions struct {
	Fabric     softib.Options
	CallFaults []fault.Call
	Wrap       launch.Wrap
	// Verbose keeps the output of cases that pass. It leaves ucm's logging off, whose races would change verdicts.
	Verbose bool
	// Trace keeps every connection message, also of cases that pass.
	Trace bool
	// KeepTuning lets all of the caller's DAPL_* settings reach a case that sets no conditions of its own.
	KeepTuning bool

	keep setting.Keep
}

// with adds a case's own conditions, which win.
func (c Conditions) with(declared suite.Case) (Conditions, error) {
	plan, err := fault.Parse(declared.Fault)
	if err != nil {
		return c, fmt.Errorf("case %s: %w", declared.Name, err)
	}
	switch {
	case declared.Profile != "" || declared.Fault != "" || len(declared.Env) > 0 || declared.Needs&suite.Software != 0:
		c.keep = setting.KeepNone
	case !c.KeepTuning && len(c.Fabric.Faults)+len(c.CallFaults) == 0: // With faults, the timers are the user's to choose.
		c.keep = setting.KeepHarmless
	}
	c.Fabric.Faults = slices.Concat(plan.Wire, c.Fabric.Faults)
	c.CallFaults = slices.Concat(plan.Calls, c.CallFaults)
	c.Fabric.Profile = cmp.Or(declared.Profile, c.Fabric.Profile)
	c.Fabric.RanksPerNode = cmp.Or(declared.RanksPerNode, c.Fabric.RanksPerNode)
	return c, nil
}
