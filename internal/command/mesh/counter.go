package mesh

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/link"
)

const (
	wordSize = 8
	// keeper is the rank that holds the counter.
	keeper = 0
	// additions is how often each other rank adds to it.
	additions = 4
)

// addend differs by rank, and has bits in both halves of the word.
func addend(rank int) uint64 { return uint64(rank)<<32 | uint64(rank) }

// ability is what each rank says before the additions.
type ability struct {
	Atomics bool               `json:"atomics"`
	Word    dapl.RemoteSegment `json:"word,omitzero"`
}

// counting is the state of the phase in which every rank adds to the keeper's word.
type counting struct {
	*member
	queues link.Queues
	word   *dapl.LMR
	// open holds the keeper's accepted endpoints, until each is disconnected.
	open map[dapl.Handle]bool
}

func (m *member) count(ctx context.Context) (err error) {
	c := &counting{member: m, open: map[dapl.Handle]bool{}}
	if c.queues, err = m.Link.CreateQueues(additions, 1); err != nil {
		return err
	}
	if c.word, err = m.Link.Alloc(wordSize); err != nil {
		return err
	}
	if err := m.Demand(offer.FetchAndAdd); err != nil {
		return err
	}
	own := ability{Atomics: m.Link.Attributes.Provider.Specific.True(dapl.AttrFetchAndAdd)}
	if m.Rank() == keeper {
		own.Word = c.word.Remote(0, wordSize)
	}
	abilities, err := session.Share(ctx, m.Session, "counter", own)
	if err != nil {
		return err
	}
	if rank := slices.IndexFunc(abilities, func(o ability) bool { return !o.Atomics }); rank >= 0 {
		m.seen.NoCounter = fmt.Sprintf("the device of rank %d has no fetch-and-add", rank)
		return nil
	}
	if m.Rank() == keeper {
		return c.keep(ctx)
	}
	fetched, err := c.add(ctx, abilities[keeper].Word)
	if err != nil && ctx.Err() == nil {
		m.fail(m.Rank(), keeper, Counter, "%v", err)
	}
	_, err = session.Share(ctx, m.Session, "fetched", fetched)
	return err
}

func (c *counting) endpoint() (*dapl.EP, error) {
	return c.Link.CreateEP(c.queues, dapl.EPAttr{
		Service: dapl.ServiceRC, MaxMessageSize: wordSize, MaxRDMASize: wordSize,
		MaxRecvDTOs: 1, MaxRequestDTOs: additions, MaxRDMAReadIn: 1, MaxRDMAReadOut: 1,
	})
}

// add connects to the keeper, adds, and disconnects. It returns the values that it fetched.
func (c *counting) add(ctx context.Context, word dapl.RemoteSegment) (fetched []uint64, err error) {
	ep, err := c.endpoint()
	if err != nil {
		return nil, err
	}
	to := c.cards[keeper]
	if err := ep.Connect(to.Address, to.Qualifier, dapl.Forever, link.IndexData(uint32(c.Rank()))); err != nil {
		return nil, err
	}
	if err := c.await(ctx, ep, dapl.EventEstablished, "the connection"); err != nil {
		return nil, err
	}
	for range additions {
		into := c.word.Segment(0, wordSize)
		if err := ep.PostFetchAndAdd(0, dapl.CompletionDefault, word, addend(c.Rank()), into); err != nil {
			return fetched, err
		}
		if _, err := c.Link.AwaitCompletion(ctx, c.queues.Requests, "a fetch-and-add"); err != nil {
			return fetched, err
		}
		fetched = append(fetched, binary.NativeEndian.Uint64(c.word.Bytes()))
	}
	if err := ep.Disconnect(dapl.Abrupt); err != nil {
		return fetched, err
	}
	return fetched, c.await(ctx, ep, dapl.EventDisconnected, "the disconnect")
}

// await passes over what is left of failed resolutions.
func (c *counting) await(ctx context.Context, ep *dapl.EP, want dapl.EventNumber, awaited string) error {
	for {
		event, err := c.Link.Await(ctx, c.Link.Events, awaited)
		switch {
		case err != nil:
			return err
		case event.Number == dapl.EventUDRequest:
			if err := event.Request.CR.Reject(nil); err != nil {
				return err
			}
		case event.Connection.EP != ep.Handle():
		case event.Number != want:
			return link.Unexpected(event, awaited)
		default:
			return nil
		}
	}
}

// keep accepts connections until every rank has finished, and then checks the counter.
func (c *counting) keep(ctx context.Context) error {
	fetched, err := shareWhileHandling(ctx, c.member, "fetched", []uint64(nil), c.Link.Events, c.handle)
	if err != nil {
		return err
	}
	if err := c.handleUntil(ctx, c.Link.Events, c.Timeout, func() bool { return len(c.open) == 0 }, c.handle); err != nil {
		return err
	}
	total, err := replay(fetched)
	c.seen.Counter = &Total{Expected: total, Actual: binary.NativeEndian.Uint64(c.word.Bytes())}
	if slices.ContainsFunc(fetched[1:], func(values []uint64) bool { return len(values) < additions }) {
		return nil // An addition that failed may have happened or not. Its pair has failed already.
	}
	return errors.Join(err, link.Expect("the counter", c.seen.Counter.Actual, total))
}

func (c *counting) handle(event dapl.Event) error {
	switch event.Number {
	case dapl.EventUDRequest:
		return event.Request.CR.Reject(nil)
	case dapl.EventRequest:
		ep, err := c.endpoint()
		if err != nil {
			return err
		}
		c.open[ep.Handle()] = true
		return event.Request.CR.Accept(ep, nil)
	case dapl.EventEstablished:
	default:
		delete(c.open, event.Connection.EP)
	}
	return nil
}

// replay sums the additions, and fails unless what each fetched fits one order of them all.
func replay(fetched [][]uint64) (total uint64, err error) {
	type addition struct {
		rank    int
		fetched uint64
	}
	var history []addition
	for rank, values := range fetched {
		for _, value := range values {
			history = append(history, addition{rank, value})
		}
	}
	slices.SortFunc(history, func(a, b addition) int { return cmp.Compare(a.fetched, b.fetched) })
	for _, next := range history {
		if err == nil && next.fetched != total {
			err = fmt.Errorf("the additions were not atomic: rank %d fetched %#x where %#x was due", next.rank, next.fetched,
				total)
		}
		total += addend(next.rank)
	}
	return total, err
}
