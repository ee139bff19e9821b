package measure

import (
	"context"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/command/bench/verbs"
	"github.com/daplharness/dtestx/ucm"
)

// batchSize is the most transfers posted, or completions taken, in one call from Go to C.
const batchSize = 128

// path is the data path of a bandwidth or latency test: its lanes, and a control connection for
// credits and for the end of a round. Requests and receives complete on separate queues.
type path struct {
	*Side
	lanes []lane
	// inboxes has one for each lane, or one that all share. It is empty if this side receives nothing.
	inboxes []inbox
	control control
	// local is the memory of this side's transfers, and target that of the peer's. Either may be empty.
	local, target buffer
	// reflex is true if the wire answers a ping by itself.
	reflex bool

	// What the timed loops would otherwise derive from the plan each time. sharers is the lanes of each inbox.
	operation                                           dapl.Operation
	stride, header, room                                int
	txDepth, rxDepth                                    uint64
	localSlots, targetSlots, sharers                    uint64
	delivers, announces, initiates, receives, unordered bool

	round      round
	moderation uint64
	// posted, completed and received are sums over the lanes. Like the lanes' counts, they run on
	// from round to round.
	posted, completed, received uint64
	// awaited counts the signalled requests that have not completed.
	awaited int
	idle    int

	peak        peak
	works       [2 * batchSize]dapl.Work
	offers      [batchSize]dapl.Work
	completions [batchSize]dapl.Completion
}

// lane is one endpoint. Its counts number the transfers.
type lane struct {
	index  int
	remote dapl.RemoteSegment
	// end is the count of posts at which this round stops.
	posted, signalled, completed, end, received uint64
	// Where transfers overtake each other, these follow the requests, and the messages that were verified.
	acknowledged, arrived tally
}

// inbox is a receive queue. Its counts number the receives.
type inbox struct {
	offered uint64
	filled  tally
}

func newPath(s *Side) *path {
	plan := s.plan
	local, target := plan.slots()
	p := &path{
		Side: s, lanes: make([]lane, plan.Endpoints), operation: plan.operation(), stride: plan.stride(),
		header: plan.header(), room: plan.largest() + plan.header(), sharers: 1, unordered: plan.unordered(),
		txDepth: uint64(plan.TxDepth), rxDepth: uint64(plan.RxDepth), localSlots: uint64(local), targetSlots: uint64(target),
		delivers: plan.delivers(), announces: plan.announces(), initiates: plan.initiates(s.role),
		receives: plan.delivers() && plan.initiates(s.role.Other()),
	}
	p.control.completed = anyOrder(controlDepth)
	if plan.pooled() {
		p.sharers = uint64(plan.Endpoints)
	}
	for i := range p.lanes {
		if p.lanes[i].index = i; p.unordered {
			p.lanes[i].acknowledged, p.lanes[i].arrived = anyOrder(p.txDepth), anyOrder(p.txDepth+p.rxDepth)
		}
	}
	if p.receives {
		p.inboxes = make([]inbox, len(p.lanes)/int(p.sharers))
	}
	for i := 0; i < len(p.inboxes) && (p.unordered || p.sharers > 1); i++ {
		p.inboxes[i].filled = anyOrder(p.rxDepth * p.sharers)
	}
	p.reflex = plan.Test == SendLat && plan.RxDepth > 1 && !plan.Events && !plan.Verify
	return p
}

func (p *path) open(ctx context.Context) error {
	if err := p.allocate(); err != nil {
		return err
	}
	areas, size := make([]dapl.RemoteSegment, len(p.lanes)), int(p.targetSlots)*p.stride
	for i := 0; i < len(areas) && p.target.bytes != nil; i++ {
		areas[i] = p.target.remote.Slice(i*size, size)
	}
	areas, err := p.wire.connect(ctx, areas)
	if err != nil {
		return err
	}
	for i := range p.lanes {
		p.lanes[i].remote = areas[i]
	}
	if err := p.greet(ctx); err != nil {
		return err
	}
	for slot := range controlDepth {
		if err := p.offerControl(uint64(slot)); err != nil {
			return err
		}
	}
	return p.replenish()
}

func (p *path) allocate() (err error) {
	if p.control.memory, err = p.wire.alloc(2 * controlDepth * wordSize); err != nil {
		return err
	}
	local, target := p.plan.buffers(p.role)
	for buffer, size := range map[*buffer]int{&p.local: local, &p.target: target} {
		if size == 0 {
			continue
		}
		if *buffer, err = p.wire.alloc(size); err != nil {
			return err
		}
		touch(buffer.bytes)
	}
	return nil
}

// touch gives memory pages of its own. Until it is written, all of it is the kernel's one page of zeros.
func touch(memory []byte) {
	for i := 0; i < len(memory); i += pageSize {
		memory[i] = 0
	}
}

// greet has the client send first on each connection, which iWARP requires.
func (p *path) greet(ctx context.Context) (err error) {
	first, from := len(p.lanes), receives
	if p.plan.Type == verbs.RC {
		first = 0
	}
	for i := first; i <= len(p.lanes) && p.role == ucm.Server; i++ {
		if err := p.postWord(i, dapl.OpReceive, 0, 0); err != nil {
			return err
		}
	}
	err = p.peer.Sync(ctx, "connected")
	for i := first; i <= len(p.lanes) && err == nil; i++ {
		if p.role == ucm.Client {
			from, err = requests, p.postWord(i, dapl.OpSend, 0, 0)
		}
		if err == nil {
			err = p.awaitGreeting(ctx, from)
		}
	}
	return err
}

// awaitGreeting sleeps only if the test does: some devices have no events.
func (p *path) awaitGreeting(ctx context.Context, from queue) error {
	ctx, cancel := p.patiently(ctx, "the client's first message")
	defer cancel()
	for {
		count, err := p.wire.take(ctx, from, p.completions[:1], p.plan.Events)
		if err != nil || count > 0 {
			return err
		}
		if err := p.spin(ctx); err != nil {
			return err
		}
	}
}

// localAt and targetAt are where a lane's nth transfer lies in this side's buffers.
func (p *path) localAt(l *lane, n uint64) int {
	return (l.index*int(p.localSlots) + slot(n, p.localSlots)) * p.stride
}

func (p *path) targetAt(l *lane, n uint64) int {
	return (l.index*int(p.targetSlots) + slot(n, p.targetSlots)) * p.stride
}

// inboxAt is where an inbox's nth receive lies.
func (p *path) inboxAt(index int, n uint64) int {
	return (index*int(p.targetSlots) + slot(n, p.targetSlots*p.sharers)) * p.stride
}

// slot spares the usual case a division.
func slot(n, slots uint64) int {
	if slots == 1 {
		return 0
	}
	return int(n % slots)
}
