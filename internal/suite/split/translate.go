package split

import (
	"reflect"

	"github.com/daplharness/dtestx/dapl"
)

// encode puts the call in the terms of one process.
func (q *request) encode(s side) call {
	defer q.lock()()
	c := call{Method: q.method}
	if q.on != nil {
		c.Object = q.on.handles[s]
	}
	var arguments []reflect.Value
	for _, argument := range q.arguments {
		arguments = append(arguments, reflect.ValueOf(argument))
	}
	c.Arguments = pack(arguments, func(object dapl.Object) reference {
		t := q.named[object.Handle()]
		return reference{Handle: q.handleOn(s, object.Handle()), Raw: t == nil || t.standIn != object}
	}, func(part any) any { return q.toward(s, part) })
	return c
}

func (r *Relay) handleOn(s side, handle dapl.Handle) dapl.Handle {
	if t := r.named[handle]; t != nil {
		return t.handles[s]
	}
	return handle
}

// toward translates a part of an argument. What a case has made up, such as a wrong key, passes as it is.
func (r *Relay) toward(s side, part any) any {
	switch part := part.(type) {
	case dapl.Handle:
		return r.handleOn(s, part)
	case dapl.Address:
		return r.listenerAt(part)
	case *dapl.Address:
		return new(r.listenerAt(*part))
	case dapl.Segment:
		if s == far {
			return dapl.Segment(r.farRange(dapl.RemoteSegment(part)))
		}
	case dapl.RemoteSegment: // The peer of a near endpoint is far, and that of a far one is near.
		if s == near {
			return r.farRange(part)
		}
	}
	return nil
}

// listenerAt returns the address at which an adapter's service points really are.
func (r *Relay) listenerAt(address dapl.Address) dapl.Address {
	for _, t := range r.found[near] {
		if t.address[near] == address && address != (dapl.Address{}) && !t.standIn.Closed() {
			return t.address[far]
		}
	}
	return address
}

// noteAddress keeps an adapter's address, if the call has told it.
func (q *request) noteAddress(s side) {
	defer q.lock()()
	for _, result := range q.results {
		if attributes, is := result.(*dapl.Attributes); is && attributes.IA.Address != (dapl.Address{}) {
			q.on.address[s] = attributes.IA.Address
		}
	}
}

// decode stores what a call gave in one process, in the case's terms.
func (q *request) decode(s side, results values) {
	defer q.lock()()
	var types []reflect.Type
	for _, result := range q.results {
		types = append(types, reflect.TypeOf(result).Elem())
	}
	all := results.unpack(types, func(empty dapl.Object, made reference) dapl.Object {
		return q.standInFor(s, empty, made)
	}, func(part any) any {
		if handle, is := part.(dapl.Handle); is && q.found[s][handle] != nil {
			return q.found[s][handle].standIn.Handle()
		}
		return nil
	})
	for i, value := range all {
		reflect.ValueOf(q.results[i]).Elem().Set(value)
	}
}

// standInFor records an object that a call has made in one process: the first of a pair, or its twin.
func (q *request) standInFor(s side, empty dapl.Object, made reference) dapl.Object {
	if q.made == nil {
		q.made = &twins{standIn: empty, home: undecided}
		handle := made.Handle
		if q.serial++; s == far {
			handle, q.made.home = farOnly|q.serial, far
		}
		q.adopt(empty, handle)
		q.named[handle] = q.made
	}
	q.made.handles[s], q.found[s][made.Handle] = made.Handle, q.made
	if made.Keys != nil {
		q.made.keys[s] = *made.Keys
	}
	return q.made.standIn
}
