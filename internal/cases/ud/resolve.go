package ud

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	logging := map[string]string{"DAPL_DBG_TYPE": "3"}
	rig.RegisterUD(
		suite.Case{Name: "ud/request-event", Run: rig.OnPair(requestEvent),
			Rule: "A datagram endpoint's request names the service point, its qualifier and its address, " +
				"and has the type DAT_IB_UD_CONNECT_REQUEST."},
		suite.Case{Name: "ud/established-events", Run: rig.OnPair(establishedEvents),
			Rule: "Once a request is accepted, and no sooner, each side gets an event of its own type with " +
				"the way to the other."},
		suite.Case{Name: "ud/remote-address", Ranks: 2, Run: remoteAddress,
			Rule: "The address in an address handle is that of the peer's adapter."},
		suite.Case{Name: "ud/cm-context", Run: rig.OnPair(cmContext),
			Rule: "The context of each established event is a CM handle of its own."},
		suite.Case{Name: "ud/request-private-data", Basis: suite.Manual("dat_ep_connect"),
			Run:  rig.OnPair(requestPrivateData),
			Rule: "A request carries private data of every legal length."},
		suite.Case{Name: "ud/accept-private-data", Basis: suite.Manual("dat_cr_accept"), Run: rig.OnPair(acceptPrivateData),
			Rule: "The private data of an accept reaches the active side, at every legal length."},
		suite.Case{Name: "ud/accept-private-length", Basis: suite.Manual("dat_evd_wait"),
			Run:  rig.OnPair(acceptPrivateLength),
			Rule: "The active side is told the length of the accept's private data, whatever that of its request was."},
		suite.Case{Name: "ud/repeated", Basis: suite.Robustness, Run: rig.OnPair(repeated),
			Rule: "Resolving the same endpoint again gives a new request each time, and every address handle goes on working."},
		suite.Case{Name: "ud/answers-out-of-order", Run: rig.OnPair(answersOutOfOrder),
			Rule: "Requests of one endpoint can be answered in any order, and each answer leads to the endpoint that gave it."},
		suite.Case{Name: "ud/burst", Basis: suite.Robustness, Run: burst,
			Rule: "Each of many resolutions that are started at once gives one request, and one event at each side."},
		suite.Case{Name: "ud/self", Run: self,
			Rule: "An endpoint can resolve itself, and send to itself."},
		suite.Case{Name: "ud/listener-freed", Basis: suite.Manual("dat_psp_free"), Run: rig.Resolved(listenerFreed),
			Rule: "Address handles outlive the service point through which they were resolved."},
		suite.Case{Name: "ud/free-on-established", Basis: suite.Robustness, Env: logging,
			Run:  rig.OnPair(func(p rig.Pair) { p.FreeOnEstablished(p.Active) }),
			Rule: "With the provider's default logging, an endpoint can be freed as soon as its established event has arrived."},
		suite.Case{Name: "ud/free-on-established-passive", Basis: suite.Robustness, Env: logging,
			Run:  rig.OnPair(func(p rig.Pair) { p.FreeOnEstablished(p.Passive) }),
			Rule: "With the provider's default logging, an endpoint that accepts can be freed on its established event."},
		suite.Case{Name: "ud/free-on-established-unlogged", Basis: suite.Robustness, Run: rig.OnPair(freeUnlogged),
			Env:  map[string]string{"DAPL_DBG_TYPE": "0"},
			Rule: "Without logging, either endpoint can be freed on its established event, and the other goes on working."},
	)
}

func requestEvent(p rig.Pair) {
	second := p.Adapter.ListenOn(p.T.Qualifier(), p.Listener.Requests)
	for _, listener := range []*fixture.Listener{second, p.Listener} {
		p.Active.Dial(listener.Target, nil)
		event := listener.Requests.Expect(dapl.EventUDRequest)
		fixture.Same(p.T, "sp_handle", listener.Handle(), event.Request.ServicePoint)
		fixture.Same(p.T, "conn_qual", listener.Target.Qualifier, event.Request.Qualifier)
		fixture.Same(p.T, "local_ia_address", p.Adapter.AddressOf(listener), event.Request.LocalAddress)
		extension(p.T, "the request's", event, dapl.ExtUDConnectRequest)
		answer(p, event.Request.CR, nil)
	}
}

func extension(t *suite.T, whose string, event dapl.Event, kind dapl.ExtensionType) {
	suite.Equal(t, whose+" extension type", kind, event.Extension.Type)
	suite.Equal(t, whose+" extension status", dapl.ExtOpSuccess, event.Extension.Status)
}

func establishedEvents(p rig.Pair) {
	request := p.Ask(nil)
	p.Active.Conn.Empty("an event before the accept")
	p.T.Must(request.Accept(p.Passive.EP, nil))
	forth, back := p.Active.Resolved(), p.Passive.Resolved()
	extension(p.T, "the active side's", forth.Event, dapl.ExtUDRemoteAH)
	extension(p.T, "the passive side's", back.Event, dapl.ExtUDPassiveRemoteAH)
	suite.Require(p.T, "both events have an address handle", true, forth.AH.AH != 0 && back.AH.AH != 0)
	p.Reach(forth, back)
}

func remoteAddress(t *suite.T) {
	e := fixture.Open(t).Datagram()
	route := fixture.ResolveAcross(e)
	got, want := route.AH.Address, fixture.Swap(t, "address", e.Adapter.Address)
	t.Step(transfer.Side(t))
	switch {
	case t.Provider.Kind == harness.UCM:
		const lid, afterGID = 2, 24
		fixture.SameBytes(t, "the LID, QP number and GID", want[lid:afterGID], got[lid:afterGID])
	case got == dapl.Address{}:
		suite.Equal(t, "the IP address", "the peer's", "no address")
	default:
		suite.Equal(t, "the IP address", want.AddrPort().Addr(), got.AddrPort().Addr())
	}
	trade(route, t.Rank(), 1-t.Rank())
}

