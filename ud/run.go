package ud

import (
	"context"
	"errors"
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// side is the state of one run.
type side struct {
	*link.Link
	Options

	queues    link.Queues
	buffers   *dapl.LMR
	endpoints []*dapl.EP
	table     *Table
	resolver  *Resolver
}

// Run is one side of the datagram test, on a link that listens and has joined its peer. Each side
// resolves the other once for each endpoint, sends as many datagrams, and frees its address handles.
// The link frees the rest.
func Run(ctx context.Context, l *link.Link, options Options) (Frees, error) {
	if err := options.Check(l.Attributes); err != nil {
		return Frees{}, err
	}
	s := &side{Link: l, Options: options, table: NewTable(l.Attributes.IA.ExtensionVersion)}
	err := s.run(ctx)
	if errors.Is(err, ErrConnectedPeer) {
		err = &link.UnfitError{Reason: err}
	}
	return s.table.Frees, err
}

func (s *side) run(ctx context.Context) error {
	if err := s.resolve(ctx); err != nil {
		return err
	}
	s.Resultf("Connected! %d endpoints", s.Endpoints)
	if err := s.transfer(ctx); err != nil {
		return err
	}
	s.Step("free address handles")
	err := s.table.Close()
	if version := s.Attributes.IA.ExtensionVersion; version < dapl.UDFreeVersion {
		s.Resultf("Extension version %d is below %d, and has neither cm_free nor ah_free", version, dapl.UDFreeVersion)
	}
	s.Resultf("dat_ib_ud_cm_free: %v", s.table.Frees.CM)
	s.Resultf("dat_ib_ud_ah_free: %v", s.table.Frees.AH)
	return err
}

func (s *side) resolve(ctx context.Context) error {
	// Only the first resolution is made here, so that nothing else has to be undone if it is refused.
	err := s.UntilListening(ctx, func() error {
		if err := s.setUp(ctx); err != nil {
			return err
		}
		s.Step("resolve address handles")
		if s.Role == ucm.Server {
			return s.resolver.Serve(ctx, 1) // The C client listens by the time that it connects.
		}
		return s.resolveRange(ctx, 0, 1)
	})
	if err != nil {
		return err
	}
	first := 0
	if s.Role == ucm.Client {
		first = 1
	}
	if err := s.resolveRange(ctx, first, s.Endpoints); err != nil {
		return err
	}
	if err := s.resolver.Serve(ctx, s.Endpoints); err != nil {
		return err
	}
	return link.Expect("the number of resolutions by the peer", s.resolver.Accepted(), s.Endpoints)
}

func (s *side) resolveRange(ctx context.Context, first, end int) error {
	var routes []Route
	for n := first; n < end; n++ {
		path := s.path(s.Role, uint32(n))
		routes = append(routes, Route{From: s.endpoints[path.from], To: s.Peer, Qualifier: s.PeerQualifier, Index: path.to})
	}
	return s.Connecting(s.resolver.Resolve(ctx, routes...))
}

func (s *side) setUp(ctx context.Context) (err error) {
	s.Step("create endpoints")
	if s.queues, err = s.CreateQueues(sendWindow, 2*s.Endpoints+1); err != nil {
		return err
	}
	if s.buffers, err = s.Alloc(s.slots() * s.Bytes); err != nil {
		return err
	}
	s.endpoints = make([]*dapl.EP, s.Endpoints)
	for i := range s.endpoints {
		if err := s.createEndpoint(i); err != nil {
			return err
		}
	}
	s.Own(s.table)
	s.resolver = &Resolver{Events: s.Events, Table: s.table, Accept: s.endpoint, Timeout: s.Timeout, OnEvent: s.observe}
	return s.Sync(ctx, "endpoints created", 0)
}

func (s *side) createEndpoint(i int) error {
	// Only the first endpoint sends more than one datagram. One receive more than is due catches a stray.
	attr := dapl.EPAttr{Service: dapl.ServiceUD, MaxMessageSize: uint32(s.Bytes),
		MaxRequestDTOs: 1, MaxRecvDTOs: s.receives(i) + 1}
	if i == 0 {
		attr.MaxRequestDTOs = sendWindow
	}
	ep, err := s.CreateEP(s.queues, attr)
	if err != nil {
		return err
	}
	s.endpoints[i] = ep
	for slot := i; slot < i+s.receives(i); slot++ {
		if err := ep.PostRecv(uint64(slot), dapl.CompletionDefault, s.segment(slot, s.Bytes)); err != nil {
			return err
		}
	}
	return ep.PostRecv(uint64(s.straySlot()), dapl.CompletionDefault, s.segment(s.straySlot(), s.Bytes))
}

func (s *side) endpoint(index uint32) (*dapl.EP, error) {
	if index < uint32(s.Endpoints) && s.receives(int(index)) > 0 {
		return s.endpoints[index], nil
	}
	err := fmt.Errorf("the peer asks for endpoint %d, which is not a destination on this side", index)
	if s.WithC() {
		return nil, &link.UnfitError{Reason: err} // Nothing has made sure that the options agree.
	}
	return nil, err
}

func (s *side) observe(event dapl.Event) {
	s.Progress()
	if event.Number == dapl.EventUDEstablished {
		ah := event.Extension.RemoteAH
		s.Detailf("%v on endpoint %v: AH %v, QPN %#x", event.Extension.Type, event.Connection.EP, ah.AH, ah.QPN)
	}
}
