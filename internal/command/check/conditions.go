package check

import (
	"cmp"
	"fmt"
	"slices"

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
	// Verbose leaves the providers' logging on, and keeps the output of cases that pass.
	Verbose bool
	// Trace keeps every connection message, also of cases that pass.
	Trace bool
}

// with adds a case's own conditions, which win.
func (c Conditions) with(declared suite.Case) (Conditions, error) {
	plan, err := fault.Parse(declared.Fault)
	if err != nil {
		return c, fmt.Errorf("case %s: %w", declared.Name, err)
	}
	c.Fabric.Faults = slices.Concat(plan.Wire, c.Fabric.Faults)
	c.CallFaults = slices.Concat(plan.Calls, c.CallFaults)
	c.Fabric.Profile = cmp.Or(declared.Profile, c.Fabric.Profile)
	c.Fabric.RanksPerNode = cmp.Or(declared.RanksPerNode, c.Fabric.RanksPerNode)
	return c, nil
}
