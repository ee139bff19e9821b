// Package session is the life of one side of a test that a command runs: it opens the adapter,
// meets the other sides, agrees with them, runs under a watchdog, and parts. A Session lives in a
// worker, and a Follower shows it to the user.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/qualifier"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// Params are what any session needs to be told.
type Params struct {
	// Timeout limits each wait.
	Timeout time.Duration
	Verbose bool
	// Meeting is nil if all sides are ranks of this launch.
	Meeting *Meeting
	// Offers are what the provider's kind is known to offer.
	Offers offer.Terms
}

// Session is one side, from opening the adapter to closing it.
type Session struct {
	Params
	Provider harness.Provider
	// Role is the side's rank among the sides.
	Role ucm.Role
	// Group is nil until the peer has been met, and stays so if that is the C tool.
	Group harness.Group
	IA    *dapl.IA
	Link  *link.Link
	// UD says that the test uses datagrams. Begun is set once the test proper has started: a failure
	// before that is no verdict on the provider.
	UD, Begun bool
	// Muted keeps a repetition of the test from printing it all again.
	Muted bool

	rank     *worker.Rank
	step     string
	reserved *qualifier.Reservation
	contact  *contact
	watchdog *watchdog
}

// Start begins a session. End it after Explain.
func Start(rank *worker.Rank, params Params) *Session {
	s := &Session{Params: params, Provider: rank.Provider, Role: params.Role(rank.Rank()), rank: rank}
	if s.Meeting == nil {
		s.Group = rank.Group
	}
	s.watchdog = watch(s.Timeout, func() { rank.Hang("") })
	return s
}

// End hangs up on the peer. It frees nothing: after a failure, a provider may hang over transfers
// that are still in flight.
func (s *Session) End() {
	s.contact.hangUp()
	s.watchdog.stop()
}

// Open opens the adapter, and makes the link with link.New or link.NewPlain.
func (s *Session) Open(newLink func(*dapl.IA, ucm.Role, time.Duration, link.Observer) (*link.Link, error)) (err error) {
	s.Step("open the adapter")
	if s.UD && s.Provider.Kind == harness.CMA {
		return errors.New("cma has no UD; use a ucm or scm provider, or a connected test")
	}
	if s.IA, err = s.rank.Open(); err != nil {
		return err
	}
	for _, warning := range s.rank.Warnings {
		s.Warnf("%v", warning)
	}
	observer := link.Observer{Step: s.Step, Result: func(line string) { s.Printf("%s", line) }}
	if s.Verbose {
		observer.Detail = func(line string) { s.Detailf("%s", line) }
	}
	if s.Link, err = newLink(s.IA, s.Role, s.Timeout, observer); err != nil {
		return err
	}
	s.watchdog.follow(s.Link)
	return diagnose.Ready(s.Provider, s.UD)
}

// Demand returns an error if the provider has lost a feature, whose test would otherwise be skipped. Without
// the ledger nothing says what the device has, and the provider is taken at its word.
func (s *Session) Demand(features ...offer.Feature) error {
	seen, unwatched := ledger.Snapshot()
	if unwatched != nil || !seen.Device.Queried {
		return nil
	}
	offered := offer.Provider{Terms: s.Offers, Attributes: s.Link.Attributes, IsIWARP: device.IsIWARP}
	offered.Device = func() harness.Device { return seen.Device }
	for _, feature := range features {
		if offered.Lost(feature) {
			return fmt.Errorf("%s is withheld: %s", feature, offer.Withheld)
		}
	}
	return nil
}

// Listen opens the link's service point, on a qualifier that nothing else on this host uses.
func (s *Session) Listen() (err error) {
	if s.reserved, err = qualifier.Reserve(); err != nil {
		return &link.UnfitError{Reason: err}
	}
	return s.Link.Listen(s.reserved.Qualifier)
}

// Context ends when the launcher's group fails, or the peer, if that is one that can say so.
func (s *Session) Context() context.Context {
	if s.Group != nil {
		return s.Group.Context()
	}
	return s.rank.Context()
}

// Close frees what the link holds, and closes the adapter.
func (s *Session) Close() (err error) {
	if s.Link != nil {
		err = s.Link.Close()
	}
	if s.IA != nil {
		err = cmp.Or(err, s.IA.Close())
	}
	if s.reserved != nil {
		s.reserved.Release()
	}
	return err
}

// Progress says that the side is not stuck.
func (s *Session) Progress() { s.watchdog.feed() }

// Step names what the side does next.
func (s *Session) Step(name string) {
	s.step = name
	s.watchdog.feed()
	s.rank.Step(name)
	s.Detailf("step: %s", name)
}
