package conformance

// The QP state machine: which attributes each transition requires, and which more it allows.
// The kernel lane checks this table against the kernel. Alternate paths are left out.

type qpState int

const (
	stateReset qpState = iota
	stateInit
	stateRTR
	stateRTS
	stateSQD
	stateSQE
	stateError
)

func (s qpState) String() string {
	return [...]string{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"}[s]
}

type qpType int

const (
	typeRC qpType = 2
	typeUD qpType = 4
)

// attrMask is enum ibv_qp_attr_mask.
type attrMask int

const (
	attrState attrMask = 1 << iota
	attrCurrentState
	attrDrainNotify
	attrAccess
	attrPKey
	attrPort
	attrQKey
	attrPath
	attrMTU
	attrTimeout
	attrRetry
	attrRNRRetry
	attrReceivePSN
	attrInitiatorDepth
	_ // alternate path
	attrRNRTimer
	attrSendPSN
	attrResponderResources
	_ // migration state
	attrCapacity
	attrDestination
)

var allAttributes = []attrMask{
	attrState, attrCurrentState, attrDrainNotify, attrAccess, attrPKey, attrPort, attrQKey, attrPath, attrMTU,
	attrTimeout, attrRetry, attrRNRRetry, attrReceivePSN, attrInitiatorDepth, attrRNRTimer, attrSendPSN,
	attrResponderResources, attrCapacity, attrDestination,
}

type rule struct{ required, optional attrMask }

// transition returns the rule for going from one state to another, if that is legal.
func transition(kind qpType, from, to qpState) (rule, bool) {
	key := attrAccess // what guards incoming traffic
	if kind == typeUD {
		key = attrQKey
	}
	reliable := func(mask attrMask) attrMask {
		if kind == typeRC {
			return mask
		}
		return 0
	}
	const requester = attrTimeout | attrRetry | attrRNRRetry | attrInitiatorDepth
	const responder = attrResponderResources | attrRNRTimer
	whileSending := attrCurrentState | key | reliable(attrRNRTimer)

	if to == stateReset || to == stateError && from != stateReset {
		return rule{}, true
	}
	found, legal := map[[2]qpState]rule{
		{stateReset, stateInit}: {required: attrPKey | attrPort | key},
		{stateInit, stateInit}:  {optional: attrPKey | attrPort | key},
		{stateInit, stateRTR}: {reliable(attrPath | attrMTU | attrDestination | attrReceivePSN | responder),
			attrPKey | key},
		{stateRTR, stateRTS}: {attrSendPSN | reliable(requester), whileSending},
		{stateRTS, stateRTS}: {optional: whileSending},
		{stateRTS, stateSQD}: {optional: attrDrainNotify},
		{stateSQD, stateRTS}: {optional: whileSending},
		{stateSQD, stateSQD}: {optional: attrPKey | key | reliable(attrPath|attrPort|requester|responder)},
	}[[2]qpState{from, to}]
	return found, legal
}
