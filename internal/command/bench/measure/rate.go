package measure

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
	"github.com/daplharness/dtestx/ud"
)

// roundSize is the most connections or resolutions that exist at once. On scm each takes a descriptor.
const roundSize = 500

// inBatches adds up a round's batches. Setting one up and tearing it down is not timed.
func (s *Side) inBatches(ctx context.Context, r round,
	batch func(context.Context, int) (Sample, error)) (total Sample, err error) {
	most := max(min(roundSize, s.limits.Endpoints-spareEndpoints), 1)
	for began := now(); ; {
		count := most
		if r.over(total.Iterations, now()-began) {
			count = 0
		} else if r.duration == 0 {
			count = int(min(int64(most), r.iterations-total.Iterations))
		}
		clients, err := Swap(ctx, s.link, "batch", count)
		if s.link.Role == ucm.Server {
			count = clients
		}
		if err = cmp.Or(err, within("a batch of", count, 0, most)); err != nil || count == 0 {
			total.Times = s.recorder.times(1)
			return total, err
		}
		sample, err := batch(ctx, count)
		if err != nil {
			return total, err
		}
		total.Iterations += sample.Iterations
		total.Elapsed += sample.Elapsed
		total.CPU += sample.CPU
	}
}

// timed attends to work that does count iterations, of which only the client keeps the score.
func (s *Side) timed(ctx context.Context, count int, work func(context.Context) error) (Sample, error) {
	return s.attend(ctx, func(ctx context.Context) (Sample, error) {
		began := now()
		if err := work(ctx); err != nil || s.link.Role == ucm.Server {
			return Sample{}, err
		}
		return Sample{Iterations: int64(count), Elapsed: now() - began}, nil
	})
}

// scratchEndpoints makes endpoints that carry nothing. Close them with the function returned.
func (s *Side) scratchEndpoints(count int,
	service dapl.ServiceType) (endpoints []*dapl.EP, free func() error, err error) {
	evd, err := s.ia.CreateEVD(controlDepth, dapl.StreamDTO, nil)
	if err != nil {
		return nil, nil, err
	}
	free = func() (err error) {
		for _, ep := range endpoints {
			s.link.Progress()
			err = cmp.Or(err, ep.Close())
		}
		return cmp.Or(err, evd.Close())
	}
	config := dapl.EPConfig{PZ: s.link.PZ(), RecvEVD: evd, RequestEVD: evd, ConnectEVD: s.link.Events, Attr: &dapl.EPAttr{
		Service: service, MaxMessageSize: wordSize, MaxRecvDTOs: 1, MaxRequestDTOs: 1, MaxRecvIOV: 1, MaxRequestIOV: 1,
	}}
	for range count {
		ep, err := s.ia.CreateEP(config)
		if err != nil {
			return nil, nil, err
		}
		endpoints = append(endpoints, ep)
	}
	return endpoints, free, nil
}

// After a failure, the batches leave their endpoints to the closing of the adapter.

func (s *Side) connectBatch(ctx context.Context, count int) (Sample, error) {
	endpoints, free, err := s.scratchEndpoints(count, dapl.ServiceRC)
	if err != nil {
		return Sample{}, err
	}
	var wrong error
	offer := func(index int) dapl.RemoteSegment {
		return dapl.RemoteSegment{Address: scramble(uint64(index)), Length: uint32(count), Key: ^uint32(index)}
	}
	h := handshake{
		link: s.link, endpoints: endpoints, window: s.plan.TxDepth, offer: offer, took: s.recorder.record,
		learn: func(index int, got dapl.RemoteSegment) {
			if s.plan.Verify && got != offer(index) {
				wrong = fmt.Errorf("%w: the private data of connection %d is %x, expected %x", ErrCorrupt, index, got, offer(index))
			}
		},
		next: func(ctx context.Context) (dapl.Event, error) {
			s.pulse.Add(1)
			return s.link.Events.Wait(ctx)
		},
	}
	sample, err := s.timed(ctx, count, func(ctx context.Context) error { return cmp.Or(h.run(ctx), wrong) })
	if err == nil {
		err = s.disconnect(ctx, endpoints)
	}
	if err != nil {
		return sample, err
	}
	return sample, free()
}

func (s *Side) resolveBatch(ctx context.Context, count int) (Sample, error) {
	endpoints, free, err := s.scratchEndpoints(1, dapl.ServiceUD)
	if err != nil {
		return Sample{}, err
	}
	var burstBegan time.Duration
	resolver := s.resolver(func(uint32) (*dapl.EP, error) { return endpoints[0], nil })
	resolver.OnEvent = func(dapl.Event) {
		if s.pulse.Add(1); s.link.Role == ucm.Client {
			s.recorder.record(now() - burstBegan)
		}
	}
	routes := make([]ud.Route, count)
	for i := range routes {
		routes[i] = s.route(endpoints[0], i)
	}
	sample, err := s.timed(ctx, count, func(ctx context.Context) (err error) {
		if s.link.Role == ucm.Server {
			return resolver.Serve(ctx, count)
		}
		for first := 0; first < count && err == nil; first += s.plan.TxDepth {
			burstBegan = now()
			err = resolver.Resolve(ctx, routes[first:min(count, first+s.plan.TxDepth)]...)
		}
		return s.link.Connecting(err)
	})
	if err != nil {
		return sample, err
	}
	return sample, cmp.Or(resolver.Table.Close(), free())
}

func (s *Side) resolver(accept func(uint32) (*dapl.EP, error)) *ud.Resolver {
	table := ud.NewTable(s.link.Attributes.IA.ExtensionVersion)
	return &ud.Resolver{Events: s.link.Events, Table: table, Accept: accept, Timeout: s.link.Timeout}
}

func (s *Side) route(from *dapl.EP, index int) ud.Route {
	return ud.Route{From: from, To: s.link.Peer, Qualifier: s.link.PeerQualifier, Index: uint32(index)}
}

// register times dat_lmr_create on the client, on memory whose pages are already there.
func (s *Side) register(ctx context.Context, r round) (sample Sample, err error) {
	if s.link.Role == ucm.Server {
		return sample, nil
	}
	memory, err := dapl.Alloc(r.size)
	if err != nil {
		return sample, err
	}
	defer func() { err = cmp.Or(err, memory.Close()) }()
	touch(memory.Bytes())
	for began := now(); !r.over(sample.Iterations, now()-began) && ctx.Err() == nil; sample.Iterations++ {
		before := now()
		lmr, err := s.ia.Register(s.link.PZ(), memory, 0, r.size, dapl.PrivAll)
		took := now() - before
		if err != nil {
			return sample, &link.RegisterError{Needed: uint64(r.size), Cause: err}
		}
		s.pulse.Add(1)
		s.recorder.record(took)
		sample.Elapsed += took
		if s.plan.Verify {
			err = covers(lmr.Registration(), memory.Address(), r.size)
		}
		if err := cmp.Or(err, lmr.Close()); err != nil {
			return sample, err
		}
	}
	sample.Times = s.recorder.times(1)
	return sample, context.Cause(ctx)
}

func covers(got dapl.Registration, address uint64, size int) error {
	if got.Address > address || got.Address+got.Size < address+uint64(size) {
		return fmt.Errorf("asked to register %d bytes at %#x, and got %d at %#x", size, address, got.Size, got.Address)
	}
	return nil
}
