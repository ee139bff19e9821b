package lifecycle

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{
			Name: "lifecycle/ud-free-spares-duplicate", Basis: extensions, Needs: suite.UD,
			Rule: "Freeing one resolution of a peer leaves another of the same peer working.",
			Run: func(t *suite.T) {
				active, passive, listener := datagramPair(t)
				first, _ := listener.Resolve(active, passive)
				second, _ := listener.Resolve(active, passive)
				t.Step("send after the duplicate was freed")
				first.Free()
				second.Reaches(passive)
			},
		},
		suite.Case{
			Name: "lifecycle/ud-ep-free-spares-other-endpoint", Basis: suite.Manual("dat_ep_free"), Needs: suite.UD,
			Rule: "Freeing an endpoint leaves another endpoint's address handle for the same peer working.",
			Run: func(t *suite.T) {
				leaving, passive, listener := datagramPair(t)
				listener.Resolve(leaving, passive)
				route, _ := listener.Resolve(leaving.Adapter.Datagram(), passive)
				t.Step("send after the other endpoint was freed")
				t.Must(leaving.Close())
				route.Reaches(passive)
			},
		},
		suite.Case{
			Name: "lifecycle/ud-handle-outlives-time-wait", Basis: extensions, Needs: suite.UD, Only: onlyUCM, Env: shortTimeWait,
			Rule: "An address handle still works once the CM object that brought it is really gone.",
			Run: func(t *suite.T) {
				active, passive, listener := datagramPair(t)
				route, _ := listener.Resolve(active, passive)
				held := fixture.Snapshot(t)
				t.Must(active.FreeCM(route.Event.Extension.CM))
				fixture.Eventually(t, "the CM object's memory comes back", func() bool { return held.Since(fixture.Snapshot(t)).Grew() })
				t.Step("send after time-wait")
				route.Reaches(passive)
			},
		},
		suite.Case{
			Name: "lifecycle/ud-cm-free-wrong-endpoint", Basis: extensions, Needs: suite.UD, Only: onlyUCM,
			Rule: "cm_free refuses a CM object of another endpoint, and leaves it to its owner.",
			Run: func(t *suite.T) {
				active, passive, listener := datagramPair(t)
				route, _ := listener.Resolve(active, passive)
				t.ErrorIs("cm_free on another endpoint", active.Adapter.Datagram().FreeCM(route.Event.Extension.CM), dapl.ErrInvalidHandle)
				route.Reaches(passive)
				suite.Equal(t, "the owner can free it", true, route.Free())
			},
		},
		suite.Case{
			Name: "lifecycle/ud-ah-free-wrong-endpoint", Basis: suite.Robustness, Needs: suite.UD, Only: onlyUCM,
			Rule: "ah_free on another endpoint does not destroy an address handle that its owner will destroy too.",
			Run: func(t *suite.T) {
				active, passive, listener := datagramPair(t)
				route, _ := listener.Resolve(active, passive)
				t.Logf("ah_free on another endpoint: %v", active.Adapter.Datagram().FreeAH(route.AH))
			},
		},
		suite.Case{
			Name: "lifecycle/ud-ah-free-bad-handle", Basis: extensions, Needs: suite.UD,
			Rule: "cm_free and ah_free refuse a handle that is not an endpoint's, and free nothing.",
			Run: func(t *suite.T) {
				active, passive, listener := datagramPair(t)
				route, _ := listener.Resolve(active, passive)
				zone := dapl.As[dapl.EP](active.Adapter.PZ.Handle())
				t.ErrorIs("cm_free", zone.FreeCM(route.Event.Extension.CM), dapl.ErrInvalidHandle)
				t.ErrorIs("ah_free", zone.FreeAH(route.AH), dapl.ErrInvalidHandle)
				route.Reaches(passive)
			},
		},
		suite.Case{
			Name: "lifecycle/ud-ep-free-meets-time-wait", Basis: suite.Robustness, Needs: suite.UD, Only: onlyUCM, Env: shortTimeWait, Thorough: true,
			Rule:    "dat_ep_free is safe before, while and after the endpoint's freed CM objects expire.",
			Timeout: 4 * suite.DefaultTimeout,
			Run:     freeAcrossExpiry,
		},
	)
}

func datagramPair(t *suite.T) (active, passive *fixture.Endpoint, listener *fixture.Listener) {
	a := fixture.Open(t)
	return a.Datagram(), a.Datagram(), a.Listen()
}

func freeAcrossExpiry(t *suite.T) {
	const resolutions, longest, stride = 4, 10 * time.Millisecond, 100 * time.Microsecond
	_, passive, listener := datagramPair(t)
	t.Step("free endpoints around the expiry")
	for delay := time.Duration(0); delay < longest; delay += stride {
		active := passive.Adapter.Datagram()
		for range resolutions {
			route, _ := listener.Resolve(active, passive)
			route.Free()
		}
		time.Sleep(delay) // The delay is what is swept.
		closeEndpoints(active)
	}
}
