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
	// OnOutcome, if set, hears how each route ended, and how long after its connect. A route that fails
	// then stops no other. A refusal does not say whose it is, so such a route ends with Timeout.
	OnOutcome func(route Route, took time.Duration, err error)

	endpoints map[dapl.Handle]*dapl.EP
	// connecting has the unanswered connects of each route, and outstanding counts those of all.
	connecting  map[tableKey][]attempt
	outstanding int
	// refusal is the latest event that was neither a request nor an address handle.
	refusal error
	// accepting counts the accepts on each endpoint that are not yet established.
	accepting map[*dapl.EP]int
	accepted  int
}

type attempt struct {
	Route
	started time.Time
}

// Resolve returns when the table has an address handle for every route, but those that OnOutcome
// was told have failed.
func (r *Resolver) Resolve(ctx context.Context, routes ...Route) error {
	for len(routes) > 0 || r.outstanding > 0 {
		for ; len(routes) > 0 && r.outstanding < MaxOutstanding; routes = routes[1:] {
			if err := r.connect(routes[0]); err != nil && r.OnOutcome != nil {
				r.OnOutcome(routes[0], 0, err)
			} else if err != nil {
				return err
			}
		}
		if r.outstanding == 0 {
			break
		}
		if err := r.handleNext(ctx, "an address handle"); errors.Is(err, link.ErrTimeout) && r.OnOutcome != nil {
			r.giveUp(errors.Join(err, r.refusal))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// giveUp fails the routes that are outstanding. Their keys stay, for answers that come too late.
func (r *Resolver) giveUp(cause error) {
	for key, attempts := range r.connecting {
		for _, failed := range attempts {
			r.OnOutcome(failed.Route, time.Since(failed.started), cause)
		}
		r.connecting[key] = nil
	}
	r.outstanding = 0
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
		r.endpoints, r.accepting = map[dapl.Handle]*dapl.EP{}, map[*dapl.EP]int{}
		r.connecting = map[tableKey][]attempt{}
	}
	r.endpoints[ep.Handle()] = ep
}

func (r *Resolver) connect(route Route) error {
	r.know(route.From)
	// The providers ignore the timeout of a datagram connect.
	if err := route.From.Connect(route.To, route.Qualifier, dapl.Forever, link.IndexData(route.Index)); err != nil {
		return err
	}
	key := tableKey{route.From, route.Index}
	r.connecting[key] = append(r.connecting[key], attempt{route, time.Now()})
	r.outstanding++
	return nil
}

func (r *Resolver) handleNext(ctx context.Context, awaited string) error {
	event, err := link.Await(ctx, r.Events, r.Timeout, awaited)
	if err != nil {
		return err
	}
	return r.handle(event, awaited)
}

// Handle deals with an event that the caller took from Events while it waited for something else.
func (r *Resolver) Handle(event dapl.Event) error { return r.handle(event, "a request") }

func (r *Resolver) handle(event dapl.Event, awaited string) error {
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
	if r.refusal = link.Unexpected(event, awaited); r.OnOutcome == nil {
		return r.refusal
	}
	return nil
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
	attempts, asked := r.connecting[key]
	switch {
	case !asked:
		return fmt.Errorf("an endpoint got an address handle for index %d, which it was not resolving", index)
	case len(attempts) == 0:
		return r.Table.Discard(ep, extension)
	case r.OnOutcome != nil:
		r.OnOutcome(attempts[0].Route, time.Since(attempts[0].started), nil)
	}
	if r.connecting[key] = attempts[1:]; len(attempts) == 1 {
		delete(r.connecting, key)
	}
	r.outstanding--
	return r.Table.Keep(ep, index, extension)
}
