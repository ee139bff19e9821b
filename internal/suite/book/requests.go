package book

import (
	"slices"

	"github.com/daplharness/dtestx/dapl"
)

type servicePoint struct {
	qualifier uint64
	// reserved is true for a service point that takes one request.
	reserved, used bool
}

// request is a connection request that was taken, and awaits its answer.
type request struct {
	adapter  *adapter
	datagram bool
	data     string
	// supplied is the endpoint that came with it, if any.
	supplied *endpoint
}

// Listening is told of a new service point.
func (b *Book) Listening(point, evd dapl.Handle, qualifier uint64, reserved bool) {
	defer b.lock()()
	if d := b.dispatchers[evd]; d != nil {
		d.points[point] = append(d.points[point], &servicePoint{qualifier: qualifier, reserved: reserved})
	}
}

func (b *Book) checkRequest(d *dispatcher, event *dapl.Event) {
	const kind = "connection request"
	arrival := event.Request
	points := d.points[arrival.ServicePoint]
	if arrival.ServicePoint == 0 { // dat.h has this for a reserved service point.
		for _, all := range d.points {
			points = append(points, slices.DeleteFunc(slices.Clone(all), func(p *servicePoint) bool { return !p.reserved })...)
		}
	}
	at := slices.IndexFunc(points, func(p *servicePoint) bool { return p.qualifier == arrival.Qualifier && !p.used })
	switch {
	case at >= 0:
		points[at].used = points[at].reserved
	case len(points) == 0:
		b.report(Breach{kind + ": sp_handle", "a service point of this dispatcher", arrival.ServicePoint.String()})
	case points[len(points)-1].qualifier == arrival.Qualifier:
		b.report(Breach{kind + ": a second one for a reserved service point", "one", "two"})
	default:
		same(b, kind, "conn_qual", points[len(points)-1].qualifier, arrival.Qualifier)
	}
	if own := d.adapter.address; own != (dapl.Address{}) {
		same(b, kind, "local_ia_address_ptr", placeOf(own), placeOf(arrival.LocalAddress))
	}
	equal(b, kind, "truncate_flag", false, arrival.Truncated)
	if event.Number == dapl.EventUDRequest {
		equal(b, kind, "extension type", dapl.ExtUDConnectRequest, event.Extension.Type)
		equal(b, kind, "extension status", dapl.ExtOpSuccess, event.Extension.Status)
	}
	b.requests[arrival.CR.Handle()] = &request{adapter: d.adapter, datagram: event.Number == dapl.EventUDRequest}
}

// Requested is told what a request that was just taken holds: its private data and its endpoint.
func (b *Book) Requested(cr dapl.Handle, param dapl.CRParam, err error) {
	defer b.lock()()
	r := b.requests[cr]
	if r == nil {
		return
	}
	if err != nil {
		b.report(Breach{"connection request: cr_handle", "one that dat_cr_query takes", err.Error()})
		return
	}
	same(b, "connection request", "private_data", param.PrivateDataSize, len(param.PrivateData))
	r.data = string(param.PrivateData)
	b.arrivedNotes[arrivedNote{note: note{Kind: asking, Datagram: r.datagram, Data: r.data}}]++
	if r.supplied = b.endpoints[param.LocalEP]; r.supplied == nil && param.LocalEP != 0 {
		r.supplied = b.addEndpoint(r.adapter, dapl.As[dapl.EP](param.LocalEP), dapl.EPParam{})
		b.causes.Unattended = true
	}
}

// Accepting is told of an accept. ep is zero if the request brought its endpoint.
func (b *Book) Accepting(cr, ep dapl.Handle, data []byte) func(succeeded bool) {
	defer b.lock()()
	r, e := b.requests[cr], b.endpoints[ep]
	if r != nil && ep == 0 {
		e = r.supplied
	}
	if r == nil || e == nil {
		return nothing
	}
	withdraw := b.begin(e, &attempt{}, note{Kind: accepting, Datagram: r.datagram, Data: string(data)})
	return b.answering(cr, r, withdraw)
}

// Rejecting is told of a reject.
func (b *Book) Rejecting(cr dapl.Handle, data []byte) func(succeeded bool) {
	defer b.lock()()
	r := b.requests[cr]
	if r == nil {
		return nothing
	}
	return b.answering(cr, r, b.send(note{Kind: rejecting, Datagram: r.datagram, Data: string(data)}))
}

// HandingOff is told that a request is passed on, and so arrives again.
func (b *Book) HandingOff(cr dapl.Handle) func(succeeded bool) {
	defer b.lock()()
	r := b.requests[cr]
	if r == nil {
		return nothing
	}
	return b.ifFailed(b.send(note{Kind: asking, Datagram: r.datagram, Data: r.data}))
}

func (b *Book) answering(cr dapl.Handle, r *request, withdraw func()) func(succeeded bool) {
	b.unheard++
	return func(succeeded bool) {
		defer b.lock()()
		if succeeded {
			forget(b.requests, cr, r)
		} else {
			b.unheard--
			withdraw()
		}
	}
}
