package book

import (
	"maps"
	"slices"

	"github.com/daplharness/dtestx/dapl"
)

type adapter struct {
	// address is zero until the process has asked for it.
	address dapl.Address
	async   *dispatcher
	// kinds holds every handle that an asynchronous event may name, freed or not.
	kinds map[dapl.Handle]dapl.HandleType
	// sharing holds the endpoints among them that are on a shared receive queue.
	sharing map[dapl.Handle]bool
	// gaps are breaches unless a dispatcher has overflowed, of which the event may be taken later.
	gaps       []Breach
	overflowed bool
	// struck is true after a catastrophic error.
	struck bool
}

type dispatcher struct {
	*dapl.EVD
	adapter *adapter
	// streams and endpoints are what may have events here, oldest first: a handle is used again once it is free.
	streams   map[dapl.Handle][]*stream
	endpoints map[dapl.Handle][]*endpoint
	points    map[dapl.Handle][]*servicePoint
	software  stream
	// users counts the live endpoints that post here.
	users int
	// contended is true once two threads have taken events at the same time. Their order is unknown from then on.
	contended bool
	takers    int
	// stale is true once an endpoint was freed with transfers outstanding. Some devices keep their completions,
	// which then point into freed memory.
	stale bool
}

type endpoint struct {
	*dapl.EP
	adapter            *adapter
	datagram           bool
	qpn                uint32
	receives, requests *stream
	pool               *stream
	events             *dispatcher
	// attempts are the connects and accepts that have events to come, and last is the latest event.
	attempts []*attempt
	last     dapl.EventNumber
	// told is true once the consumer has learnt of a failure by another event than the one that it is owed.
	told, freed bool
	// warned is true after an asynchronous error, which tells of a failure if another rank has seen one.
	warned bool
}

// Opened is told of a new adapter.
func (b *Book) Opened(ia *dapl.IA) {
	defer b.lock()()
	a := &adapter{kinds: map[dapl.Handle]dapl.HandleType{ia.Handle(): dapl.TypeIA}, sharing: map[dapl.Handle]bool{}}
	b.adapters[ia.Handle()] = a
	if evd := ia.AsyncEVD(); evd != nil {
		a.async = b.addDispatcher(a, evd)
	}
}

// Located is told of an adapter's address.
func (b *Book) Located(ia dapl.Handle, address dapl.Address) {
	defer b.lock()()
	if a := b.adapters[ia]; a != nil {
		a.address = address
	}
}

// MadeEVD is told of a new dispatcher.
func (b *Book) MadeEVD(ia dapl.Handle, evd *dapl.EVD) {
	defer b.lock()()
	if a := b.adapters[ia]; a != nil {
		b.addDispatcher(a, evd)
	}
}

func (b *Book) addDispatcher(a *adapter, evd *dapl.EVD) *dispatcher {
	d := &dispatcher{
		EVD: evd, adapter: a, streams: map[dapl.Handle][]*stream{},
		endpoints: map[dapl.Handle][]*endpoint{}, points: map[dapl.Handle][]*servicePoint{},
	}
	b.dispatchers[evd.Handle()], a.kinds[evd.Handle()] = d, dapl.TypeEVD
	return d
}

// MadeSRQ is told of a new shared receive queue.
func (b *Book) MadeSRQ(ia, srq dapl.Handle) {
	defer b.lock()()
	if a := b.adapters[ia]; a != nil {
		b.pools[srq], a.kinds[srq] = &stream{handle: srq, unordered: true}, dapl.TypeSRQ
	}
}

// MadeEP is told of a new endpoint, with the adapter, dispatchers, shared queue and service type in param.
func (b *Book) MadeEP(ep *dapl.EP, param dapl.EPParam) {
	defer b.lock()()
	if a := b.adapters[param.IA]; a != nil {
		b.addEndpoint(a, ep, param)
	}
}

func (b *Book) addEndpoint(a *adapter, ep *dapl.EP, param dapl.EPParam) *endpoint {
	e := &endpoint{EP: ep, adapter: a, datagram: param.Attr.Service == dapl.ServiceUD, pool: b.pools[param.SRQ]}
	if e.datagram {
		e.qpn = b.latestQPN()
	}
	b.endpoints[ep.Handle()], a.kinds[ep.Handle()] = e, dapl.TypeEP
	a.sharing[ep.Handle()] = e.pool != nil
	b.attach(e, dapl.EPFieldAll, param)
	return e
}

// Modified is told of a change to an endpoint.
func (b *Book) Modified(ep dapl.Handle, fields dapl.EPField, param dapl.EPParam) {
	defer b.lock()()
	if e := b.endpoints[ep]; e != nil {
		b.attach(e, fields, param)
	}
}

