package bench

import (
	"fmt"
	"os"

	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// protocolVersion changes with anything that the two sides must do alike.
const protocolVersion = 1

// card is how a side introduces itself.
type card struct {
	session.Ground
	Version int            `json:"version"`
	Plan    measure.Plan   `json:"plan"`
	Limits  measure.Limits `json:"limits"`
	// Place says where the side runs, for the reader.
	Place string `json:"place"`
}

// agree settles the client's plan. Either side may refuse it, and both then give the reason.
func (s side) agree() (agreed opening, err error) {
	own := card{s.Ground(), protocolVersion, s.params.Plan, measure.LimitsOf(s.Link.Attributes), ""}
	if own.Place, err = s.place(); err != nil {
		return agreed, err
	}
	if err := s.Link.Join(s.Context(), s.Group); err != nil {
		return agreed, err
	}
	if agreed.Cards, err = session.Agree(s.Session, "benchmark plan", own); err != nil {
		return agreed, err
	}
	theirs := agreed.Cards[s.Role.Other()]
	if theirs.Version != own.Version {
		return agreed, link.Unfitf("the peer's benchmark protocol has version %d, and ours %d", theirs.Version, own.Version)
	}
	plan := agreed.Cards[ucm.Client].Plan
	if err := plan.Validate(); err != nil {
		return agreed, link.Unfitf("the client's plan: %w", err)
	}
	if served := agreed.Cards[ucm.Server].Plan.Test; served != "" && served != plan.Test {
		return agreed, link.Unfitf("the server was started for %.40s, and the client asks for %s", served, plan.Test)
	}
	agreed.Plan = plan.Settle(own.Limits, theirs.Limits)
	if err := s.checkFit(agreed.Plan, own.Limits); err != nil {
		return agreed, &link.UnfitError{Reason: err}
	}
	return agreed, s.Link.Sync(s.Context(), "agreed", 0)
}

func (s side) checkFit(plan measure.Plan, limits measure.Limits) error {
	if err := limits.Check(plan, s.Role); err != nil {
		return err
	}
	if err := diagnose.Ready(s.Provider, plan.UD); err != nil {
		return err
	}
	if s.Provider.Software || mayLockAnything() {
		return nil
	}
	return diagnose.Memlock(uint64(plan.Registered(s.Role)))
}

func (s side) place() (string, error) {
	address, err := s.Link.Address()
	if err != nil {
		return "", err
	}
	host, _ := os.Hostname() // It only labels the output.
	place := fmt.Sprintf("%v, %s on %s", address, s.Provider.Name, host)
	if cpu, pinned := s.params.CPUs[s.Role]; pinned {
		place += fmt.Sprintf(", CPU %d", cpu)
	}
	return place, nil
}
