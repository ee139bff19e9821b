package atomics

import (
	"context"
	"errors"
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// The endpoint's sizes. The number of RDMA reads, which also bounds atomics, is the C tool's.
const (
	queueDepth = 8
	rdmaReads  = 4
)

// The layout of the control buffer.
const (
	offsetFetched  = 0
	offsetSent     = offsetFetched + wordSize
	offsetReceived = offsetSent + link.DescriptorSize
	// The receive is larger than a descriptor, so that a longer message shows as one.
	receiveSize = 4 * link.DescriptorSize
	controlSize = offsetReceived + receiveSize
)

// Each transfer has a cookie of its own, with all 64 bits in use.
const (
	cookieDescriptorIn uint64 = 0xC00C_1E00_0000_0000 + iota
	cookieDescriptorOut
	cookieImmediate
	cookieWrite
	cookieAtomic
)

// side is the state of one run.
type side struct {
	*link.Link
	Options

	ep     *dapl.EP
	queues link.Queues
	// control holds the descriptors and fetched words. data holds the target of the peer's write and
	// atomics, a guard, and the source of this side's write.
	control, data *dapl.LMR
	// size is that of both writes, and remote is the peer's target.
	size   int
	remote dapl.RemoteSegment
}

func (s *side) connect(ctx context.Context) error {
	err := s.UntilListening(ctx, func() error {
		if err := s.setUp(ctx); err != nil {
			return err
		}
		s.Step("connect")
		if s.Role == ucm.Server {
			return s.accept(ctx)
		}
		return s.Connecting(s.dial(ctx))
	})
	if err != nil {
		return err
	}
	s.Resultf("Connected! 1 endpoints")
	s.Step("describe buffers")
	if s.WithC() {
		return s.describeToC(ctx)
	}
	return s.describe(ctx)
}

func (s *side) setUp(ctx context.Context) (err error) {
	s.Step("create endpoint")
	if s.queues, err = s.CreateQueues(queueDepth, queueDepth); err != nil {
		return err
	}
	if s.control, err = s.Alloc(controlSize); err != nil {
		return err
	}
	if !s.WithC() {
		if err := s.allocData(s.Bytes); err != nil {
			return err
		}
	}
	s.ep, err = s.CreateEP(s.queues, dapl.EPAttr{
		Service: dapl.ServiceRC, MaxMessageSize: receiveSize, MaxRDMASize: s.Attributes.IA.MaxRDMASize,
		MaxRecvDTOs: queueDepth, MaxRequestDTOs: queueDepth, MaxRDMAReadIn: rdmaReads, MaxRDMAReadOut: rdmaReads,
	})
	if err != nil {
		return err
	}
	for _, cookie := range []uint64{cookieDescriptorIn, cookieImmediate} {
		if err := s.ep.PostRecv(cookie, dapl.CompletionDefault, s.control.Segment(offsetReceived, receiveSize)); err != nil {
			return err
		}
	}
	return s.Sync(ctx, "endpoint created", 0)
}

func (s *side) dial(ctx context.Context) error {
	// The link's own deadline covers the wait, also where a provider would ignore its timeout.
	if err := s.ep.Connect(s.Peer, s.PeerQualifier, dapl.Forever, link.IndexData(0)); err != nil {
		return err
	}
	event, err := s.awaitState(ctx, dapl.EventEstablished, "the connection")
	if err != nil {
		return err
	}
	index, err := link.Index(event.Connection.PrivateData)
	if err != nil {
		return err
	}
	return link.Expect("the private data of the reply", index, 0)
}

func (s *side) accept(ctx context.Context) error {
	const awaited = "a connection request"
	event, err := s.Await(ctx, s.Events, awaited)
	switch {
	case err != nil:
		return err
	case event.Number == dapl.EventUDRequest && s.WithC():
		return errors.Join(link.Unfitf("the peer runs the UD test, and this side the connected test"),
			event.Request.CR.Reject(nil))
	case event.Number != dapl.EventRequest:
		return link.Unexpected(event, awaited)
	}
	index, err := link.RequestedIndex(event.Request.CR)
	if err == nil {
		err = link.Expect("the private data of the request", index, 0)
	}
	if err != nil {
		return errors.Join(err, event.Request.CR.Reject(nil))
	}
	if err := event.Request.CR.Accept(s.ep, link.IndexData(index)); err != nil {
		return err
	}
	_, err = s.awaitState(ctx, dapl.EventEstablished, "the connection")
	return err
}

func (s *side) awaitState(ctx context.Context, number dapl.EventNumber, awaited string) (dapl.Event, error) {
	event, err := s.Await(ctx, s.Events, awaited)
	switch {
	case err != nil:
		return event, err
	case event.Number != number:
		return event, link.Unexpected(event, awaited)
	case event.Connection.EP != s.ep.Handle():
		return event, fmt.Errorf("%v names another endpoint", number)
	}
	return event, nil
}

// complete waits for the transfer with that cookie, which must be the next on evd.
func (s *side) complete(ctx context.Context, evd *dapl.EVD, cookie uint64, awaited string) (dapl.Event, error) {
	event, err := s.AwaitCompletion(ctx, evd, awaited)
	if err != nil {
		return event, err
	}
	return event, link.Expect("the cookie of "+awaited, event.DTO.Cookie, cookie)
}

func (s *side) disconnect(ctx context.Context) error {
	s.Step("disconnect")
	if !s.WithC() {
		if err := link.Quiet(s.queues.Requests, s.queues.Receives, s.Events); err != nil {
			return err
		}
		if err := s.Sync(ctx, "queues checked", 0); err != nil {
			return err
		}
	}
	// Between two links only the client disconnects, which shows that the server is told.
	if s.WithC() || s.Role == ucm.Client {
		if err := s.ep.Disconnect(dapl.Abrupt); err != nil {
			return err
		}
	}
	if _, err := s.awaitState(ctx, dapl.EventDisconnected, "the disconnect"); err != nil {
		return err
	}
	return s.Sync(ctx, "disconnected", 0)
}
