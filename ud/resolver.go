package ud

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
)

// MaxOutstanding is the most connects that a Resolver leaves unanswered. Many more overflow ucm's
// receive queue and scm's backlog.
const MaxOutstanding = 64

// ErrConnectedPeer is returned when a request is for a connection and not for an address handle.
var ErrConnectedPeer = errors.New("the peer runs the connected test, and this side the UD test")

// Route is one resolution.
type Route struct {
	From *dapl.EP
	// To and Qualifier are where the peer listens.
	To        dapl.Address
	Qualifier uint64
	// Index is the private data. The peer picks its endpoint by it and sends it back, and the address
	// handle is kept under it. With several peers, give each indexes of its own.
	Index uint32
}

// Resolver turns routes into address handles. While it waits it answers the peers' requests, so
// sides that resolve each other cannot deadlock. It is for one goroutine.
type Resolver struct {
	// Events is the dispatcher of the service point and the connection dispatcher of every endpoint.
	Events *dapl.EVD
	Table  *Table
	// Accept picks the endpoint for the index in a request. If it is nil, any request is an error.
	Accept func(index uint32) (*dapl.EP, error)
	// Timeout limits the wait for each event.
	Timeout time.Duration
	// OnEvent, if set, sees each event before it is handled.
	OnEvent func(dapl.Event)

	endpoints map[dapl.Handle]*dapl.EP
	// connecting counts the unanswered connects of each route, and outstanding those of all.
	connecting  map[tableKey]int
	outstanding int
	// accepting counts the accepts on each endpoint that are not yet established.
	accepting map[*dapl.EP]int
	accepted  int
}

// Resolve returns when the table has an address handle for every route.
func (r *Resolver) Resolve(ctx context.Context, routes ...Route) error {
	for len(routes) > 0 || r.outstanding > 0 {
		for ; len(routes) > 0 && r.outstanding < MaxOutstanding; routes = routes[1:] {
			if err := r.connect(routes[0]); err != nil {
				return err
			}
		}
		if err := r.handleNext(ctx, "an address handle"); err != nil {
			return err
		}
	}
	return nil
}

// Serve answers requests until Accepted has reached total.
func (r *Resolver) Serve(ctx context.Context, total int) error {
	for r.accepted < total {
		if err := r.handleNext(ctx, "the peer to resolve this side"); err != nil {
			return err
		}
	}
	return nil
}

// Accepted is how many of the peers' resolutions have been established.
func (r *Resolver) Accepted() int { return r.accepted }

func (r *Resolver) know(ep *dapl.EP) {
	if r.endpoints == nil {
		r.endpoints, r.connecting, r.accepting = map[dapl.Handle]*dapl.EP{}, map[tableKey]int{}, map[*dapl.EP]int{}
	}
	r.endpoints[ep.Handle()] = ep
}

func (r *Resolver) connect(route Route) error {
	r.know(route.From)
	// The providers ignore the timeout of a datagram connect.
	if err := route.From.Connect(route.To, route.Qualifier, dapl.Forever, link.IndexData(route.Index)); err != nil {
		return err
	}
	r.connecting[tableKey{route.From, route.Index}]++
	r.outstanding++
	return nil
}

func (r *Resolver) handleNext(ctx context.Context, awaited string) error {
	event, err := link.Await(ctx, r.Events, r.Timeout, awaited)
	if err != nil {
		return err
	}
	if r.OnEvent != nil {
		r.OnEvent(event)
	}
	switch event.Number {
	case dapl.EventUDRequest:
		return r.accept(event.Request.CR)
	case dapl.EventUDEstablished:
		return r.established(event)
	case dapl.EventRequest:
		return errors.Join(ErrConnectedPeer, event.Request.CR.Reject(nil))
	}
	return link.Unexpected(event, awaited)
}

func (r *Resolver) accept(request *dapl.CR) error {
	index, err := link.RequestedIndex(request)
	if err != nil {
		return err
	}
	if r.Accept == nil {
		return errors.Join(errors.New("got a request, and expected none"), request.Reject(nil))
	}
	ep, err := r.Accept(index)
	if err != nil {
		return errors.Join(err, request.Reject(nil))
	}
	r.know(ep)
	r.accepting[ep]++
	return request.Accept(ep, link.IndexData(index))
}

func (r *Resolver) established(event dapl.Event) error {
	ep, extension := r.endpoints[event.Connection.EP], event.Extension
	switch {
	case ep == nil:
		return errors.New("an established event names an endpoint that neither connected nor accepted")
	case extension.RemoteAH.AH == 0:
		return fmt.Errorf("an established event of type %v has no address handle", extension.Type)
	case extension.Type == dapl.ExtUDPassiveRemoteAH && r.accepting[ep] == 0:
		return errors.New("an endpoint got more passive established events than it accepted requests")
	case extension.Type == dapl.ExtUDPassiveRemoteAH:
		r.accepting[ep]--
		r.accepted++
		return r.Table.Discard(ep, extension)
	case extension.Type != dapl.ExtUDRemoteAH:
		return fmt.Errorf("an established event has the extension type %v", extension.Type)
	}
	index, err := link.Index(event.Connection.PrivateData)
	if err != nil {
		return err
	}
	key := tableKey{ep, index}
	if r.connecting[key] == 0 {
		return fmt.Errorf("an endpoint got an address handle for index %d, which it was not resolving", index)
	}
	if r.connecting[key]--; r.connecting[key] == 0 {
		delete(r.connecting, key)
	}
	r.outstanding--
	return r.Table.Keep(ep, index, extension)
}
