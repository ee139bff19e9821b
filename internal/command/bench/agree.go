package bench

import (
	"fmt"
	"os"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/command/bench/verbs"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// protocolVersion changes with anything that the two sides must do alike.
const protocolVersion = 2

// card is how a side introduces itself.
type card struct {
	session.Ground
	Version int          `json:"version"`
	Plan    measure.Plan `json:"plan"`
	// DAT is true if it has opened a provider.
	DAT bool `json:"dat"`
}

// offer is what a side has for the client's plan.
type offer struct {
	Limits measure.Limits `json:"limits"`
	// Place says where the side runs, for the reader.
	Place string `json:"place"`
}

// agreement is a settled plan, and this side's transports for it: DAT, verbs, or both in that order.
type agreement struct {
	opening
	limits     measure.Limits
	transports []measure.Transport
}

// agree settles the client's plan. Either side may refuse it, and both then give the reason.
func (s *side) agree() (a agreement, err error) {
	plan, err := s.learnPlan()
	if err != nil {
		return a, err
	}
	var own offer
	if a.transports, own, err = s.equip(plan); err != nil {
		return a, &link.UnfitError{Reason: err}
	}
	theirs, err := measure.Swap(s.Context(), s.peer, "limits", own)
	if err != nil {
		return a, err
	}
	a.Places[s.Role], a.Places[s.Role.Other()] = own.Place, theirs.Place
	a.limits = own.Limits.Lesser(theirs.Limits)
	a.Plan = plan.Settle(a.limits)
	if err := s.checkFit(a.Plan, own.Limits); err != nil {
		return a, &link.UnfitError{Reason: err}
	}
	return a, s.peer.Sync(s.Context(), "agreed")
}

func (s *side) learnPlan() (plan measure.Plan, err error) {
	cards, err := session.Agree(s.Session, "benchmark plan", card{s.Ground(), protocolVersion, s.params.Plan, s.IA != nil})
	if err != nil {
		return plan, err
	}
	if theirs := cards[s.Role.Other()].Version; theirs != protocolVersion {
		return plan, link.Unfitf("the peer's benchmark protocol has version %d, and ours %d", theirs, protocolVersion)
	}
	plan = cards[ucm.Client].Plan
	switch served, invalid := cards[ucm.Server].Plan.Test, plan.Validate(); {
	case invalid != nil:
		return plan, link.Unfitf("the client's plan: %w", invalid)
	case served != "" && served != plan.Test:
		return plan, link.Unfitf("the server was started for %.40s, and the client asks for %s", served, plan.Test)
	case plan.Via == measure.ViaVerbs:
		return plan, nil
	case !cards[ucm.Server].DAT || !cards[ucm.Client].DAT:
		return plan, link.Unfitf("the server was started on verbs, and the client asks for DAT; " +
			"give the client --verbs, or the server only -P")
	}
	return plan, s.Link.Join(s.Context(), s.Group)
}

// equip finds this side's transports, and what they can do.
func (s *side) equip(plan measure.Plan) (transports []measure.Transport, own offer, err error) {
	var raw *measure.Verbs
	if plan.Via != measure.ViaVerbs {
		transports = append(transports, &measure.DAT{IA: s.IA, Link: s.Link})
	}
	if plan.Via != measure.ViaDAT {
		if raw, err = s.verbs(plan); err != nil {
			return nil, own, err
		}
		transports = append(transports, raw)
	}
	for i, transport := range transports {
		limits, err := transport.Limits(plan)
		if err != nil {
			return nil, own, err
		}
		if i > 0 {
			limits = limits.Lesser(own.Limits)
			limits.NeedsCM = limits.NeedsCM || s.Provider.Kind == harness.CMA
		}
		own.Limits = limits
	}
	if asked := s.params.Tuning[measure.KnobMTU]; own.Limits.MTU > 0 && asked > own.Limits.MTU {
		s.Warnf("-m %d is more than the port's MTU, so this runs at %d", asked, own.Limits.MTU)
	}
	own.Place, err = s.place(plan, raw)
	return transports, own, err
}

func (s *side) checkFit(plan measure.Plan, limits measure.Limits) error {
	err := limits.Check(plan, s.Role)
	if err == nil && plan.Via != measure.ViaVerbs {
		err = diagnose.Ready(s.Provider, plan.Type == verbs.UD)
	}
	if err == nil && plan.Via != measure.ViaDAT {
		err = s.params.Tuning.OnVerbs(plan.CM)
	}
	if err != nil || s.Provider.Software || mayLockAnything() {
		return err
	}
	return diagnose.Memlock(uint64(plan.Registered(s.Role)))
}

func (s *side) place(plan measure.Plan, raw *measure.Verbs) (string, error) {
	var parts []string
	if plan.Via != measure.ViaVerbs {
		address, err := s.Link.Address()
		if err != nil {
			return "", err
		}
		parts = append(parts, fmt.Sprintf("%v, %s", address, s.Provider.Name))
	}
	if raw != nil {
		parts = append(parts, fmt.Sprintf("%v, %s port %d (inline size %d)", raw.Address, raw.Port.Device, raw.Port.Number,
			raw.Inline))
	}
	host, _ := os.Hostname() // It only labels the output.
	place := strings.Join(parts, " and ") + " on " + host
	if cpu, pinned := s.params.CPUs[s.Role]; pinned {
		place += fmt.Sprintf(", CPU %d", cpu)
	}
	return place, nil
}
