package mesh

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/link"
)

const (
	// slotSize is a receive buffer, with the routing header. It fits the smallest MTU.
	slotSize    = 256
	payloadSize = slotSize - dapl.GRHSize
	sendWindow  = 32
	// resendAfter is how long a rank hears nothing before it asks for what is missing.
	resendAfter = 500 * time.Millisecond
)

// envelope starts each datagram, and decides the rest of its bytes.
type envelope struct{ From, To, Round uint32 }

const envelopeSize = 12

func (e envelope) pattern() link.Pattern {
	return link.Pattern(e.From)<<40 | link.Pattern(e.To)<<16 | link.Pattern(e.Round)
}

// postOffice is the rank's one datagram endpoint, with its buffers.
type postOffice struct {
	ep       *dapl.EP
	queues   link.Queues
	buffers  *dapl.LMR
	receives int
	// missing holds the ranks whose datagram is still due. firstRound has, for each of the others,
	// the earliest round whose datagram came.
	missing    map[int]bool
	firstRound map[int]int
}

func newPostOffice(l *link.Link, ranks int) (p *postOffice, err error) {
	p = &postOffice{receives: min(ranks+sendWindow, l.Attributes.IA.MaxDTOsPerEP), missing: map[int]bool{},
		firstRound: map[int]int{}}
	if p.queues, err = l.CreateQueues(sendWindow, p.receives); err != nil {
		return nil, err
	}
	if p.buffers, err = l.Alloc((p.receives + sendWindow) * slotSize); err != nil {
		return nil, err
	}
	p.ep, err = l.CreateEP(p.queues, dapl.EPAttr{
		Service: dapl.ServiceUD, MaxMessageSize: slotSize, MaxRequestDTOs: sendWindow, MaxRecvDTOs: p.receives,
	})
	for slot := 0; err == nil && slot < p.receives; slot++ {
		err = p.listen(slot)
	}
	return p, err
}

func (p *postOffice) slot(slot int) []byte { return p.buffers.Bytes()[slot*slotSize:][:slotSize] }

func (p *postOffice) listen(slot int) error {
	clear(p.slot(slot))
	return p.ep.PostRecv(uint64(slot), dapl.CompletionDefault, p.buffers.Segment(slot*slotSize, slotSize))
}

// expect notes who will send to self: every rank that resolved it.
func (p *postOffice) expect(self int, unresolved [][]int) {
	for rank, failed := range unresolved {
		if rank != self && !slices.Contains(failed, self) {
			p.missing[rank] = true
		}
	}
}

// exchangeDatagrams sends one datagram to each peer. After each round the ranks say, out of band,
// whose they lack, and only those are sent again.
func (m *member) exchangeDatagrams(ctx context.Context) error {
	p := m.post
	due := slices.DeleteFunc(m.peers(), func(peer int) bool { return m.seen.Figures.ResolveMicros[peer] == 0 })
	for round := 0; round <= m.params.Resends; round++ {
		for batch := range slices.Chunk(due, sendWindow) {
			if err := m.send(ctx, batch, round); err != nil {
				return err
			}
		}
		if _, err := shareWhileHandling(ctx, m, "sent", round, p.queues.Receives, m.receive); err != nil {
			return err
		}
		quiet := min(resendAfter, m.Timeout)
		if round == m.params.Resends {
			quiet = m.Timeout
		}
		allCame := func() bool { return len(p.missing) == 0 }
		if err := m.handleUntil(ctx, p.queues.Receives, quiet, allCame, m.receive); err != nil {
			return err
		}
		missing, err := session.Share(ctx, m.Session, "missing", slices.Collect(maps.Keys(p.missing)))
		if err != nil {
			return err
		}
		if len(slices.Concat(missing...)) == 0 {
			break
		}
		due = slices.DeleteFunc(due, func(peer int) bool { return !slices.Contains(missing[peer], m.Rank()) })
	}
	for from := range p.missing {
		m.fail(from, m.Rank(), Datagrams, "none of %d datagrams arrived", m.params.Resends+1)
	}
	for from, round := range p.firstRound {
		if round > 0 {
			m.seen.Losses = append(m.seen.Losses, Loss{From: from, To: m.Rank(), Datagrams: round})
		}
	}
	return nil
}

func (m *member) send(ctx context.Context, peers []int, round int) error {
	p := m.post
	for i, peer := range peers {
		sent, slot := envelope{uint32(m.Rank()), uint32(peer), uint32(round)}, p.receives+i
		sent.pattern().Fill(p.slot(slot)[envelopeSize:payloadSize])
		if _, err := binary.Encode(p.slot(slot), binary.BigEndian, sent); err != nil {
			return err
		}
		to, _ := m.table.Lookup(p.ep, routeIndex(m.Rank(), peer))
		payload := p.buffers.Segment(slot*slotSize, payloadSize)
		if err := p.ep.PostSendUD(uint64(peer), dapl.CompletionDefault, to, payload); err != nil {
			return fmt.Errorf("send to rank %d: %w", peer, err)
		}
	}
	for _, peer := range peers {
		if _, err := m.Link.AwaitCompletion(ctx, p.queues.Requests, fmt.Sprintf("the send to rank %d", peer)); err != nil {
			return err
		}
	}
	return nil
}

func (m *member) receive(event dapl.Event) error {
	p := m.post
	if event.DTO.Status != dapl.StatusSuccess || event.DTO.Cookie >= uint64(p.receives) {
		return fmt.Errorf("a receive completed with %v and the cookie %d", event.DTO.Status, event.DTO.Cookie)
	}
	slot := int(event.DTO.Cookie)
	payload := p.slot(slot)[dapl.GRHSize:]
	var got envelope
	if _, err := binary.Decode(payload, binary.BigEndian, &got); err != nil {
		return err
	}
	if got.From >= uint32(m.Size()) || got.To >= uint32(m.Size()) {
		return fmt.Errorf("a datagram came that no rank sent: it begins % x", payload[:envelopeSize])
	}
	from := int(got.From)
	switch wrong := got.pattern().Verify(payload[envelopeSize:]); {
	case int(got.To) != m.Rank():
		m.fail(from, int(got.To), Datagrams, "the datagram reached rank %d", m.Rank())
		return p.listen(slot)
	case event.DTO.Length != slotSize:
		m.fail(from, m.Rank(), Datagrams, "the datagram has %d bytes, not %d", event.DTO.Length, slotSize)
	case wrong != nil:
		m.fail(from, m.Rank(), Datagrams, "the datagram is corrupt: %v", wrong)
	}
	if earlier, heard := p.firstRound[from]; !heard || int(got.Round) < earlier {
		p.firstRound[from] = int(got.Round)
	}
	delete(p.missing, from)
	return p.listen(slot)
}
