package softib

// #include "c/control.h"
import "C"

import (
	"cmp"
	"fmt"
	"math"

	"github.com/daplharness/dtestx/internal/preload/fault"
)

// MaxFaults is how many wire faults can be armed in the life of a fabric.
const MaxFaults = C.SIB_MAX_FAULTS

const cmTraffic = 1<<(C.SIB_CM_DREP+1) - 1<<C.SIB_CM_REQ

var actionCodes = map[fault.Action]C.uint32_t{
	fault.Drop:            C.SIB_DROP,
	fault.Duplicate:       C.SIB_DUPLICATE,
	fault.Delay:           C.SIB_DELAY,
	fault.Reorder:         C.SIB_REORDER,
	fault.ErrorCompletion: C.SIB_ERROR,
	fault.PortDown:        C.SIB_TAKE_PORT_DOWN,
	fault.Partition:       C.SIB_PARTITION,
	fault.NoErrno:         C.SIB_NO_ERRNO,
}

var trafficMasks = map[fault.Message]C.uint32_t{
	fault.REQ:  1 << C.SIB_CM_REQ,
	fault.REP:  1 << C.SIB_CM_REP,
	fault.REJ:  1<<C.SIB_CM_REJ_USER | 1<<C.SIB_CM_REJ_CM,
	fault.RTU:  1 << C.SIB_CM_RTU,
	fault.DREQ: 1 << C.SIB_CM_DREQ,
	fault.DREP: 1 << C.SIB_CM_DREP,
	fault.CM:   cmTraffic,
	fault.Data: 1 << C.SIB_DATA,
	fault.Any:  cmTraffic | 1<<C.SIB_DATA,
}

// FaultCount says what became of a wire fault.
type FaultCount struct {
	Fault fault.Wire
	// Matched counts the messages of the fault's kind and direction, and Fired those it acted on.
	Matched, Fired int
}

// Arm adds faults, from any process of the fabric. Each counts its matches from now on.
func (f *Fabric) Arm(faults ...fault.Wire) error {
	for _, wire := range faults {
		if err := wire.Validate(); err != nil {
			return err
		}
	}
	return f.with(func(c *control) error {
		for _, wire := range faults {
			index := shared32(&c.fault_count).Add(1) - 1
			if index >= MaxFaults {
				return fmt.Errorf("fault %s: a fabric takes at most %d faults", wire, MaxFaults)
			}
			encodeFault(&c.faults[index], wire)
		}
		return nil
	})
}

// Disarm stops every fault armed so far, and keeps its counts. An outage that one began goes on.
func (f *Fabric) Disarm() error {
	return f.with(func(c *control) error {
		for i := range c.faultCount() {
			shared32(&c.faults[i].traffic).Store(0)
		}
		return nil
	})
}

// FaultCounts lists every fault in the order of arming. It is empty after Close.
func (f *Fabric) FaultCounts() (counts []FaultCount) {
	_ = f.with(func(c *control) error {
		for i := range c.faultCount() {
			if wire, ok := c.fault(i); ok {
				matched, fired := shared64(&c.faults[i].matched).Load(), shared64(&c.faults[i].fired).Load()
				counts = append(counts, FaultCount{wire, int(matched), int(fired)})
			}
		}
		return nil
	})
	return counts
}

// PortDown takes down the port of a rank's node. Each process there gets the port event.
func (f *Fabric) PortDown(rank int) error { return f.setOutage(true, rank) }

// PortUp brings the port back, whether PortDown or a fault took it down.
func (f *Fabric) PortUp(rank int) error { return f.setOutage(false, rank) }

// Partition loses all traffic between the nodes of two ranks. Their ports stay up.
func (f *Fabric) Partition(a, b int) error { return f.setOutage(true, a, b) }

// Heal ends a partition.
func (f *Fabric) Heal(a, b int) error { return f.setOutage(false, a, b) }

func (f *Fabric) setOutage(begin bool, ranks ...int) error {
	return f.with(func(c *control) error {
		nodes := [2]C.int32_t{1: C.SIB_WHOLE_PORT}
		for i, rank := range ranks {
			if rank < 0 || rank > math.MaxInt32 {
				return fmt.Errorf("%d is not a rank", rank)
			}
			nodes[i] = C.int32_t(c.node(rank))
		}
		if begin {
			C.sib_begin_outage((*C.struct_sib_control)(c), nodes[0], nodes[1], math.MaxUint64)
		} else {
			C.sib_end_outage((*C.struct_sib_control)(c), nodes[0], nodes[1])
		}
		return nil
	})
}

func (c *control) faultCount() int { return int(min(shared32(&c.fault_count).Load(), MaxFaults)) }

func (c *control) fault(index int) (fault.Wire, bool) {
	if index < 0 || index >= c.faultCount() || shared32(&c.faults[index].armed).Load() == 0 {
		return fault.Wire{}, false
	}
	plan, err := fault.Parse(getString(c.faults[index].spec[:]))
	if err != nil || len(plan.Wire) != 1 {
		return fault.Wire{}, false
	}
	return plan.Wire[0], true
}

func encodeFault(entry *C.struct_sib_fault, wire fault.Wire) {
	entry.action, entry.traffic = actionCodes[wire.Action], trafficMasks[wire.Message]
	entry.status = C.uint32_t(wire.Status.Code())
	entry.from, entry.to = encodeRank(wire.From), encodeRank(wire.To)
	entry.first, entry.last = C.uint64_t(wire.When.First), cmp.Or(C.uint64_t(wire.When.Last), math.MaxUint64)
	entry.share = C.uint64_t(cmp.Or(wire.When.Percent, 100) / 100 * (1 << 32))
	entry.nanoseconds = C.uint64_t(wire.For)
	switch wire.Action {
	case fault.NoErrno:
		entry.traffic = 1 << C.SIB_FAILED_POST
	case fault.Delay, fault.Reorder:
		entry.nanoseconds = C.uint64_t(cmp.Or(wire.For, fault.DefaultHold))
	}
	putString(entry.spec[:], wire.String())
	shared32(&entry.armed).Store(1)
}

func encodeRank(rank fault.Rank) C.int32_t {
	if !rank.Set {
		return C.SIB_ANY_RANK
	}
	return C.int32_t(rank.Number)
}
