package measure

import (
	"context"

	"github.com/daplharness/dtestx/dapl"
)

// Transport is a *DAT or a *Verbs.
type Transport interface {
	// Limits says what it can do for a valid plan, or why it cannot run that at all.
	Limits(plan Plan) (Limits, error)
	open(s *Side) (wire, error)
}

// queue is one of a wire's two completion queues.
type queue int

const (
	requests queue = iota
	receives
)

// wire is a transport at work for one side. Transfers are spelled in DAT's terms on either. Its endpoints are
// the plan's, and then one for control messages.
type wire interface {
	alloc(size int) (buffer, error)
	// connect joins the endpoints to the peer's. It offers each lane an area, and returns the peer's offers.
	connect(ctx context.Context, areas []dapl.RemoteSegment) ([]dapl.RemoteSegment, error)
	// post posts either requests or receives.
	post(endpoint int, works []dapl.Work) error
	// take stores completions, and returns how many. With block it sleeps until there is one. A failed one is an
	// error. Where the lanes share a receive queue, the EP of a receive is its lane's index.
	take(ctx context.Context, from queue, into []dapl.Completion, block bool) (int, error)
	// answer turns a ping round without coming back to Go. It takes one completion of each queue from that one on,
	// and returns how many. Only if all came, and are the first lane's, it has posted works to that lane.
	answer(works []dapl.Work, from queue, into []dapl.Completion) (int, error)

	// batch times count connections or resolutions, and register one registration.
	batch(ctx context.Context, count int) (Sample, error)
	register(memory *dapl.Memory, size int) (registration, error)

	close(ctx context.Context) error
}

// answerTries is how often answer polls in vain before it returns. It divides spinsPerYield.
const answerTries = 64

// buffer is registered memory.
type buffer struct {
	bytes  []byte
	local  dapl.Segment
	remote dapl.RemoteSegment
}

func (b *buffer) segment(offset, length int) dapl.Segment {
	return dapl.Segment{Address: b.local.Address + uint64(offset), Length: uint32(length), Key: b.local.Key}
}