func cmContext(p rig.Pair) {
	seen, sound := map[dapl.CM]bool{0: true}, true
	var routes []*fixture.Route
	for range 8 {
		forth, back := p.Resolve()
		p.Reach(forth, back)
		routes = append(routes, forth)
		for _, cm := range []dapl.CM{forth.Event.Extension.CM, back.Event.Extension.CM} {
			if seen[cm] {
				p.T.Errorf("context", "%#x is zero, or that of another resolution", cm)
			}
			seen[cm], sound = true, sound && !seen[cm]
		}
	}
	for _, route := range routes {
		if sound { // Each must be what dat_ib_ud_cm_free takes.
			route.Free()
		}
	}
}

// eachLength calls check with private data of every legal length, the longest first, so that what
// one leaves behind shows in the next.
func eachLength(p rig.Pair, check func(data []byte)) {
	for size := p.Adapter.Provider.MaxPrivateDataSize; size >= 0; size-- {
		check(stage.PrivateData(size))
	}
}

// answer accepts the request, and returns the active side's event.
func answer(p rig.Pair, request *dapl.CR, privateData []byte) dapl.ConnectionEvent {
	p.T.Must(request.Accept(p.Passive.EP, privateData))
	p.Passive.Resolved()
	return p.Active.Resolved().Event.Connection
}

func requestPrivateData(p rig.Pair) {
	eachLength(p, func(data []byte) {
		request := p.Ask(data)
		fixture.SameBytes(p.T, "private data", data, fixture.Get(request.Query())(p.T).PrivateData)
		answer(p, request, nil)
	})
}

func acceptPrivateData(p rig.Pair) {
	eachLength(p, func(data []byte) {
		fixture.SameBytes(p.T, "private data", data, answer(p, p.Ask(make([]byte, len(data))), data).PrivateData)
	})
}

func acceptPrivateLength(p rig.Pair) {
	for _, sizes := range [][2]int{{5, 20}, {9, 0}} {
		data := note(2)[:sizes[1]]
		got := answer(p, p.Ask(note(1)[:sizes[0]]), data)
		suite.Equal(p.T, fmt.Sprintf("size of an answer of %d to a request of %d", sizes[1], sizes[0]), len(data),
			got.PrivateDataSize)
		stage.Carries(p.T, data[:min(len(data), len(got.PrivateData))], got.PrivateData)
	}
}

func repeated(p rig.Pair) {
	var forth, back [8]*fixture.Route
	for i := range forth {
		forth[i], back[i] = p.Resolve()
	}
	for i := range forth {
		p.Reach(forth[i], back[i])
	}
	p.Listener.Requests.Empty("a surplus request")
}

func answersOutOfOrder(p rig.Pair) {
	requests := []*dapl.CR{p.Ask(nil), p.Ask(nil), p.Ask(nil)}
	for _, i := range []int{1, 2, 0} {
		e := p.Adapter.Datagram()
		p.T.Must(requests[i].Accept(e.EP, nil))
		e.Resolved().Reaches(p.Active)
		p.Active.Resolved().Reaches(e)
	}
}

func burst(t *suite.T) {
	count := 120
	if t.Thorough() {
		count = 400
	}
	a := fixture.Open(t)
	roomy := func() fixture.Option { return fixture.WithQueues(nil, nil, a.Queue(count+1, dapl.StreamConnection)) }
	p := rig.Pair{T: t, Adapter: a, Active: a.Datagram(roomy()), Passive: a.Datagram(roomy()),
		Listener: a.ListenOn(t.Qualifier(), a.Queue(count+1, dapl.StreamCR))}
	asked, answered := map[string]bool{}, map[string]bool{}
	for i := range count {
		name := fmt.Sprintf("%04d", i)
		asked[name], answered[name] = true, true
		p.Active.Dial(p.Listener.Target, []byte(name))
	}
	once := func(what string, awaited map[string]bool, name []byte) {
		if !awaited[string(name)] {
			t.Fatalf(what, "%q came twice, or was never sent", name)
		}
		delete(awaited, string(name))
	}
	for range count {
		request := p.Listener.DatagramRequest()
		name := fixture.Get(request.Query())(t).PrivateData
		once("a request", asked, name)
		t.Must(request.Accept(p.Passive.EP, name))
	}
	for i := range count {
		forth, back := p.Active.Resolved(), p.Passive.Resolved()
		once("an answer", answered, forth.Event.Connection.PrivateData)
		if i%20 == 0 {
			p.Reach(forth, back)
		}
	}
	p.Listener.Requests.Empty("a surplus request")
	transfer.NoEvents(p.Active, p.Passive)
}

func self(t *suite.T) {
	e := fixture.Open(t).Datagram()
	first, second := fixture.Resolve(e, e)
	first.Reaches(e)
	second.Reaches(e)
}

func listenerFreed(p rig.Pair) {
	p.T.Must(p.Listener.Close())
	p.Reach(p.Forth, p.Back)
}

func freeUnlogged(p rig.Pair) {
	for _, e := range []**fixture.Endpoint{&p.Active, &p.Passive} {
		p.FreeOnEstablished(*e)
		*e = p.Adapter.Datagram()
		p.Reach(p.Resolve())
	}
}
