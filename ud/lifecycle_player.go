package ud

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
)

// A lifecycle's datagram is a token: the sender's rank, and how many it has sent before.
const (
	tokenSize     = 8
	tokenSlotSize = dapl.GRHSize + tokenSize
)

// player is one rank of a Lifecycle in play.
type player struct {
	Lifecycle
	Member

	table                  *Table
	made                   []io.Closer
	pz                     *dapl.PZ
	events, sends, arrived *dapl.EVD
	// tokens has a slot for each receive, and one more for the send.
	tokens *dapl.LMR
	ep     *dapl.EP
	hub    meeting

	// resolved counts this rank's resolutions, and heard each rank's datagrams.
	resolved uint32
	heard    []uint32
}

// meeting is where the passive rank listens.
type meeting struct {
	Address   dapl.Address
	Qualifier uint64
}

func (p *player) passive() bool { return p.Group.Rank() == 0 }

// depth is enough receives for every peer's datagram of this resolution and of the last.
func (p *player) depth() int { return 2 * p.Group.Size() }

func (p *player) perCycle() int {
	if p.passive() {
		return p.Resolutions * (p.Group.Size() - 1)
	}
	return p.Resolutions
}

func (p *player) setUp(ctx context.Context) error {
	attributes, err := p.IA.Query()
	if err != nil {
		return err
	}
	if !attributes.Provider.Specific.True(dapl.AttrUD) {
		return link.Unfitf("the provider has no UD endpoints")
	}
	p.table = NewTable(cmp.Or(p.ExtensionVersion, attributes.IA.ExtensionVersion))
	p.heard = make([]uint32, p.Group.Size())
	if err := p.createObjects(); err != nil {
		return err
	}
	mine, err := json.Marshal(meeting{attributes.IA.Address, p.Qualifier})
	if err != nil {
		return err
	}
	all, err := p.Group.Exchange(ctx, "lifecycle listens", mine)
	if err != nil {
		return err
	}
	return json.Unmarshal(all[0], &p.hub)
}

func (p *player) createObjects() (err error) {
	if p.pz, err = p.IA.CreatePZ(); err != nil {
		return err
	}
	p.made = append(p.made, p.pz)
	for _, queue := range []struct {
		evd     **dapl.EVD
		streams dapl.EVDFlags
	}{{&p.events, dapl.StreamCR | dapl.StreamConnection}, {&p.sends, dapl.StreamDTO}, {&p.arrived, dapl.StreamDTO}} {
		if *queue.evd, err = p.IA.CreateEVD(2*p.depth(), queue.streams, nil); err != nil {
			return err
		}
		p.made = append(p.made, *queue.evd)
	}
	if p.tokens, err = p.IA.AllocLMR(p.pz, (p.depth()+1)*tokenSlotSize, dapl.PrivAll); err != nil {
		return err
	}
	p.made = append(p.made, p.tokens)
	if !p.passive() {
		return nil
	}
	psp, err := p.IA.CreatePSP(p.Qualifier, p.events, dapl.PSPConsumer)
	if err == nil {
		p.made = append(p.made, psp)
	}
	return err
}

func (p *player) createEndpoint() (err error) {
	attr := dapl.EPAttr{Service: dapl.ServiceUD, MaxMessageSize: tokenSlotSize,
		MaxRecvDTOs: p.depth(), MaxRequestDTOs: p.depth(), MaxRecvIOV: 1, MaxRequestIOV: 1}
	config := dapl.EPConfig{PZ: p.pz, RecvEVD: p.arrived, RequestEVD: p.sends, ConnectEVD: p.events, Attr: &attr}
	p.ep, err = p.IA.CreateEP(config)
	if err != nil {
		return err
	}
	p.made = append(p.made, p.ep)
	for slot := range p.depth() {
		if err := p.postToken(uint64(slot)); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) close() (first error) {
	for _, object := range slices.Backward(p.made) {
		first = cmp.Or(first, object.Close())
	}
	return first
}

func (p *player) playCycle(ctx context.Context) error {
	for done := 0; done < p.perCycle(); done++ {
		if !p.passive() {
			rank := link.IndexData(uint32(p.Group.Rank()))
			if err := p.ep.Connect(p.hub.Address, p.hub.Qualifier, dapl.Forever, rank); err != nil {
				return err
			}
		}
		established, err := p.awaitEstablished(ctx)
		if err != nil {
			return err
		}
		order := p.Active
		if p.passive() {
			order = p.Passive
		}
		use := func() error { return p.sendToken(ctx, established.RemoteAH) }
		if err := order.free(p.table, p.ep, established, use); err != nil {
			return err
		}
		// Each resolution brings one datagram, though on the passive side perhaps another peer's.
		if err := p.receiveToken(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) awaitEstablished(ctx context.Context) (dapl.ExtensionEvent, error) {
	const awaited = "an address handle"
	for {
		event, err := link.Await(ctx, p.events, p.Timeout, awaited)
		switch {
		case err != nil:
		case event.Number == dapl.EventUDEstablished:
			return event.Extension, nil
		case event.Number == dapl.EventUDRequest:
			err = event.Request.CR.Accept(p.ep, nil)
		default:
			err = link.Unexpected(event, awaited)
		}
		if err != nil {
			return dapl.ExtensionEvent{}, err
		}
	}
}

func (p *player) postToken(slot uint64) error {
	return p.ep.PostRecv(slot, dapl.CompletionDefault, p.tokens.Segment(int(slot)*tokenSlotSize, tokenSlotSize))
}

func (p *player) sendToken(ctx context.Context, to dapl.AddressHandle) error {
	offset := p.depth() * tokenSlotSize
	binary.BigEndian.PutUint32(p.tokens.Bytes()[offset:], uint32(p.Group.Rank()))
	binary.BigEndian.PutUint32(p.tokens.Bytes()[offset+4:], p.resolved)
	p.resolved++
	if err := p.ep.PostSendUD(0, dapl.CompletionDefault, to, p.tokens.Segment(offset, tokenSize)); err != nil {
		return err
	}
	_, err := p.awaitToken(ctx, p.sends, "a datagram to be sent")
	return err
}

func (p *player) receiveToken(ctx context.Context) error {
	done, err := p.awaitToken(ctx, p.arrived, "a datagram")
	if err != nil {
		return err
	}
	if done.Cookie >= uint64(p.depth()) || done.Length != tokenSlotSize {
		return fmt.Errorf("a receive of %d bytes completed, which fits none that was posted", done.Length)
	}
	token := p.tokens.Bytes()[int(done.Cookie)*tokenSlotSize+dapl.GRHSize:][:tokenSize]
	sender, number := binary.BigEndian.Uint32(token), binary.BigEndian.Uint32(token[4:])
	if int(sender) >= len(p.heard) || (sender == 0) == p.passive() || number < p.heard[sender] {
		return errors.New("a datagram came twice, or from the wrong peer")
	}
	p.heard[sender] = number + 1
	return p.postToken(done.Cookie)
}

func (p *player) awaitToken(ctx context.Context, evd *dapl.EVD, awaited string) (dapl.DTOEvent, error) {
	event, err := link.Await(ctx, evd, p.Timeout, awaited)
	switch {
	case err != nil:
	case event.Number != dapl.EventCompletion && event.Number != dapl.EventIBCompletion:
		err = link.Unexpected(event, awaited)
	case event.DTO.Status != dapl.StatusSuccess:
		err = fmt.Errorf("awaiting %s: %v", awaited, event.DTO.Status)
	}
	return event.DTO, err
}
