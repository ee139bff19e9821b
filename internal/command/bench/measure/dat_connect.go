package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
	"github.com/daplharness/dtestx/ud"
)

// connectWindow is how many connects or disconnects may be unanswered outside a timed test.
const connectWindow = ud.MaxOutstanding

// handshake connects each of a side's endpoints to the peer's of the same index. The private data,
// both ways, is that index and a buffer's descriptor.
type handshake struct {
	link      *link.Link
	endpoints []*dapl.EP
	window    int
	// offer is what this side's endpoint lets the peer reach, and learn takes the peer's offer.
	offer func(index int) dapl.RemoteSegment
	learn func(index int, remote dapl.RemoteSegment)
	// next waits for a connection event.
	next func(ctx context.Context) (dapl.Event, error)
	// took, if set, is told how long each of a client's connects took.
	took func(time.Duration)
}

func (h handshake) run(ctx context.Context) error {
	if h.link.Role == ucm.Server {
		return h.accept(ctx)
	}
	return h.link.Connecting(h.dial(ctx))
}

func (h handshake) card(index int) []byte {
	card := append(link.IndexData(uint32(index)), make([]byte, link.DescriptorSize)...)
	link.PutDescriptor(card[link.IndexSize:], h.offer(index))
	return card
}

// read takes the peer's card, unless its index has been seen. Providers may report more than was sent.
func (h handshake) read(card []byte, seen []bool) (int, error) {
	if len(card) < link.IndexSize+link.DescriptorSize {
		return 0, fmt.Errorf("got %d bytes of private data, expected %d", len(card), link.IndexSize+link.DescriptorSize)
	}
	index, _ := link.Index(card) // The length is known to be enough.
	if int(index) >= len(seen) || seen[index] {
		return 0, fmt.Errorf("the private data names endpoint %d, which is connected already or not among the %d", index,
			len(seen))
	}
	seen[index] = true
	h.learn(int(index), link.Descriptor(card[link.IndexSize:]))
	return int(index), nil
}

func (h handshake) dial(ctx context.Context) error {
	total := len(h.endpoints)
	began, seen := make([]time.Duration, total), make([]bool, total)
	for asked, established := 0, 0; established < total; established++ {
		for ; asked < min(total, established+h.window); asked++ {
			began[asked] = now()
			if err := h.endpoints[asked].Connect(h.link.Peer, h.link.PeerQualifier, dapl.Forever, h.card(asked)); err != nil {
				return err
			}
		}
		event, err := h.next(ctx)
		if err != nil {
			return err
		}
		if event.Number != dapl.EventEstablished {
			return link.Unexpected(event, "a connection")
		}
		index, err := h.read(event.Connection.PrivateData, seen)
		if err != nil {
			return err
		}
		if h.endpoints[index].Handle() != event.Connection.EP {
			return fmt.Errorf("the reply for endpoint %d reached another endpoint", index)
		}
		if h.took != nil {
			h.took(now() - began[index])
		}
	}
	return nil
}

func (h handshake) accept(ctx context.Context) error {
	seen := make([]bool, len(h.endpoints))
	for established := 0; established < len(h.endpoints); {
		event, err := h.next(ctx)
		switch {
		case err != nil:
		case event.Number == dapl.EventEstablished:
			established++
		case event.Number == dapl.EventRequest:
			err = h.answer(event.Request.CR, seen)
		default:
			err = link.Unexpected(event, "a connection")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h handshake) answer(request *dapl.CR, seen []bool) error {
	param, err := request.Query()
	if err != nil {
		return err
	}
	index, err := h.read(param.PrivateData, seen)
	if err != nil {
		return errors.Join(err, request.Reject(nil))
	}
	return request.Accept(h.endpoints[index], h.card(index))
}

// disconnect has the client end the connections, and both sides see them end.
func (d *datWire) disconnect(ctx context.Context, endpoints []*dapl.EP) error {
	if err := d.peer.Sync(ctx, "idle"); err != nil {
		return err
	}
	for batch := range slices.Chunk(endpoints, connectWindow) {
		for _, ep := range batch {
			if d.role == ucm.Client {
				if err := ep.Disconnect(dapl.Abrupt); err != nil {
					return err
				}
			}
		}
		for range batch {
			const awaited = "a disconnect"
			if event, err := d.Link.Await(ctx, d.Link.Events, awaited); err != nil || event.Number != dapl.EventDisconnected {
				return cmp.Or(err, link.Unexpected(event, awaited))
			}
		}
	}
	return d.peer.Sync(ctx, "disconnected")
}
