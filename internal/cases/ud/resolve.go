package ud

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	register(
		suite.Case{Name: "ud/request-event", Run: requestEvent,
			Rule: "A datagram endpoint's request names the service point, its qualifier and its address, and has the type DAT_IB_UD_CONNECT_REQUEST."},
		suite.Case{Name: "ud/established-events", Run: establishedEvents,
			Rule: "Once a request is accepted, and no sooner, each side gets an event of its own type with the way to the other."},
		suite.Case{Name: "ud/remote-address", Ranks: 2, Run: remoteAddress,
			Rule: "The address in an address handle is that of the peer's adapter."},
		suite.Case{Name: "ud/cm-context", Run: cmContext,
			Rule: "The context of each established event is a CM handle of its own."},
		suite.Case{Name: "ud/request-private-data", Basis: suite.Manual("dat_ep_connect"), Run: requestPrivateData,
			Rule: "A request carries private data of every legal length."},
		suite.Case{Name: "ud/accept-private-data", Basis: suite.Manual("dat_cr_accept"), Run: acceptPrivateData,
			Rule: "The private data of an accept reaches the active side, at every legal length."},
		suite.Case{Name: "ud/accept-private-length", Basis: suite.Manual("dat_evd_wait"), Run: acceptPrivateLength,
			Rule: "The active side is told the length of the accept's private data, whatever that of its request was."},
		suite.Case{Name: "ud/repeated", Basis: suite.Robustness, Run: repeated,
			Rule: "Resolving the same endpoint again gives a new request each time, and every address handle goes on working."},
		suite.Case{Name: "ud/answers-out-of-order", Run: answersOutOfOrder,
			Rule: "Requests of one endpoint can be answered in any order, and each answer leads to the endpoint that gave it."},
		suite.Case{Name: "ud/burst", Basis: suite.Robustness, Run: burst,
			Rule: "Each of many resolutions that are started at once gives one request, and one event at each side."},
		suite.Case{Name: "ud/self", Run: self,
			Rule: "An endpoint can resolve itself, and send to itself."},
		suite.Case{Name: "ud/listener-freed", Basis: suite.Manual("dat_psp_free"), Run: listenerFreed,
			Rule: "Address handles outlive the service point through which they were resolved."},
		suite.Case{Name: "ud/free-on-established", Basis: suite.Robustness, Run: freeOnEstablished,
			Env:  map[string]string{"DAPL_DBG_TYPE": "3"},
			Rule: "With the provider's default logging, an endpoint can be freed as soon as its established event has arrived."},
	)
}

func requestEvent(t *suite.T) {
	p := newPair(t)
	second := p.adapter.ListenOn(t.Qualifier(), p.listener.Requests)
	for _, listener := range []*fixture.Listener{second, p.listener} {
		p.active.Dial(listener.Target, nil)
		event := listener.Requests.Expect(dapl.EventUDRequest)
		fixture.Same(t, "sp_handle", listener.Handle(), event.Request.ServicePoint)
		fixture.Same(t, "conn_qual", listener.Target.Qualifier, event.Request.Qualifier)
		fixture.Same(t, "local_ia_address", p.adapter.Address, event.Request.LocalAddress)
		extension(t, "the request's", event, dapl.ExtUDConnectRequest)
		t.Must(event.Request.CR.Accept(p.passive.EP, nil))
		p.active.Resolved()
		p.passive.Resolved()
	}
}

func extension(t *suite.T, whose string, event dapl.Event, kind dapl.ExtensionType) {
	suite.Equal(t, whose+" extension type", kind, event.Extension.Type)
	suite.Equal(t, whose+" extension status", dapl.ExtOpSuccess, event.Extension.Status)
}

func establishedEvents(t *suite.T) {
	p := newPair(t)
	request := p.ask(nil)
	p.active.Conn.Empty("an event before the accept")
	t.Must(request.Accept(p.passive.EP, nil))
	forth, back := p.active.Resolved(), p.passive.Resolved()
	extension(t, "the active side's", forth.Event, dapl.ExtUDRemoteAH)
	extension(t, "the passive side's", back.Event, dapl.ExtUDPassiveRemoteAH)
	suite.Require(t, "both events have an address handle", true, forth.AH.AH != 0 && back.AH.AH != 0)
	back.Reaches(p.active)
	forth.Reaches(p.passive)
}

func remoteAddress(t *suite.T) {
	e := fixture.Open(t).Datagram()
	got, want := fixture.ResolveAcross(e).AH.Address, fixture.Swap(t, "address", e.Adapter.Address)
	t.Step(transfer.Side(t))
	if t.Provider.Kind != harness.UCM {
		fixture.Same(t, "the IP address", want.AddrPort().Addr(), got.AddrPort().Addr())
		return
	}
	const lid, afterGID = 2, 24
	fixture.SameBytes(t, "the LID, QP number and GID", want[lid:afterGID], got[lid:afterGID])
}

func cmContext(t *suite.T) {
	p := newPair(t)
	seen := map[dapl.CM]bool{0: true}
	for range 4 {
		forth, back := p.resolve()
		for _, cm := range []dapl.CM{forth.Event.Extension.CM, back.Event.Extension.CM} {
			if seen[cm] {
				t.Errorf("context", "%#x is zero, or that of another resolution", cm)
			}
			seen[cm] = true
		}
	}
}

