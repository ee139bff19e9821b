package book

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"maps"
	"slices"
	"syscall"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/ledger"
)

// mail is what passes between endpoints. The book does not know which endpoint is connected to which, so it
// demands that whatever arrived was sent by some rank, and no more often than it was sent.
type mail struct {
	sentMessages, arrivedMessages map[message]int
	sentNotes                     map[note]int
	arrivedNotes                  map[arrivedNote]int
	sentPorts, arrivedPorts       map[port]bool
	// unheard counts the answers that this process gave, less those that it got.
	unheard int
	lastQPN uint32
	// unsureQPNs is true once a datagram endpoint's queue pair could not be told from another's.
	unsureQPNs bool
	// others are the other ranks' accounts, once all are known.
	others []account
}

func newMail() mail {
	return mail{
		sentMessages: map[message]int{}, arrivedMessages: map[message]int{},
		sentNotes: map[note]int{}, arrivedNotes: map[arrivedNote]int{},
		sentPorts: map[port]bool{}, arrivedPorts: map[port]bool{},
	}
}

// message is what a receive's completion says.
type message struct {
	Operation dapl.Operation
	Length    uint64
	Immediate uint32
}

// note is the private data of a connect, an accept or a reject.
type note struct {
	Kind     string
	Datagram bool
	Data     string
}

const asking, accepting, rejecting = "connect", "accept", "reject"

type arrivedNote struct {
	note
	// echoes is true for an answer that is as long as its request.
	echoes bool
	// doubtful is true if it may be the provider's own.
	doubtful bool
}

// port is a datagram endpoint, as the address handle of its peer describes it.
type port struct {
	Active bool
	Place  place
	QPN    uint32
}

// place is the part of an address that names an adapter: an IP address, or ucm's LID, QP number and GID.
type place string

func placeOf(address dapl.Address) place {
	const lid, afterGID = 2, 24
	switch {
	case address == dapl.Address{}:
		return ""
	case address.Family() == syscall.AF_INET:
		return place(address.AddrPort().Addr().String())
	}
	return place(fmt.Sprintf("%x", address[lid:afterGID]))
}

// latestQPN returns the number of the datagram endpoint that was just made, as seen from below the provider.
func (m *mail) latestQPN() uint32 {
	qpn := ledger.LatestDatagramQP()
	m.unsureQPNs, m.lastQPN = m.unsureQPNs || qpn == m.lastQPN, qpn
	return qpn
}

func (m *mail) send(n note) (withdraw func()) {
	m.sentNotes[n]++
	return func() { m.sentNotes[n]-- }
}

// account is what one rank tells the others.
type account struct {
	Messages   map[message]int
	Notes      map[note]int
	Ports      map[port]bool
	UnsureQPNs bool
	Causes     causes
}

func (b *Book) account() account {
	return account{b.sentMessages, b.sentNotes, b.sentPorts, b.unsureQPNs, b.causes}
}

// Account returns what this rank has sent, for the others' Hear.
func (b *Book) Account() []byte {
	defer b.lock()()
	var encoded bytes.Buffer
	_ = gob.NewEncoder(&encoded).Encode(b.account()) // gob takes this type, and a buffer takes any write.
	return encoded.Bytes()
}

// Hear takes the accounts of all other ranks.
func (b *Book) Hear(accounts [][]byte) error {
	others := make([]account, len(accounts))
	for i, encoded := range accounts {
		if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&others[i]); err != nil {
			return fmt.Errorf("another rank's account of its events: %w", err)
		}
	}
	defer b.lock()()
	b.others = others
	return nil
}

func (b *Book) compareMessages(accounts []account) {
	for got, count := range b.arrivedMessages {
		sent := 0
		for _, a := range accounts {
			sent += a.Messages[got]
		}
		// A datagram may come twice.
		if sent >= count || sent > 0 && got.Operation == dapl.OpRecvUD && b.options.Disturbed {
			continue
		}
		b.report(Breach{
			"receive: length or immediate data of " + got.Operation.String(), "those of a message that was sent",
			fmt.Sprintf("%d bytes and %#x, which came %d times and was sent %d", got.Length, got.Immediate, count, sent),
		})
	}
}