func (b *Book) attach(e *endpoint, fields dapl.EPField, param dapl.EPParam) {
	if fields&dapl.EPFieldRecvEVD != 0 {
		e.receives = e.replace(e.receives, b.dispatchers[param.RecvEVD])
		e.receives.pool = e.pool
	}
	if fields&dapl.EPFieldRequestEVD != 0 {
		e.requests = e.replace(e.requests, b.dispatchers[param.RequestEVD])
	}
	if fields&dapl.EPFieldConnectEVD != 0 {
		e.events.use(-1)
		if e.events = b.dispatchers[param.ConnectEVD]; e.events != nil {
			e.events.use(1)
			e.events.endpoints[e.Handle()] = append(e.events.endpoints[e.Handle()], e)
		}
	}
}

func (d *dispatcher) use(change int) {
	if d != nil {
		d.users += change
	}
}

// replace returns a new stream into d. What the old one has outstanding may or may not complete.
func (e *endpoint) replace(old *stream, d *dispatcher) *stream {
	if old != nil {
		old.abandon()
	}
	s := &stream{handle: e.Handle(), into: d, datagram: e.datagram}
	if d != nil {
		d.use(1)
		d.streams[s.handle] = append(slices.DeleteFunc(d.streams[s.handle], (*stream).spent), s)
	}
	return s
}

// Reset is told that an endpoint was reset, which may lose the completions that were not taken.
func (b *Book) Reset(ep dapl.Handle) {
	defer b.lock()()
	if e := b.endpoints[ep]; e != nil && (e.last != 0 || len(e.attempts) > 0) {
		e.receives, e.requests = e.replace(e.receives, e.receives.into), e.replace(e.requests, e.requests.into)
		e.receives.pool = e.pool
	}
}

// Freeing is told of the call that frees an object, and then whether it succeeded.
func (b *Book) Freeing(function string, handle dapl.Handle) func(succeeded bool) {
	forget := func() {}
	switch function {
	case "dat_ep_free":
		forget = b.freeingEndpoint(handle)
	case "dat_evd_free":
		forget = b.freeingDispatcher(handle)
	case "dat_ia_close":
		forget = b.closing(handle)
	}
	return func(succeeded bool) {
		b.frees.Add(1)
		if succeeded {
			defer b.lock()()
			forget()
		}
	}
}

// forget allows for another thread having made an object with the same handle meanwhile.
func forget[V any](objects map[dapl.Handle]*V, handle dapl.Handle, object *V) {
	if objects[handle] == object {
		delete(objects, handle)
	}
}

func (b *Book) freeingEndpoint(handle dapl.Handle) func() {
	defer b.lock()()
	e := b.endpoints[handle]
	if e == nil {
		return func() {}
	}
	b.ending(e)
	return func() {
		e.freed = true
		e.events.use(-1)
		for _, s := range []*stream{e.receives, e.requests} {
			if s.into != nil && (len(s.posts) > 0 || s.pool != nil) {
				s.into.stale = true
			}
			s.abandon()
		}
		forget(b.endpoints, handle, e)
	}
}

func (b *Book) freeingDispatcher(handle dapl.Handle) func() {
	b.mu.Lock()
	d := b.dispatchers[handle]
	// A dispatcher with events that are due is freed as it is, since that may be what the case is about.
	empty := d != nil && d != d.adapter.async && d.expectsNothing()
	b.mu.Unlock()
	if empty {
		b.sweep(d)
	}
	return func() { forget(b.dispatchers, handle, d) }
}

func (d *dispatcher) expectsNothing() bool {
	for _, endpoints := range d.endpoints {
		if slices.ContainsFunc(endpoints, func(e *endpoint) bool { return len(e.attempts) > 0 }) {
			return false
		}
	}
	return d.users == 0 && len(d.points) == 0 && len(d.software.posts) == 0
}

func (b *Book) closing(handle dapl.Handle) func() {
	b.mu.Lock()
	a := b.adapters[handle]
	for _, e := range b.endpoints {
		if e.adapter == a {
			b.ending(e)
		}
	}
	b.mu.Unlock()
	if a == nil {
		return func() {}
	}
	if a.async != nil {
		b.sweep(a.async)
	}
	return func() {
		b.reportGaps(a)
		maps.DeleteFunc(b.dispatchers, func(_ dapl.Handle, d *dispatcher) bool { return d.adapter == a })
		maps.DeleteFunc(b.endpoints, func(_ dapl.Handle, e *endpoint) bool { return e.adapter == a })
		maps.DeleteFunc(b.requests, func(_ dapl.Handle, r *request) bool { return r.adapter == a })
		forget(b.adapters, handle, a)
	}
}
