// Package link is one side of a test between two processes: what packages atomics and ud share.
//
// The peer is either another Link, met through a harness.Group, or the C dtestx. With a Link,
// barriers keep the sides in step. With the C tool only its sleeps do.
//
// A nil adapter, group, dispatcher or request is an error. Contexts and functions must not be nil.
package link

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/ucm"
)

// The connection qualifiers that the C tool listens on and connects to.
const (
	ServerQualifier = 31112
	ClientQualifier = 31111
)

// MaxEndpoints is the most endpoints that one side may have, as in the C tool.
const MaxEndpoints = 1000

// eventQueue has room for a request and two established events for each endpoint, since the C tool
// makes all of its connects at once.
const eventQueue = 3*MaxEndpoints + 8

// Observer follows a test. Any of its functions may be nil.
type Observer struct {
	// Step names what the test does next.
	Step func(name string)
	// Result receives each line for the user.
	Result func(line string)
	// Detail receives lines that are of interest only when something goes wrong.
	Detail func(line string)
}

// Link holds what one side needs to reach its peer, and frees what a test made through it.
type Link struct {
	Role       ucm.Role
	Attributes dapl.Attributes
	// Events receives both connection requests and connection events.
	Events *dapl.EVD
	// Timeout limits each wait.
	Timeout time.Duration
	// Peer and PeerQualifier are where the peer listens. Join and JoinC set them.
	Peer          dapl.Address
	PeerQualifier uint64

	ia       *dapl.IA
	pz       *dapl.PZ
	psp      *dapl.PSP
	group    harness.Group
	observer Observer

	made       []io.Closer
	registered uint64
	active     atomic.Int64
}

// New prepares a side on an open adapter. Close the link before the adapter.
func New(ia *dapl.IA, role ucm.Role, timeout time.Duration, observer Observer) (*Link, error) {
	l, err := NewPlain(ia, role, timeout, observer)
	if err == nil && l.Attributes.IA.Extension != dapl.ExtensionIB {
		return nil, errors.Join(ErrNoExtension, l.Close())
	}
	return l, err
}

// NewPlain is New for a test that can do without the InfiniBand extensions, as it must on iWARP.
func NewPlain(ia *dapl.IA, role ucm.Role, timeout time.Duration, observer Observer) (*Link, error) {
	if ia == nil {
		return nil, errors.New("link: the adapter is nil")
	}
	l := &Link{ia: ia, Role: role, Timeout: timeout, observer: observer}
	l.Step("set up")
	var err error
	if l.Attributes, err = ia.Query(); err != nil {
		return nil, err
	}
	if l.pz, err = ia.CreatePZ(); err != nil {
		return nil, err
	}
	l.Own(l.pz)
	if l.Events, err = l.CreateEVD(eventQueue, dapl.StreamCR|dapl.StreamConnection); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Listen opens this side's service point. A server needs one, and so does a client for datagrams.
func (l *Link) Listen(qualifier uint64) error {
	psp, err := l.ia.CreatePSP(qualifier, l.Events, dapl.PSPConsumer)
	if err != nil {
		return fmt.Errorf("listen on connection qualifier %d: %w", qualifier, err)
	}
	l.psp = psp
	l.Own(psp)
	return nil
}

// Qualifier is the one on which this side listens, or 0.
func (l *Link) Qualifier() uint64 {
	if l.psp == nil {
		return 0
	}
	return l.psp.Qualifier()
}

// Address is this side's address on the fabric.
func (l *Link) Address() (ucm.Address, error) {
	return ucm.ParseSockaddr(l.Attributes.IA.Address.Bytes())
}

// Join meets the other Link in a group of two whose ranks are the roles. Call Listen first.
func (l *Link) Join(ctx context.Context, group harness.Group) error {
	if group == nil {
		return errors.New("link: the group is nil")
	}
	if group.Size() != 2 || group.Rank() != int(l.Role) {
		return fmt.Errorf("the %v cannot be rank %d of %d", l.Role, group.Rank(), group.Size())
	}
	l.group = group
	local, err := l.Address()
	if err != nil {
		return err
	}
	card, err := ucm.Message{Address: local}.Encode(l.Role)
	if err != nil {
		return err
	}
	const qualifierSize = 8
	theirs, err := l.Swap(ctx, "addresses", binary.BigEndian.AppendUint64(card, l.Qualifier()))
	if err != nil {
		return err
	}
	split := max(len(theirs)-qualifierSize, 0)
	peer, err := ucm.Decode(theirs[:split], l.Role.Other())
	if err != nil {
		return fmt.Errorf("the peer's address: %w", err)
	}
	return l.aimAt(peer.Address, binary.BigEndian.Uint64(theirs[split:]))
}

// JoinC makes the C tool at that address the peer.
func (l *Link) JoinC(peer ucm.Address) error {
	if l.Role == ucm.Server {
		return l.aimAt(peer, ClientQualifier)
	}
	return l.aimAt(peer, ServerQualifier)
}

func (l *Link) aimAt(peer ucm.Address, qualifier uint64) error {
	local, err := l.Address()
	if err != nil {
		return err
	}
	if err := local.Reaches(peer); err != nil {
		return &UnfitError{err}
	}
	l.PeerQualifier = qualifier
	l.Peer, err = dapl.AddressFromBytes(peer.Sockaddr())
	return err
}

// WithC is true unless the peer is another Link.
func (l *Link) WithC() bool { return l.group == nil }

// Step tells the observer what the test does next.
func (l *Link) Step(name string) {
	l.Progress()
	if l.observer.Step != nil {
		l.observer.Step(name)
	}
}

// Resultf gives the observer a line for the user.
func (l *Link) Resultf(format string, args ...any) {
	if l.observer.Result != nil {
		l.observer.Result(fmt.Sprintf(format, args...))
	}
}

// Detailf gives the observer a line of detail.
func (l *Link) Detailf(format string, args ...any) {
	if l.observer.Detail != nil {
		l.observer.Detail(fmt.Sprintf(format, args...))
	}
}

// Idle is the time since the test last began a step or a wait, or made or freed an object. Much
// more than Timeout means that a call into the provider is stuck. Any goroutine may call it.
func (l *Link) Idle() time.Duration { return awake.Since(awake.Time(l.active.Load())) }

// Progress restarts Idle.
func (l *Link) Progress() { l.active.Store(int64(awake.Now())) }
