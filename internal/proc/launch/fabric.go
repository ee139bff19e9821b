package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/result"
)

// FabricSpec chooses a software fabric. A job gets a private one, except that inside `dtestx sim`
// it joins the sim's. A job that asks for faults, a profile or shared nodes always gets its own,
// which is the same device as the sim's unless it names another.
type FabricSpec struct {
	softib.Options
	// Private asks for a fabric of its own in any case, as a job that steers it must.
	Private bool
	// Shared puts the job on the user's default fabric, where separately started sides meet.
	Shared bool
}

func (f FabricSpec) special() bool {
	return len(f.Faults) > 0 || f.Profile != "" || f.RanksPerNode > 1
}

func (f FabricSpec) private() bool {
	return f.Private || f.special() || !f.Shared && os.Getenv(softib.Variable) == ""
}

// Open makes or joins the fabric.
func (f FabricSpec) Open() (*softib.Fabric, error) {
	sim, inSim := softib.Inherited()
	if f.private() {
		if inSim {
			f.Profile = cmp.Or(f.Profile, sim.Profile())
			_ = sim.Close()
		}
		return softib.Create(f.Options)
	}
	if inSim {
		return sim, nil
	}
	if dir := os.Getenv(softib.Variable); dir != "" {
		return nil, fmt.Errorf("the sim that started this process has ended: %s=%s is no fabric", softib.Variable, dir)
	}
	return softib.Default()
}

// openFabric returns nil on hardware.
func (s Spec) openFabric() (*softib.Fabric, error) {
	first := s.Targets[0]
	for _, target := range s.Targets {
		if err := Compatible(first, target); err != nil {
			return nil, err
		}
	}
	switch {
	case first.Software && s.Ranks > softib.MaxProcesses:
		return nil, fmt.Errorf("the software fabric takes %d processes, not %d", softib.MaxProcesses, s.Ranks)
	case first.Software:
		return s.Fabric.Open()
	case s.Fabric.special():
		return nil, errors.New("wire faults, profiles and --ranks-per-node need the software fabric, and " + first.Name +
			" is not on it")
	}
	return nil, nil
}

// Evidence is what the layers below the provider saw of injected faults.
type Evidence struct {
	// Faults lists those given at the start and those armed on the way.
	Faults []result.FaultCount
	// Trace holds ucm's connection messages, if the fabric was asked to record them.
	Trace []softib.Datagram
}

// Unfired lists the faults that never fired. A run with any has not tested what it was meant to.
func (e Evidence) Unfired() []string {
	var unfired []string
	for _, count := range e.Faults {
		if count.Fired == 0 {
			unfired = append(unfired, count.Spec)
		}
	}
	return unfired
}

// Gather collects the evidence of a run. The fabric may be nil.
func Gather(fabric *softib.Fabric, calls []fault.Call, records []ledger.Record) (Evidence, error) {
	var evidence Evidence
	for _, call := range calls {
		count := result.FaultCount{Spec: call.String()}
		for _, record := range records {
			for _, seen := range record.Faults {
				if seen.Function == call.Function && seen.Nth == call.Nth {
					count.Fired += int(seen.Fired)
				}
			}
		}
		evidence.Faults = append(evidence.Faults, count)
	}
	if fabric == nil {
		return evidence, nil
	}
	for _, count := range fabric.FaultCounts() {
		evidence.Faults = append(evidence.Faults, result.FaultCount{Spec: count.Fault.String(), Fired: count.Fired})
	}
	var err error
	evidence.Trace, err = fabric.Trace()
	return evidence, err
}