func (b *Book) comparePorts(accounts []account) {
	places, numbers, unsure := map[port]bool{}, map[port]bool{}, false
	for _, a := range accounts {
		unsure = unsure || a.UnsureQPNs
		for p := range a.Ports {
			places[port{Active: p.Active, Place: p.Place}], numbers[port{Active: p.Active, QPN: p.QPN}] = true, true
		}
	}
	for got := range b.arrivedPorts {
		// A rank that never asked for its address has an empty one.
		placed := places[port{Active: got.Active, Place: got.Place}] || places[port{Active: got.Active}]
		numbered := numbers[port{Active: got.Active, QPN: got.QPN}] || unsure
		kind := map[bool]string{false: "active resolution", true: "passive resolution"}[got.Active]
		switch {
		case !placed && got.Place == "":
			b.report(Breach{kind + ": ia_addr is empty", "the peer's", "no address"})
		case !placed:
			b.report(Breach{kind + ": ia_addr", "the peer's", string(got.Place)})
		}
		if !numbered {
			b.report(Breach{kind + ": qpn", "that of the peer's endpoint", fmt.Sprint(got.QPN)})
		}
	}
}

// compareNotes pairs what arrived with what was sent, the longest first, since a short one agrees with many.
func (b *Book) compareNotes(accounts []account) {
	unclaimed := map[note]int{}
	for _, a := range accounts {
		for sent, count := range a.Notes {
			unclaimed[sent] += count
		}
	}
	longestFirst := func(x, y arrivedNote) int { return cmp.Or(len(y.Data)-len(x.Data), cmp.Compare(x.Data, y.Data)) }
	for _, got := range slices.SortedFunc(maps.Keys(b.arrivedNotes), longestFirst) {
		for range b.arrivedNotes[got] {
			sent, found := closest(got.note, unclaimed)
			// A request may come twice if its answer is lost.
			if found && (got.Kind != asking || !b.options.Disturbed) {
				unclaimed[sent]--
			}
			if found {
				b.compareSizes(got, sent)
			} else if !got.doubtful {
				b.report(unsent(got.note, unclaimed))
			}
		}
	}
}

func unsent(got note, unclaimed map[note]int) Breach {
	kind, data := "the peer's "+got.Kind, fmt.Sprintf("% x", got.Data)
	for sent, count := range unclaimed {
		if count > 0 && sent.Kind == got.Kind && sent.Datagram == got.Datagram {
			return Breach{kind + ": private_data", "what was sent", data}
		}
	}
	return Breach{kind + ": more than were made", "no event", "one with the private data " + data}
}

func (b *Book) compareSizes(got arrivedNote, sent note) {
	kind := "the peer's " + got.Kind
	switch {
	case len(got.Data) == len(sent.Data), len(got.Data) > len(sent.Data) && b.options.Padded:
	case got.echoes:
		b.report(wrongSize(kind, len(sent.Data), len(got.Data), len(got.Data)))
	default:
		b.report(wrongSize(kind, len(sent.Data), len(got.Data), -1))
	}
}

// closest returns got if that was sent, and otherwise the longest note that agrees with it as far as both go.
func closest(got note, unclaimed map[note]int) (best note, found bool) {
	if unclaimed[got] > 0 {
		return got, true
	}
	for sent, count := range unclaimed {
		common := min(len(sent.Data), len(got.Data))
		if count <= 0 || sent.Kind != got.Kind || sent.Datagram != got.Datagram || sent.Data[:common] != got.Data[:common] {
			continue
		}
		if !found || len(sent.Data) > len(best.Data) {
			best, found = sent, true
		}
	}
	return best, found
}

func wrongSize(kind string, want, got, asked int) Breach {
	what := fmt.Sprintf("%s: private_data_size: got %d", kind, got)
	if got == asked {
		what = kind + ": private_data_size is the request's"
	}
	return Breach{what, fmt.Sprint(want), fmt.Sprint(got)}
}
