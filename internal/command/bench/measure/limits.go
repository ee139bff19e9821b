package measure

import (
	"cmp"
	"fmt"

	"github.com/daplharness/dtestx/ucm"
)

// mostReads caps the RDMA reads and atomics in flight that an endpoint asks for.
const mostReads = 128

// Limits are what an adapter can do. Region and MTU are zero if they are not known.
type Limits struct {
	Message   int `json:"message"`
	RDMA      int `json:"rdma"`
	Region    int `json:"region"`
	MTU       int `json:"mtu"`
	Depth     int `json:"depth"`
	Events    int `json:"events"`
	Endpoints int `json:"endpoints"`
	// Reads is the number of RDMA reads and atomics that an endpoint may have in flight, either way.
	Reads   int  `json:"reads"`
	UD      bool `json:"ud"`
	Atomics bool `json:"atomics"`
	// Pool is the depth of a shared receive queue.
	Pool int `json:"pool"`
	// NeedsCM is true if verbs must connect through librdmacm, and SignalsAll if every request must complete.
	NeedsCM    bool `json:"needs_cm"`
	SignalsAll bool `json:"signals_all"`
}

// Lesser is what both can do.
func (l Limits) Lesser(other Limits) Limits {
	known := func(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }
	return Limits{
		Message: min(l.Message, other.Message), RDMA: min(l.RDMA, other.RDMA), Region: known(l.Region, other.Region),
		MTU: known(l.MTU, other.MTU), Depth: min(l.Depth, other.Depth), Events: min(l.Events, other.Events),
		Endpoints: min(l.Endpoints, other.Endpoints), Reads: min(l.Reads, other.Reads), Pool: min(l.Pool, other.Pool),
		UD: l.UD && other.UD, Atomics: l.Atomics && other.Atomics,
		NeedsCM: l.NeedsCM || other.NeedsCM, SignalsAll: l.SignalsAll || other.SignalsAll,
	}
}

// Check says why a side with these limits cannot run a settled plan, or is nil.
func (l Limits) Check(p Plan, role ucm.Role) error {
	switch {
	case p.Type.Datagram() && !l.UD:
		return fmt.Errorf("the provider has no UD endpoints; ucm and scm have")
	case p.Test.Atomic() && !l.Atomics:
		return fmt.Errorf("the provider or its device has no atomic operations")
	case p.pooled() && l.Pool == 0:
		return fmt.Errorf("the device has no shared receive queues")
	}
	type bound struct {
		what       string
		need, most int
	}
	local, target := p.buffers(role)
	bounds := []bound{{"bytes of buffers", local + target, maxBuffers}}
	switch {
	case p.Test.Kind() == Rate:
	case p.Type.Datagram() && l.MTU > 0:
		bounds = append(bounds, bound{"bytes in a datagram (the MTU)", p.largest(), l.MTU})
	case p.Test.Sends():
		bounds = append(bounds, bound{"bytes in a message", p.largest(), l.Message})
	default:
		bounds = append(bounds, bound{"bytes in an RDMA transfer", p.largest(), l.RDMA})
	}
	if l.Region > 0 { // The providers cut the device's limit to 32 bits, which often leaves nothing.
		bounds = append(bounds, bound{"bytes in a memory region", max(local, target), l.Region})
	}
	if p.Test.Kind() != Rate {
		requests, receives := p.queueLengths()
		bounds = append(bounds,
			bound{"endpoints", p.Endpoints + spareEndpoints, l.Endpoints},
			bound{"places in a send queue", p.TxDepth * p.worksEach(), l.Depth},
			bound{"places in a receive queue", p.RxDepth, l.Depth},
			bound{"places in an event dispatcher", max(requests, receives), min(l.Events, maxQueued)})
	}
	if p.pooled() {
		bounds = append(bounds, bound{"places in a shared receive queue", p.Endpoints * max(p.RxDepth, 1), l.Pool})
	}
	for _, b := range append(bounds, bound{"reads or atomics in flight", p.Reads, l.Reads}) {
		if b.need > b.most {
			return fmt.Errorf("this needs %d %s, and the limit is %d", b.need, b.what, b.most)
		}
	}
	return nil
}

// spareEndpoints are the control endpoint, and the queue pair that ucm takes for itself.
const spareEndpoints = 2

// Registered is the number of bytes that a side registers.
func (p Plan) Registered(role ucm.Role) int {
	local, target := p.buffers(role)
	if p.Via == ViaBoth && p.Test.Kind() != Rate {
		return 2 * (local + target)
	}
	return local + target
}

// initiates reports whether a side posts transfers.
func (p Plan) initiates(role ucm.Role) bool {
	return role == ucm.Client || p.Bidirectional || p.Test.pingPong()
}

// buffers gives the sizes of the memory for a side's own transfers, and for its peer's.
func (p Plan) buffers(role ucm.Role) (local, target int) {
	if p.Test.Kind() == Rate {
		if role == ucm.Client {
			local = p.largest()
		}
		return local, 0
	}
	localSlots, targetSlots := p.slots()
	if p.initiates(role) {
		local = p.Endpoints * localSlots * p.stride()
	}
	if p.initiates(role.Other()) {
		target = p.Endpoints * targetSlots * p.stride()
	}
	return local, target
}

// queueLengths leave room for every place in the work queues, since a flush completes them all.
func (p Plan) queueLengths() (requests, receives int) {
	return p.Endpoints*p.TxDepth*p.worksEach() + controlDepth, p.Endpoints*max(p.RxDepth, 1) + controlDepth
}
