package measure

import (
	"context"
	"fmt"
	"strconv"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ud"
)

// DAT is a provider's adapter, with a link that listens and has joined its peer. What a test makes belongs to the link.
type DAT struct {
	IA   *dapl.IA
	Link *link.Link
}

// Limits reads the adapter's attributes. The MTU is zero if the provider does not tell it.
func (d *DAT) Limits(Plan) (Limits, error) {
	ia, named := d.Link.Attributes.IA, d.Link.Attributes.Provider.Specific
	text, _ := named.Lookup("DAT_IB_TRANSPORT_MTU")
	mtu, _ := strconv.Atoi(text)
	return Limits{
		Message: int(ia.MaxMessageSize), RDMA: int(ia.MaxRDMASize), Region: int(ia.MaxLMRBlockSize), MTU: mtu,
		Depth: ia.MaxDTOsPerEP, Events: ia.MaxEVDQueueLength, Endpoints: ia.MaxEPs,
		Reads: min(ia.MaxRDMAReadPerEPIn, ia.MaxRDMAReadPerEPOut, mostReads),
		UD:    named.True(dapl.AttrUD), Atomics: named.True(dapl.AttrFetchAndAdd) && named.True(dapl.AttrCmpAndSwap),
	}, nil
}

func (d *DAT) open(s *Side) (wire, error) { return &datWire{DAT: d, Side: s}, nil }

type datWire struct {
	*DAT
	*Side
	evds      [2]*dapl.EVD
	endpoints []*dapl.EP
	// to has the destination of each endpoint that sends datagrams. They come first.
	to []dapl.AddressHandle
}

func (d *datWire) alloc(size int) (buffer, error) {
	lmr, err := d.Link.Alloc(size)
	if err != nil {
		return buffer{}, err
	}
	return buffer{lmr.Bytes(), lmr.Segment(0, 0), lmr.Remote(0, 0)}, nil
}

// connect carries the areas as private data, as programs on the RDMA CM do.
func (d *datWire) connect(ctx context.Context, areas []dapl.RemoteSegment) ([]dapl.RemoteSegment, error) {
	if err := d.createEndpoints(); err != nil {
		return nil, err
	}
	if err := d.peer.Sync(ctx, "set up"); err != nil {
		return nil, err
	}
	areas = append(areas, dapl.RemoteSegment{})
	theirs := make([]dapl.RemoteSegment, len(areas))
	err := handshake{
		link: d.Link, endpoints: d.endpoints[len(d.to):], window: connectWindow,
		offer: func(i int) dapl.RemoteSegment { return areas[len(d.to)+i] },
		learn: func(i int, remote dapl.RemoteSegment) { theirs[len(d.to)+i] = remote },
		next:  func(ctx context.Context) (dapl.Event, error) { return d.Link.Await(ctx, d.Link.Events, "a connection") },
	}.run(ctx)
	if err == nil && d.to != nil {
		err = d.resolve(ctx)
	}
	return theirs, err
}

func (d *datWire) createEndpoints() error {
	plan := d.plan
	queues, err := d.Link.CreateQueues(plan.queueLengths())
	if err != nil {
		return err
	}
	d.evds, d.endpoints = [2]*dapl.EVD{queues.Requests, queues.Receives}, make([]*dapl.EP, plan.Endpoints+1)
	attr := dapl.EPAttr{Service: dapl.ServiceRC, MaxMessageSize: wordSize, MaxRequestDTOs: controlDepth,
		MaxRecvDTOs: controlDepth}
	if d.endpoints[plan.Endpoints], err = d.Link.CreateEP(queues, attr); err != nil {
		return err
	}
	attr.MaxRequestDTOs, attr.MaxRecvDTOs = plan.TxDepth*plan.worksEach(), max(plan.RxDepth, 1)
	if size := uint32(plan.largest()); plan.Test.Sends() {
		attr.MaxMessageSize = size
	} else {
		attr.MaxRDMASize, attr.MaxRDMAReadIn, attr.MaxRDMAReadOut = size, d.limits.Reads, d.limits.Reads
	}
	if plan.Type.Datagram() {
		attr.Service, d.to = dapl.ServiceUD, make([]dapl.AddressHandle, plan.Endpoints)
	}
	for i := 0; i < plan.Endpoints && err == nil; i++ {
		d.endpoints[i], err = d.Link.CreateEP(queues, attr)
	}
	return err
}

// resolve gives each UD lane the address of the peer's.
func (d *datWire) resolve(ctx context.Context) error {
	if err := d.peer.Sync(ctx, "resolve"); err != nil {
		return err
	}
	lanes := d.endpoints[:len(d.to)]
	resolver := d.resolver(func(index uint32) (*dapl.EP, error) {
		if int(index) >= len(lanes) {
			return nil, fmt.Errorf("the peer asks for endpoint %d of %d", index, len(lanes))
		}
		return lanes[index], nil
	})
	d.Link.Own(resolver.Table)
	var routes []ud.Route
	for i, ep := range lanes {
		routes = append(routes, d.route(ep, i))
	}
	if err := resolver.Resolve(ctx, routes...); err != nil {
		return d.Link.Connecting(err)
	}
	for i, ep := range lanes {
		d.to[i], _ = resolver.Table.Lookup(ep, uint32(i)) // Resolve has seen to it.
	}
	return resolver.Serve(ctx, len(lanes))
}

func (d *datWire) post(endpoint int, works []dapl.Work) error {
	for i := 0; endpoint < len(d.to) && i < len(works) && works[i].Operation == dapl.OpSendUD; i++ {
		works[i].To = d.to[endpoint]
	}
	_, err := d.endpoints[endpoint].PostBatch(works)
	return err
}

func (d *datWire) take(ctx context.Context, from queue, into []dapl.Completion, block bool) (int, error) {
	count, err := d.evds[from].PollBatch(into)
	if count == 0 && err == nil && block {
		var event dapl.Event
		event, err = d.evds[from].Wait(ctx)
		into[0], count = dapl.Completion{Number: event.Number, DTOEvent: event.DTO}, 1
	}
	return succeeded(into, count, err)
}

func (d *datWire) answer(works []dapl.Work, from queue, into []dapl.Completion) (int, error) {
	answer := dapl.Answer{Work: works[0], After: d.evds[from:], Bound: cookie(1, 0), Tries: answerTries}
	if d.to != nil {
		answer.To = d.to[0]
	}
	count, _, err := d.endpoints[0].PostAnswer(&answer, into)
	return succeeded(into, count, err)
}

func succeeded(into []dapl.Completion, count int, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	for i := range count {
		switch c := &into[i]; {
		case c.Number != dapl.EventCompletion && c.Number != dapl.EventIBCompletion:
			return 0, fmt.Errorf("got %v in place of a completion", c.Number)
		case c.Status != dapl.StatusSuccess:
			return 0, fmt.Errorf("a transfer completed with %v", c.Status)
		}
	}
	return count, nil
}

func (d *datWire) close(ctx context.Context) error { return d.disconnect(ctx, d.endpoints[len(d.to):]) }
