package mesh

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/link"
)

// part is one of the buffers that a rank keeps for each peer. What is sent from a part, or read from
// it, lands in the next one at the peer.
type part uint64

const (
	toSend part = iota
	received
	toWrite
	written
	toBeRead
	read
	parts
)

const (
	// partSize spans several packets on any link, and ends in the middle of a word.
	partSize = 4096 + 1021
	// transfersEach counts the completions of one strand: a write, a send, a read and a receive.
	transfersEach = 4
)

func offsetOf(peer int, p part) int { return (peer*int(parts) + int(p)) * partSize }

func patternOf(from, to int, source part) link.Pattern {
	return envelope{uint32(from), uint32(to), uint32(source)}.pattern()
}

func (w *web) bytes(peer int, p part) []byte { return w.buffers.Bytes()[offsetOf(peer, p):][:partSize] }

// local is a part, and the cookie that names it.
func (w *web) local(peer int, p part) (cookie uint64, segment dapl.Segment) {
	return uint64(peer)*uint64(parts) + uint64(p), w.buffers.Segment(offsetOf(peer, p), partSize)
}

// transfer has both ends of each connection write, send and read, and checks every byte.
func (w *web) transfer(ctx context.Context) error {
	live := slices.DeleteFunc(w.peers(), func(peer int) bool { return w.strands[peer].state != connected })
	for _, peer := range live {
		for _, source := range []part{toSend, toWrite, toBeRead} {
			patternOf(w.Rank(), peer, source).Fill(w.bytes(peer, source))
			patternOf(peer, w.Rank(), source).Spoil(w.bytes(peer, source+1))
		}
		cookie, into := w.local(peer, received)
		w.strands[peer].owed = transfersEach
		w.cutIf(peer, w.strands[peer].ep.PostRecv(cookie, dapl.CompletionDefault, into))
	}
	remotes, err := session.Share(ctx, w.Session, "buffers", w.buffers.Remote(0, len(w.buffers.Bytes())))
	if err != nil {
		return err
	}
	for _, peer := range live {
		if w.dials(peer) { // On iWARP the active side must be the first to send.
			w.cutIf(peer, w.post(peer, remotes[peer]))
		}
	}
	err = w.handleUntil(ctx, w.done, w.Timeout, func() bool {
		live = slices.DeleteFunc(live, func(peer int) bool {
			return w.strands[peer].owed == 0 || w.strands[peer].state == ended
		})
		return len(live) == 0
	}, func(event dapl.Event) error { return w.complete(event, remotes) })
	for _, peer := range live {
		w.cut(peer, Transfers, "%d of %d transfers did not complete within %v", w.strands[peer].owed, transfersEach,
			w.Timeout)
	}
	if err == nil {
		err = w.compare(ctx, "transferred")
	}
	if err != nil {
		return err
	}
	// No rank may disconnect while another still takes that for a failure.
	if _, err := session.Share(ctx, w.Session, "parting", true); err != nil {
		return err
	}
	return w.disconnect(ctx)
}

func (w *web) cutIf(peer int, err error) {
	if err != nil {
		w.cut(peer, Transfers, "%v", err)
	}
}

// post posts the write before the send, so that the message's arrival vouches for both.
func (w *web) post(peer int, theirs dapl.RemoteSegment) error {
	remote := func(p part) dapl.RemoteSegment {
		segment := theirs
		segment.Address, segment.Length = theirs.Address+uint64(offsetOf(w.Rank(), p)), partSize
		return segment
	}
	ep := w.strands[peer].ep
	write, source := w.local(peer, toWrite)
	send, message := w.local(peer, toSend)
	fetch, into := w.local(peer, read)
	return cmp.Or(
		ep.PostRDMAWrite(write, dapl.CompletionDefault, remote(written), source),
		ep.PostSend(send, dapl.CompletionDefault, message),
		ep.PostRDMARead(fetch, dapl.CompletionDefault, remote(toBeRead), into))
}

func (w *web) complete(event dapl.Event, remotes []dapl.RemoteSegment) error {
	peer, known := w.peerOf[event.DTO.EP]
	if !known || event.DTO.Cookie/uint64(parts) != uint64(peer) {
		return fmt.Errorf("got %v with an endpoint or a cookie that belongs to no transfer", event.Number)
	}
	verify := func(what string, p part) {
		if err := patternOf(peer, w.Rank(), p-1).Verify(w.bytes(peer, p)); err != nil {
			w.cut(peer, Transfers, "%s is corrupt: %v", what, err)
		}
	}
	w.strands[peer].owed--
	switch p := part(event.DTO.Cookie) % parts; {
	case event.DTO.Status != dapl.StatusSuccess:
		w.cut(peer, Transfers, "a transfer completed with %v", event.DTO.Status)
	case p == read:
		verify("what it read", read)
	case p == received:
		w.cutIf(peer, link.Expect("the length of the message", int(event.DTO.Length), partSize))
		verify("the message that it received", received)
		verify("what was written to it", written)
		if !w.dials(peer) {
			w.cutIf(peer, w.post(peer, remotes[peer]))
		}
	}
	return nil
}
