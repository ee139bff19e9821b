package measure

import (
	"context"
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
	"github.com/daplharness/dtestx/ud"
)

// batchSize is the most transfers posted, or completions taken, in one call from Go to C.
const batchSize = 128

// path is the data path of a bandwidth or latency test: its lanes, and a control connection for
// credits and for the end of a round. Requests and receives complete on separate dispatchers.
type path struct {
	*Side
	queues  link.Queues
	lanes   []lane
	control control
	// local is the memory of this side's transfers, and target that of the peer's. Either may be nil.
	local, target *dapl.LMR

	// What the timed loops would otherwise derive from the plan each time.
	operation                                dapl.Operation
	stride, header                           int
	txDepth, rxDepth                         uint64
	localSlots, targetSlots                  uint64
	delivers, announces, initiates, receives bool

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
	completions [batchSize]dapl.Completion
}

// lane is one endpoint. Its counts number the transfers.
type lane struct {
	ep     *dapl.EP
	index  int
	remote dapl.RemoteSegment
	to     dapl.AddressHandle
	// end is the count of posts at which this round stops.
	posted, signalled, completed, end uint64
	// offered counts the receives that have been posted.
	offered, received uint64
}

func newPath(s *Side) *path {
	plan := s.plan
	local, target := plan.slots()
	return &path{
		Side: s, lanes: make([]lane, plan.Endpoints), operation: plan.operation(), stride: plan.stride(),
		header:  plan.header(),
		txDepth: uint64(plan.TxDepth), rxDepth: uint64(plan.RxDepth), localSlots: uint64(local), targetSlots: uint64(target),
		delivers: plan.delivers(), announces: plan.announces(), initiates: plan.initiates(s.link.Role),
		receives: plan.delivers() && plan.initiates(s.link.Role.Other()),
	}
}

func (p *path) open(ctx context.Context) error {
	if err := p.allocate(); err != nil {
		return err
	}
	if err := p.createEndpoints(); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{p.connect, p.greet, p.resolve} {
		if err := p.link.Sync(ctx, "set up", 0); err != nil {
			return err
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	for slot := range controlDepth {
		if err := p.offerControl(uint64(slot)); err != nil {
			return err
		}
	}
	return p.replenish()
}

func (p *path) allocate() (err error) {
	if p.control.memory, err = p.link.Alloc(2 * controlDepth * wordSize); err != nil {
		return err
	}
	local, target := p.plan.buffers(p.link.Role)
	for buffer, size := range map[**dapl.LMR]int{&p.local: local, &p.target: target} {
		if size == 0 {
			continue
		}
		if *buffer, err = p.link.Alloc(size); err != nil {
			return err
		}
		touch((*buffer).Bytes())
	}
	return nil
}

// touch gives memory pages of its own. Until it is written, all of it is the kernel's one page of zeros.
func touch(memory []byte) {
	for i := 0; i < len(memory); i += pageSize {
		memory[i] = 0
	}
}

func (p *path) createEndpoints() (err error) {
	if p.queues, err = p.link.CreateQueues(p.plan.queueLengths()); err != nil {
		return err
	}
	attr := dapl.EPAttr{Service: dapl.ServiceRC, MaxMessageSize: wordSize, MaxRequestDTOs: controlDepth,
		MaxRecvDTOs: controlDepth}
	if p.control.ep, err = p.link.CreateEP(p.queues, attr); err != nil {
		return err
	}
	attr.MaxRequestDTOs, attr.MaxRecvDTOs = p.plan.TxDepth*p.plan.worksEach(), max(p.plan.RxDepth, 1)
	if size := uint32(p.plan.largest()); p.plan.Test.Sends() {
		attr.MaxMessageSize = size
	} else {
		attr.MaxRDMASize, attr.MaxRDMAReadIn, attr.MaxRDMAReadOut = size, p.limits.Reads, p.limits.Reads
	}
	if p.plan.UD {
		attr.Service = dapl.ServiceUD
	}
	for i := range p.lanes {
		p.lanes[i].index = i
		if p.lanes[i].ep, err = p.link.CreateEP(p.queues, attr); err != nil {
			return err
		}
	}
	return nil
}

// connected lists the RC endpoints. A lane's place is its index.
func (p *path) connected() (endpoints []*dapl.EP) {
	for i := range p.lanes {
		if !p.plan.UD {
			endpoints = append(endpoints, p.lanes[i].ep)
		}
	}
	return append(endpoints, p.control.ep)
}

// connect carries the buffers' keys as private data, as programs on the RDMA CM do.
func (p *path) connect(ctx context.Context) error {
	endpoints, area := p.connected(), int(p.targetSlots)*p.stride
	for _, ep := range endpoints {
		if p.link.Role == ucm.Server {
			if err := ep.PostRecv(0, dapl.CompletionDefault, p.control.memory.Segment(0, wordSize)); err != nil {
				return err
			}
		}
	}
	return handshake{
		link: p.link, endpoints: endpoints, window: connectWindow,
		offer: func(i int) (offer dapl.RemoteSegment) {
			if i < len(endpoints)-1 && p.target != nil {
				offer = p.target.Remote(i*area, area)
			}
			return offer
		},
		learn: func(i int, remote dapl.RemoteSegment) {
			if i < len(endpoints)-1 {
				p.lanes[i].remote = remote
			}
		},
		next: func(ctx context.Context) (dapl.Event, error) { return p.link.Await(ctx, p.link.Events, "a connection") },
	}.run(ctx)
}

// greet has the client send first on each connection, which iWARP requires.
func (p *path) greet(ctx context.Context) error {
	for _, ep := range p.connected() {
		evd := p.queues.Receives
		if p.link.Role == ucm.Client {
			evd = p.queues.Requests
			if err := ep.PostSend(0, dapl.CompletionDefault, p.control.memory.Segment(0, wordSize)); err != nil {
				return err
			}
		}
		if _, err := p.link.AwaitCompletion(ctx, evd, "the client's first message"); err != nil {
			return err
		}
	}
	return nil
}

// resolve gives each UD lane the address of the peer's.
func (p *path) resolve(ctx context.Context) error {
	if !p.plan.UD {
		return nil
	}
	resolver := p.resolver(func(index uint32) (*dapl.EP, error) {
		if int(index) >= len(p.lanes) {
			return nil, fmt.Errorf("the peer asks for endpoint %d of %d", index, len(p.lanes))
		}
		return p.lanes[index].ep, nil
	})
	p.link.Own(resolver.Table)
	var routes []ud.Route
	for i := range p.lanes {
		routes = append(routes, p.route(p.lanes[i].ep, i))
	}
	if err := resolver.Resolve(ctx, routes...); err != nil {
		return p.link.Connecting(err)
	}
	for i := range p.lanes {
		p.lanes[i].to, _ = resolver.Table.Lookup(p.lanes[i].ep, uint32(i)) // Resolve has seen to it.
	}
	return resolver.Serve(ctx, len(p.lanes))
}

// localAt and targetAt are where a lane's nth transfer lies in this side's buffers.
func (p *path) localAt(l *lane, n uint64) int {
	return (l.index*int(p.localSlots) + slot(n, p.localSlots)) * p.stride
}

func (p *path) targetAt(l *lane, n uint64) int {
	return (l.index*int(p.targetSlots) + slot(n, p.targetSlots)) * p.stride
}

// slot spares the usual case a division.
func slot(n, slots uint64) int {
	if slots == 1 {
		return 0
	}
	return int(n % slots)
}