// eachLength calls check with private data of every legal length, the longest first, so that what
// one leaves behind shows in the next.
func (p pair) eachLength(check func(data []byte)) {
	for size := p.adapter.Provider.MaxPrivateDataSize; size >= 0; size-- {
		data := fixture.Pattern(uint64(size), size)
		if size > 1 {
			data[size/2] = 0 // It is no string.
		}
		check(data)
	}
}

// answer accepts the request, and returns the active side's event.
func (p pair) answer(request *dapl.CR, privateData []byte) dapl.ConnectionEvent {
	p.t.Must(request.Accept(p.passive.EP, privateData))
	p.passive.Resolved()
	return p.active.Resolved().Event.Connection
}

func requestPrivateData(t *suite.T) {
	p := newPair(t)
	p.eachLength(func(data []byte) {
		request := p.ask(data)
		fixture.SameBytes(t, "private data", data, fixture.Get(request.Query())(t).PrivateData)
		p.answer(request, nil)
	})
}

func acceptPrivateData(t *suite.T) {
	p := newPair(t)
	p.eachLength(func(data []byte) {
		fixture.SameBytes(t, "private data", data, p.answer(p.ask(make([]byte, len(data))), data).PrivateData)
	})
}

func acceptPrivateLength(t *suite.T) {
	p := newPair(t)
	suite.Equal(t, "size of an answer of 20 to a request of 5", 20, p.answer(p.ask(note(1)[:5]), note(2)[:20]).PrivateDataSize)
	suite.Equal(t, "size of an answer of 0 to a request of 9", 0, p.answer(p.ask(note(1)[:9]), nil).PrivateDataSize)
}

func repeated(t *suite.T) {
	p := newPair(t)
	var routes [][2]*fixture.Route
	for range 8 {
		forth, back := p.resolve()
		routes = append(routes, [2]*fixture.Route{forth, back})
	}
	for _, both := range routes {
		both[0].Reaches(p.passive)
		both[1].Reaches(p.active)
	}
	p.listener.Requests.Empty("a surplus request")
}

func answersOutOfOrder(t *suite.T) {
	p := newPair(t)
	requests := []*dapl.CR{p.ask(nil), p.ask(nil), p.ask(nil)}
	for _, i := range []int{1, 2, 0} {
		e := p.adapter.Datagram()
		t.Must(requests[i].Accept(e.EP, nil))
		e.Resolved().Reaches(p.active)
		p.active.Resolved().Reaches(e)
	}
}

func burst(t *suite.T) {
	count := 120
	if t.Thorough() {
		count = 400
	}
	a := fixture.Open(t)
	roomy := func() fixture.Option { return fixture.WithQueues(nil, nil, a.Queue(count+1, dapl.StreamConnection)) }
	p := pair{t, a, a.Datagram(roomy()), a.Datagram(roomy()), a.ListenOn(t.Qualifier(), a.Queue(count+1, dapl.StreamCR))}
	asked, answered := map[string]bool{}, map[string]bool{}
	for i := range count {
		name := fmt.Sprintf("%04d", i)
		asked[name], answered[name] = true, true
		p.active.Dial(p.listener.Target, []byte(name))
	}
	once := func(what string, awaited map[string]bool, name []byte) {
		if !awaited[string(name)] {
			t.Fatalf(what, "%q came twice, or was never sent", name)
		}
		delete(awaited, string(name))
	}
	for range count {
		request := p.listener.DatagramRequest()
		name := fixture.Get(request.Query())(t).PrivateData
		once("a request", asked, name)
		t.Must(request.Accept(p.passive.EP, name))
	}
	for i := range count {
		forth, back := p.active.Resolved(), p.passive.Resolved()
		once("an answer", answered, forth.Event.Connection.PrivateData)
		if i%20 == 0 {
			forth.Reaches(p.passive)
			back.Reaches(p.active)
		}
	}
	p.listener.Requests.Empty("a surplus request")
	p.active.Conn.Empty("a surplus event")
	p.passive.Conn.Empty("a surplus event")
}

func self(t *suite.T) {
	e := fixture.Open(t).Datagram()
	first, second := fixture.Resolve(e, e)
	first.Reaches(e)
	second.Reaches(e)
}

func listenerFreed(t *suite.T) {
	p := newPair(t)
	forth, back := p.resolve()
	t.Must(p.listener.Close())
	forth.Reaches(p.passive)
	back.Reaches(p.active)
}

func freeOnEstablished(t *suite.T) {
	a := fixture.Open(t)
	listener := a.Listen()
	shared := fixture.WithQueues(a.Queue(1, dapl.StreamDTO), a.Queue(1, dapl.StreamDTO), nil)
	for range 10 {
		active, passive := a.Datagram(shared), a.Datagram(shared)
		active.Dial(listener.Target, nil)
		t.Must(listener.DatagramRequest().Accept(passive.EP, nil))
		for _, e := range []*fixture.Endpoint{active, passive} {
			e.Resolved()
			t.Must(e.Close())
		}
	}
}
