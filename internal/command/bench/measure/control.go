package measure

import (
	"encoding/binary"
	"math"

	"github.com/daplharness/dtestx/dapl"
)

const (
	// creditsPerQueue is how many credits a receive queue is worth. Rounding can almost double it.
	creditsPerQueue = 4
	// controlDepth has room for all the credits that can be unread, and for the end of a round.
	controlDepth = 4 * creditsPerQueue
	// credit is the message that says that every lane has posted another grant of receives. Any other
	// ends a round, and is the number of transfers that its sender has posted so far.
	credit = 0
)

// control is the connection beside the lanes. With its credits no message ever meets an empty receive
// queue, which would lose it on UD, stall it on InfiniBand RC, and break an iWARP connection.
type control struct {
	// memory has a word for each receive, and then one for each send.
	memory    buffer
	work      [1]dapl.Work
	posted    uint64
	completed tally
	// granted counts the credits given, and credits those received.
	granted, credits uint64
	// peerEnded is true once the peer has said that this round ends with peerTotal.
	peerEnded bool
	peerTotal uint64
}

func (p *path) grant() uint64 { return max(p.rxDepth/creditsPerQueue, 1) }

// allowance is how many transfers each lane may have posted by now.
func (p *path) allowance() uint64 { return p.rxDepth + p.control.credits*p.grant() }

func (c *control) full() bool { return c.posted-c.completed.next == controlDepth }

// postWord posts a send or a receive of the control memory's word at that offset.
func (p *path) postWord(endpoint int, operation dapl.Operation, n uint64, at int) error {
	c := &p.control
	c.work[0] = dapl.Work{Operation: operation, Cookie: cookie(controlLane, n), Local: c.memory.segment(at, wordSize)}
	return p.wire.post(endpoint, c.work[:])
}

func (p *path) offerControl(slot uint64) error {
	return p.postWord(len(p.lanes), dapl.OpReceive, slot, int(slot)*wordSize)
}

// tell sends a control message. There must be room for it.
func (p *path) tell(message uint64) error {
	c := &p.control
	at := int(controlDepth+c.posted%controlDepth) * wordSize
	binary.BigEndian.PutUint64(c.memory.bytes[at:], message)
	c.posted++
	p.awaited++
	return p.postWord(len(p.lanes), dapl.OpSend, c.posted-1, at)
}

// heed reads the control message in a slot.
func (p *path) heed(slot uint64) error {
	c := &p.control
	slot %= controlDepth
	if message := binary.BigEndian.Uint64(c.memory.bytes[slot*wordSize:]); message == credit {
		c.credits++
	} else {
		c.peerEnded, c.peerTotal = true, message
	}
	return p.offerControl(slot)
}

// giveCredits tells the peer of the receives that have been posted again. It reports whether any are still owed.
func (p *path) giveCredits() (owed bool, err error) {
	least := uint64(math.MaxUint64)
	for i := range p.inboxes {
		least = min(least, p.inboxes[i].offered/p.sharers)
	}
	for i := range p.lanes { // In a shared queue, one lane may lag while the others take the receives.
		least = min(least, p.lanes[i].received+p.rxDepth)
	}
	c := &p.control
	for ; least >= p.rxDepth+(c.granted+1)*p.grant() && err == nil; c.granted++ {
		if c.full() {
			return true, nil
		}
		err = p.tell(credit)
	}
	return false, err
}

// peerDone reports whether all of the peer's transfers of this round have arrived.
func (p *path) peerDone() bool { return p.control.peerEnded && p.received >= p.control.peerTotal }
