package scenario

import (
	"slices"

	"github.com/daplharness/dtestx/internal/preload/fault"
)

// hazards is what a scenario's faults may do, and so what the player must be ready for.
type hazards struct {
	// mayBreak is an error completion, and mayLose a datagram that is lost, late or repeated.
	mayBreak, mayLose bool
	// These are ucm's messages.
	mayLoseRequest, mayLoseReject, mayLoseDisconnect bool
}

// hazardsOf takes a valid scenario.
func hazardsOf(s Scenario) hazards {
	plan, _ := fault.Parse(s.Fault())
	var h hazards
	for _, wire := range plan.Wire {
		outage := wire.Action == fault.PortDown || wire.Action == fault.Partition
		hits := func(message, class fault.Message) bool {
			return outage || slices.Contains([]fault.Message{message, class, fault.Any}, wire.Message)
		}
		loses := outage || wire.Action == fault.Drop || wire.Action == fault.ErrorCompletion
		h.mayBreak = h.mayBreak || hits(fault.Data, fault.Data) && (outage || wire.Action == fault.ErrorCompletion)
		h.mayLose = h.mayLose || hits(fault.Data, fault.Data)
		h.mayLoseRequest = h.mayLoseRequest || loses && hits(fault.REQ, fault.CM)
		h.mayLoseReject = h.mayLoseReject || loses && hits(fault.REJ, fault.CM)
		h.mayLoseDisconnect = h.mayLoseDisconnect || loses && hits(fault.DREQ, fault.CM)
	}
	return h
}
