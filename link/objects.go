package link

import (
	"fmt"
	"io"
	"slices"

	"github.com/daplharness/dtestx/dapl"
)

// Own has the link close object, before everything that was made until now. It ignores nil.
func (l *Link) Own(object io.Closer) {
	l.Progress()
	if object != nil {
		l.made = append(l.made, object)
	}
}

// CreateEVD makes a dispatcher that the link frees.
func (l *Link) CreateEVD(length int, streams dapl.EVDFlags) (*dapl.EVD, error) {
	evd, err := l.ia.CreateEVD(length, streams, nil)
	if err == nil {
		l.Own(evd)
	}
	return evd, err
}

// Queues are an endpoint's completion dispatchers. Being apart, neither can be mistaken for the other.
type Queues struct{ Requests, Receives *dapl.EVD }

// CreateQueues makes dispatchers for that many completions, which the link frees.
func (l *Link) CreateQueues(requests, receives int) (q Queues, err error) {
	if q.Requests, err = l.CreateEVD(requests, dapl.StreamDTO); err == nil {
		q.Receives, err = l.CreateEVD(receives, dapl.StreamDTO)
	}
	return q, err
}

// CreateEP makes an endpoint that reports to Events, and that the link frees. Whatever attr says,
// a send or a receive on it has one segment.
func (l *Link) CreateEP(queues Queues, attr dapl.EPAttr) (*dapl.EP, error) {
	attr.MaxRecvIOV, attr.MaxRequestIOV = 1, 1
	ep, err := l.ia.CreateEP(dapl.EPConfig{
		PZ: l.pz, RecvEVD: queues.Receives, RequestEVD: queues.Requests, ConnectEVD: l.Events, Attr: &attr,
	})
	if err == nil {
		l.Own(ep)
	}
	return ep, err
}

// Alloc registers size bytes of new memory with every privilege. The link frees it.
func (l *Link) Alloc(size int) (*dapl.LMR, error) {
	if size < 0 {
		return nil, fmt.Errorf("link: cannot allocate %d bytes", size)
	}
	privileges := dapl.PrivAll
	// A device without atomics may refuse the right to them.
	if named := l.Attributes.Provider.Specific; named.True(dapl.AttrCmpAndSwap) || named.True(dapl.AttrFetchAndAdd) {
		privileges |= dapl.PrivRemoteAtomic
	}
	lmr, err := l.ia.AllocLMR(l.pz, size, privileges)
	if err != nil {
		return nil, &RegisterError{Needed: l.registered + uint64(size), Cause: err}
	}
	l.registered += uint64(size)
	l.Own(lmr)
	return lmr, nil
}

// PZ is the link's protection zone, for objects that the caller frees itself.
func (l *Link) PZ() *dapl.PZ { return l.pz }

// Counted returns the adapter, and the dispatchers and endpoints that are still open.
func (l *Link) Counted() []dapl.Counted {
	all := []dapl.Counted{l.ia}
	for _, object := range l.made {
		if counted, ok := object.(dapl.Counted); ok {
			all = append(all, counted)
		}
	}
	return all
}

// Close frees all that was made through the link, last first. It is idempotent.
func (l *Link) Close() error { return l.unwind(0) }

// unwind frees all but the first keep objects, and returns the first error: later ones follow from it.
func (l *Link) unwind(keep int) error {
	var first error
	for _, object := range slices.Backward(l.made[keep:]) {
		l.Progress()
		if err := object.Close(); first == nil {
			first = err
		}
	}
	l.made = l.made[:keep]
	return first
}
