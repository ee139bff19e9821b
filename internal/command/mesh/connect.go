package mesh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
)

// connectWindow is the most connects that a rank leaves unanswered, so that no backlog overflows.
const connectWindow = 16

// web is a rank's connections to all the others.
type web struct {
	*member
	// done gets the completions of every strand.
	done    *dapl.EVD
	buffers *dapl.LMR
	// strands is indexed by peer. The rank's own has no endpoint.
	strands []strand
	peerOf  map[dapl.Handle]int
}

// strand is the connection to one peer.
type strand struct {
	ep      *dapl.EP
	state   strandState
	started time.Time
	// owed counts the completions that are still to come.
	owed int
}

type strandState int

const (
	idle strandState = iota
	connecting
	connected
	// ended is a strand that failed, or was disconnected.
	ended
)

// dials reports whether this rank is the active side towards a peer. Each rank is that towards half
// of its peers.
func (w *web) dials(peer int) bool {
	ahead := (peer - w.Rank() + w.Size()) % w.Size()
	return 2*ahead < w.Size() || 2*ahead == w.Size() && w.Rank() < peer
}

// cut fails the pair with a peer, unless it has ended already.
func (w *web) cut(peer int, phase Phase, format string, args ...any) {
	if s := &w.strands[peer]; s.state != ended {
		s.state = ended
		w.fail(w.Rank(), peer, phase, format, args...)
	}
}

// connect makes a connection to every peer.
func (w *web) connect(ctx context.Context) error {
	if err := w.prepare(); err != nil {
		return err
	}
	return w.wireUp(ctx, func() error { return w.dialAll(ctx) }, func() error { return w.settle(ctx) })
}

func (w *web) prepare() (err error) {
	limits := w.Link.Attributes.IA
	if most := min(limits.MaxEPs, limits.MaxEVDQueueLength/transfersEach); w.Size() > most {
		return link.Unfitf("the adapter has room for the connections of %d ranks, and there are %d", most, w.Size())
	}
	if w.done, err = w.Link.CreateEVD(transfersEach*w.Size(), dapl.StreamDTO); err != nil {
		return err
	}
	if w.buffers, err = w.Link.Alloc(w.Size() * int(parts) * partSize); err != nil {
		return err
	}
	w.strands, w.peerOf = make([]strand, w.Size()), map[dapl.Handle]int{}
	for _, peer := range w.peers() {
		s := &w.strands[peer]
		s.ep, err = w.Link.CreateEP(link.Queues{Requests: w.done, Receives: w.done}, dapl.EPAttr{
			Service: dapl.ServiceRC, MaxMessageSize: partSize, MaxRDMASize: partSize,
			MaxRecvDTOs: 1, MaxRequestDTOs: transfersEach, MaxRDMAReadIn: 1, MaxRDMAReadOut: 1,
		})
		if err != nil {
			return err
		}
		w.peerOf[s.ep.Handle()] = peer
	}
	return nil
}

func (w *web) dialAll(ctx context.Context) error {
	due := slices.DeleteFunc(w.peers(), func(peer int) bool { return !w.dials(peer) })
	for window := range slices.Chunk(due, connectWindow) {
		for _, peer := range window {
			s, to := &w.strands[peer], w.cards[peer]
			s.state, s.started = connecting, time.Now()
			if err := s.ep.Connect(to.Address, to.Qualifier, dapl.Forever, link.IndexData(uint32(w.Rank()))); err != nil {
				w.cut(peer, Connect, "%v", err)
			}
		}
		if err := w.awaitConnections(ctx, window); err != nil {
			return err
		}
	}
	return nil
}

// awaitConnections handles events until those strands are connected, and cuts those that stay silent.
func (w *web) awaitConnections(ctx context.Context, peers []int) error {
	err := w.handleUntil(ctx, w.Link.Events, w.Timeout, func() bool {
		peers = slices.DeleteFunc(peers, func(peer int) bool { return w.strands[peer].state >= connected })
		return len(peers) == 0
	}, w.handle)
	for _, peer := range peers {
		w.cut(peer, Connect, "no connection within %v", w.Timeout)
	}
	return err
}

// settle leaves only the strands that both of their ends call connected.
func (w *web) settle(ctx context.Context) error {
	if err := w.compare(ctx, "dialled"); err != nil {
		return err
	}
	if err := w.awaitConnections(ctx, w.peers()); err != nil {
		return err
	}
	return w.compare(ctx, "accepted")
}

// compare ends the strands that have ended at their other end.
func (w *web) compare(ctx context.Context, name string) error {
	own := slices.DeleteFunc(w.peers(), func(peer int) bool { return w.strands[peer].state != ended })
	all, err := shareWhileHandling(ctx, w.member, name, own, w.Link.Events, w.handle)
	for peer, gone := range all {
		if slices.Contains(gone, w.Rank()) {
			w.strands[peer].state = ended
		}
	}
	return err
}

func (w *web) handle(event dapl.Event) error {
	if event.Number == dapl.EventRequest {
		return w.accept(event.Request.CR)
	}
	switch peer, known := w.peerOf[event.Connection.EP]; {
	case !known:
		return fmt.Errorf("got %v for no endpoint of this rank", event.Number)
	case event.Number == dapl.EventEstablished && w.strands[peer].state == connecting:
		w.strands[peer].state = connected
		w.reached(peer, time.Since(w.strands[peer].started))
	default:
		w.cut(peer, Connect, "got %v", event.Number)
	}
	return nil
}

func (w *web) accept(request *dapl.CR) error {
	index, err := link.RequestedIndex(request)
	peer := int(index)
	if err != nil || peer >= w.Size() || w.dials(peer) || peer == w.Rank() {
		return errors.Join(errors.New("a request came that no rank sent"), err, request.Reject(nil))
	}
	s := &w.strands[peer]
	if s.state != idle {
		return request.Reject(nil) // It comes too late.
	}
	s.state, s.started = connecting, time.Now()
	if err := request.Accept(s.ep, nil); err != nil {
		w.cut(peer, Connect, "%v", err)
	}
	return nil
}

// disconnect ends the connections in good order, and leaves the link's dispatcher to the next phase.
func (w *web) disconnect(ctx context.Context) error {
	handle := func(event dapl.Event) error {
		if peer, known := w.peerOf[event.Connection.EP]; known && event.Number == dapl.EventDisconnected {
			w.strands[peer].state = ended
			return nil
		}
		return w.handle(event)
	}
	for _, peer := range w.peers() {
		if s := w.strands[peer]; s.state == connected && w.dials(peer) {
			if err := s.ep.Disconnect(dapl.Graceful); err != nil {
				w.cut(peer, Transfers, "%v", err)
			}
		}
	}
	parted := func() bool {
		return !slices.ContainsFunc(w.strands, func(s strand) bool { return s.state == connected })
	}
	err := w.handleUntil(ctx, w.Link.Events, w.Timeout, parted, handle)
	for _, peer := range w.peers() {
		w.cut(peer, Transfers, "no disconnect within %v", w.Timeout)
	}
	return err
}
