package measure

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/ucm"
	"github.com/daplharness/dtestx/ud"
)

func (d *datWire) batch(ctx context.Context, count int) (Sample, error) {
	if d.plan.Test == Resolve {
		return d.resolveBatch(ctx, count)
	}
	return d.connectBatch(ctx, count)
}

// scratchEndpoints makes endpoints that carry nothing. Close them with the function returned.
func (d *datWire) scratchEndpoints(count int,
	service dapl.ServiceType) (endpoints []*dapl.EP, free func() error, err error) {
	evd, err := d.IA.CreateEVD(controlDepth, dapl.StreamDTO, nil)
	if err != nil {
		return nil, nil, err
	}
	free = func() (err error) {
		for _, ep := range endpoints {
			d.Link.Progress()
			err = cmp.Or(err, ep.Close())
		}
		return cmp.Or(err, evd.Close())
	}
	config := dapl.EPConfig{PZ: d.Link.PZ(), RecvEVD: evd, RequestEVD: evd, ConnectEVD: d.Link.Events, Attr: &dapl.EPAttr{
		Service: service, MaxMessageSize: wordSize, MaxRecvDTOs: 1, MaxRequestDTOs: 1, MaxRecvIOV: 1, MaxRequestIOV: 1,
	}}
	for range count {
		ep, err := d.IA.CreateEP(config)
		if err != nil {
			return nil, nil, err
		}
		endpoints = append(endpoints, ep)
	}
	return endpoints, free, nil
}

// After a failure, the batches leave their endpoints to the closing of the adapter.

func (d *datWire) connectBatch(ctx context.Context, count int) (Sample, error) {
	endpoints, free, err := d.scratchEndpoints(count, dapl.ServiceRC)
	if err != nil {
		return Sample{}, err
	}
	var wrong error
	offer := func(index int) dapl.RemoteSegment {
		return dapl.RemoteSegment{Address: scramble(uint64(index)), Length: uint32(count), Key: ^uint32(index)}
	}
	h := handshake{
		link: d.Link, endpoints: endpoints, window: d.plan.TxDepth, offer: offer, took: d.recorder.record,
		learn: func(index int, got dapl.RemoteSegment) {
			if d.plan.Verify && got != offer(index) {
				wrong = fmt.Errorf("%w: the private data of connection %d is %x, expected %x", ErrCorrupt, index, got, offer(index))
			}
		},
		next: func(ctx context.Context) (dapl.Event, error) {
			d.pulse.Add(1)
			return d.Link.Events.Wait(ctx)
		},
	}
	sample, err := d.timed(ctx, count, func(ctx context.Context) error { return cmp.Or(h.run(ctx), wrong) })
	if err == nil {
		err = d.disconnect(ctx, endpoints)
	}
	if err != nil {
		return sample, err
	}
	return sample, free()
}

func (d *datWire) resolveBatch(ctx context.Context, count int) (Sample, error) {
	endpoints, free, err := d.scratchEndpoints(1, dapl.ServiceUD)
	if err != nil {
		return Sample{}, err
	}
	var burstBegan time.Duration
	resolver := d.resolver(func(uint32) (*dapl.EP, error) { return endpoints[0], nil })
	resolver.OnEvent = func(dapl.Event) {
		if d.pulse.Add(1); d.role == ucm.Client {
			d.recorder.record(now() - burstBegan)
		}
	}
	routes := make([]ud.Route, count)
	for i := range routes {
		routes[i] = d.route(endpoints[0], i)
	}
	sample, err := d.timed(ctx, count, func(ctx context.Context) (err error) {
		if d.role == ucm.Server {
			return resolver.Serve(ctx, count)
		}
		for first := 0; first < count && err == nil; first += d.plan.TxDepth {
			burstBegan = now()
			err = resolver.Resolve(ctx, routes[first:min(count, first+d.plan.TxDepth)]...)
		}
		return d.Link.Connecting(err)
	})
	if err != nil {
		return sample, err
	}
	return sample, cmp.Or(resolver.Table.Close(), free())
}

func (d *datWire) resolver(accept func(uint32) (*dapl.EP, error)) *ud.Resolver {
	table := ud.NewTable(d.Link.Attributes.IA.ExtensionVersion)
	return &ud.Resolver{Events: d.Link.Events, Table: table, Accept: accept, Timeout: d.Link.Timeout}
}

func (d *datWire) route(from *dapl.EP, index int) ud.Route {
	return ud.Route{From: from, To: d.Link.Peer, Qualifier: d.Link.PeerQualifier, Index: uint32(index)}
}

func (d *datWire) register(memory *dapl.Memory, size int) (registration, error) {
	before := now()
	lmr, err := d.IA.Register(d.Link.PZ(), memory, 0, size, dapl.PrivAll)
	took := now() - before
	if err != nil {
		return registration{}, err
	}
	return registration{lmr.Registration().Address, lmr.Registration().Size, took, lmr.Close}, nil
}
