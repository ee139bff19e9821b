package scenario

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/daplharness/dtestx/internal/preload/fault"
)

// What the faults of one scenario may add up to. Under Settings a sound provider gives up a disconnect after four
// repeats, and a transfer after half a second.
const (
	maxLosses   = 4
	maxDataHold = 450 * time.Millisecond
	maxHold     = 2 * time.Second
)

// harm is what faults have cost so far.
type harm struct {
	losses         int
	hold, dataHold time.Duration
}

// add refuses faults that would make a sound provider break the rules of a scenario.
func (h *harm) add(spec string, clients int) error {
	plan, err := fault.Parse(spec)
	if err != nil {
		return err
	} else if len(plan.Calls) > 0 {
		return fmt.Errorf("%v is no wire fault", plan.Calls[0])
	}
	for _, wire := range plan.Wire {
		if err := h.addWire(wire); err != nil {
			return fmt.Errorf("%v: %w", wire, err)
		}
		if rank := max(wire.From.Number, wire.To.Number); rank > clients {
			return fmt.Errorf("%v: there is no rank %d", wire, rank)
		}
	}
	return nil
}

func (h *harm) addWire(wire fault.Wire) error {
	hits := math.MaxInt16
	if wire.When.Last > 0 {
		hits = min(hits, wire.When.Last-max(wire.When.First, 1)+1)
	}
	switch wire.Action {
	case fault.Duplicate:
	case fault.ErrorCompletion:
		if wire.Message != fault.Data {
			return errors.New("a scenario allows for errors in data only")
		}
	case fault.Drop:
		h.losses += hits
	case fault.Delay, fault.Reorder:
		if wire.For == 0 {
			wire.For = fault.DefaultHold
		}
		if h.hold += time.Duration(hits) * wire.For; wire.Message == fault.Data || wire.Message == fault.Any {
			h.dataHold += time.Duration(hits) * wire.For
		}
	default:
		return fmt.Errorf("a scenario does not allow for %s, which would fail a sound provider too", wire.Action)
	}
	switch {
	case h.losses > maxLosses:
		return fmt.Errorf("a sound provider may give up if more than %d messages are lost", maxLosses)
	case h.hold > maxHold || h.dataHold > maxDataHold:
		return fmt.Errorf("a sound provider may give up if messages are held for more than %v in all, or data for %v",
			maxHold, maxDataHold)
	}
	return nil
}
