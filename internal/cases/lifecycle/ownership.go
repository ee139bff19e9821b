package lifecycle

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	rig.RegisterUD(
		suite.Case{Name: "lifecycle/ud-free-spares-duplicate", Run: rig.Resolved(sparesDuplicate),
			Rule: "Freeing one resolution of a peer leaves another of the same peer working."},
		suite.Case{Name: "lifecycle/ud-ep-free-spares-other-endpoint", Basis: suite.Manual("dat_ep_free"),
			Run:  rig.Resolved(sparesOtherEndpoint),
			Rule: "Freeing an endpoint leaves another endpoint's address handle for the same peer working."},
		suite.Case{Name: "lifecycle/ud-handle-outlives-time-wait", Only: onlyUCM, Env: shortTimeWait,
			Run:  rig.Resolved(outlivesTimeWait),
			Rule: "An address handle still works once the CM object that brought it is really gone."},
		suite.Case{Name: "lifecycle/ud-cm-free-wrong-endpoint", Only: onlyUCM, Run: rig.Resolved(cmFreeElsewhere),
			Rule: "cm_free refuses a CM object of another endpoint, and leaves it to its owner."},
		suite.Case{Name: "lifecycle/ud-ah-free-wrong-endpoint", Basis: suite.Robustness, Only: onlyUCM,
			Run:  rig.Resolved(ahFreeElsewhere),
			Rule: "ah_free on one endpoint leaves alone the address handle that another has for the same peer."},
		suite.Case{Name: "lifecycle/ud-ah-free-bad-handle", Run: rig.Resolved(badHandle),
			Rule: "cm_free and ah_free refuse a handle that is not an endpoint's, and free nothing."},
		suite.Case{Name: "lifecycle/ud-ep-free-meets-time-wait", Basis: suite.Robustness,
			Run:  rig.FreeAcrossExpiry(ledger.Unlocked),
			Only: onlyUCM, Env: shortTimeWait, Thorough: true,
			Rule: "dat_ep_free is safe before, while and after the endpoint's freed CM objects expire."},
	)
}

func sparesDuplicate(p rig.Pair) {
	second, _ := p.Resolve()
	p.T.Step("send after the duplicate was freed")
	p.Forth.Free()
	second.Reaches(p.Passive)
}

func sparesOtherEndpoint(p rig.Pair) {
	route, _ := p.Listener.Resolve(p.Adapter.Datagram(), p.Passive)
	p.T.Step("send after the other endpoint was freed")
	p.T.Must(p.Active.Close())
	route.Reaches(p.Passive)
}

func outlivesTimeWait(p rig.Pair) {
	held := fixture.Snapshot(p.T)
	p.T.Must(p.Active.FreeCM(p.Forth.Event.Extension.CM))
	fixture.Eventually(p.T, "the CM object's memory comes back",
		func() bool { return held.Since(fixture.Snapshot(p.T)).Grew() })
	p.T.Step("send after time-wait")
	p.Forth.Reaches(p.Passive)
}

func cmFreeElsewhere(p rig.Pair) {
	err := p.Adapter.Datagram().FreeCM(p.Forth.Event.Extension.CM)
	stage.RefusedAs(p.T, "cm_free on another endpoint", err, dapl.ErrInvalidHandle, dapl.SubInvalidHandleEP)
	p.Forth.Reaches(p.Passive)
	suite.Equal(p.T, "the owner can free it", true, p.Forth.Free())
}

func ahFreeElsewhere(p rig.Pair) {
	other, _ := p.Listener.Resolve(p.Adapter.Datagram(), p.Passive)
	other.Reaches(p.Passive)
	p.T.Must(other.From.FreeAH(other.AH))
	p.Reach(p.Forth, p.Back)
}

func badHandle(p rig.Pair) {
	zone := dapl.As[dapl.EP](p.Adapter.PZ.Handle())
	p.T.ErrorIs("cm_free", zone.FreeCM(p.Forth.Event.Extension.CM), dapl.ErrInvalidHandle)
	p.T.ErrorIs("ah_free", zone.FreeAH(p.Forth.AH), dapl.ErrInvalidHandle)
	p.Forth.Reaches(p.Passive)
}
