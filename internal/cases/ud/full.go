package ud

import (
	"cmp"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	onlyUCM := stage.OnlyOn(harness.UCM, "only ucm has queues and a table for its connection messages")
	small := func(env map[string]string) map[string]string {
		env["DAPL_UCM_QP_SIZE"], env["DAPL_UCM_CQ_SIZE"], env["DAPL_UCM_TX_BURST"] = "8", "8", "2"
		return env
	}
	table := rig.Impatient(rig.REQTimer, "DAPL_UCM_WAIT_TIME")
	table["DAPL_UCM_ENTRY_BITS"], table["DAPL_UCM_ARRAY_BITS"] = "4", "5"
	dat := suite.Header("dat.h")
	rig.RegisterUD(
		suite.Case{Name: "ud/full-queues", Basis: suite.Manual("dat_ep_post_recv"), Run: rig.OnPair(fullQueues),
			Rule: "An endpoint whose queues and their dispatchers are full refuses further posts, and can still resolve, " +
				"free a resolution, and be freed."},
		suite.Case{Name: "ud/full-connection-dispatcher", Basis: dat, Run: rig.OnPair(fullConnectionDispatcher),
			Env: stage.PatientUCM(),
			Rule: "A resolution's event that finds its dispatcher full raises an overflow, " +
				"and harms neither the events before it nor the next resolution."},
		suite.Case{Name: "ud/full-request-dispatcher", Basis: suite.Manual("dat_psp_create"),
			Run: rig.OnPair(fullRequestDispatcher), Env: stage.PatientUCM(),
			Rule: "A request that finds its dispatcher full is refused. Those before it can be accepted or rejected."},
		suite.Case{Name: "ud/small-cm-queues", Basis: suite.Robustness, Only: onlyUCM, Env: small(stage.PatientUCM()),
			Run:  rig.OnPair(smallCMQueues),
			Rule: "Each way of resolving works while the connection manager's queues wrap round."},
		suite.Case{Name: "ud/full-cm-queues", Basis: suite.Robustness, Only: onlyUCM, Run: rig.OnPair(fullCMQueues),
			Env:  small(rig.Impatient(rig.REQTimer, rig.REPTimer)),
			Rule: "With more requests at once than the connection manager has receives, each has one outcome."},
		suite.Case{Name: "ud/full-id-table", Basis: suite.Robustness, Only: onlyUCM, Ranks: 2, Env: table, Run: fullIDTable,
			Rule: "With the table of connection ids full, a connect is refused and a request waits, " +
				"until cm_free or dat_ep_free gives every id back."},
	)
}

const shortQueue = 4

func fullQueues(p rig.Pair) {
	for _, way := range rig.Ways {
		for _, then := range []string{"drain", "free the route", "free the endpoint"} {
			p.T.Step(way.Name + ", " + then)
			exact := func() *fixture.Queue { return p.Adapter.Queue(shortQueue, dapl.StreamDTO) }
			q := p.Renewed(fixture.WithDepth(shortQueue), fixture.WithQueues(exact(), exact(), nil))
			forth, back := q.Resolve()
			var inboxes, copies []inbox
			out := q.Active.Buffer(noteSize).Fill(1)
			for i := range shortQueue {
				inboxes, copies = append(inboxes, listenFor(q.Active, noteSize)), append(copies, listenFor(q.Passive, noteSize))
				p.T.Must(q.Active.PostSendUD(uint64(i), 0, forth.AH, out.All()))
				copies[i].gets(note(1))
			}
			if p.T.Provider.Software { // Another device may have made the queues longer.
				p.T.ErrorIs("a send too many", q.Active.PostSendUD(9, 0, forth.AH, out.All()), dapl.ErrInsufficientResources)
				p.T.ErrorIs("a receive too many", q.Active.PostRecv(9, 0, out.All()), dapl.ErrInsufficientResources)
			}
			routes := way.Meet(q)
			if then == "free the endpoint" {
				p.T.Must(q.Active.Close())
				continue
			}
			if then == "free the route" && len(routes) > 0 {
				routes[0].Free()
				routes = routes[1:]
			}
			for range inboxes {
				tell(back, 2)
			}
			for i, in := range inboxes {
				q.Active.Sent(uint64(i))
				in.gets(note(2))
			}
			for _, route := range append(routes, forth) {
				route.Reaches(q.Passive)
			}
			transfer.NoEvents(q.Active, q.Passive)
		}
	}
}

// length is how many events a dispatcher says that it holds.
func length(t *suite.T, q *fixture.Queue) int { return fixture.Get(q.Query())(t).Length }

func fullConnectionDispatcher(p rig.Pair) {
	t := p.T
	for _, lost := range []string{"active", "passive", "rejected"} {
		for _, drain := range []bool{true, false} {
			t.Step(lost)
			events := p.Adapter.Queue(shortQueue, dapl.StreamConnection)
			q := p.Renewed(fixture.WithQueues(nil, nil, events))
			for range length(t, events) {
				q.Active.Dial(q.Listener.Target, nil)
				q.Listener.Answer(q.Passive)
			}
			stage.Settle(p.Adapter)
			p.Adapter.Async.Empty("an overflow of a dispatcher that is only full")
			switch lost {
			case "active":
				q.Active.Dial(q.Listener.Target, nil)
				q.Listener.Answer(q.Passive)
			case "passive":
				q.Passive.Dial(q.Listener.Target, nil)
				t.Must(q.Listener.DatagramRequest().Accept(q.Active.EP, nil))
				q.Passive.Resolved()
			default:
				t.Must(q.Ask(nil).Reject(nil))
			}
			p.Adapter.Async.Expect(dapl.EventAsyncEVDOverflow)
			stage.Settle(p.Adapter)
			if drain {
				for range length(t, events) {
					q.Active.Resolved().Reaches(q.Passive)
				}
				q.Reach(q.Resolve())
				stage.Settle(p.Adapter)
				transfer.NoEvents(q.Active, q.Passive)
			}
			stage.Free(q.Active, q.Passive)
		}
	}
}

func fullRequestDispatcher(p rig.Pair) {
	t := p.T
	p.Listener = p.Adapter.ListenOn(t.Qualifier(), p.Adapter.Queue(shortQueue, dapl.StreamCR))
	for _, answer := range []string{"accept", "reject", "accept again"} {
		t.Step(answer)
		for range length(t, p.Listener.Requests) {
			p.Active.Dial(p.Listener.Target, nil)
		}
		stage.Settle(p.Adapter)
		late := p.Adapter.Datagram()
		late.Dial(p.Listener.Target, nil)
		late.Expect(dapl.EventUDReject, dapl.EventUDError)
		p.Adapter.Async.Expect(dapl.EventAsyncEVDOverflow)
		for range length(t, p.Listener.Requests) {
			if answer == "reject" {
				t.Must(p.Listener.DatagramRequest().Reject(nil))
				p.Active.Expect(dapl.EventUDReject)
			} else {
				back := p.Listener.Answer(p.Passive)
				p.Reach(p.Active.Resolved(), back)
			}
		}
		route, _ := p.Listener.Resolve(late, p.Passive)
		route.Reaches(p.Passive)
		p.Listener.Requests.Empty("a surplus request")
		transfer.NoEvents(p.Active, p.Passive, late)
	}
}

func smallCMQueues(p rig.Pair) {
	for _, way := range rig.Ways {
		p.T.Step(way.Name)
		for range 12 {
			for _, route := range way.Meet(p) {
				route.Reaches(p.Passive)
			}
		}
	}
	transfer.NoEvents(p.Active, p.Passive)
}

// fullCMQueues fills the queue with requests that the provider refuses by itself. Any that awaited an answer
// would be repeated together, and could crowd out the replies for ever.
func fullCMQueues(p rig.Pair) {
	const filling, dropped = 8, 2
	filler, nobody := p.Adapter.Datagram(), stage.UnusedTarget(p.Adapter)
	p.T.Must(stage.Outrun(p.T, "dat_ep_connect", func() (err error) {
		for range filling {
			err = cmp.Or(err, filler.Connect(nobody.Address, nobody.Qualifier, dapl.Forever, nil))
		}
		for range dropped {
			err = cmp.Or(err, p.Active.Connect(p.Adapter.Address, p.Listener.Target.Qualifier, dapl.Forever, nil))
		}
		return err
	}))
	for range filling {
		filler.Expect(dapl.EventUDReject, dapl.EventUDError)
	}
	for range dropped {
		back := p.Listener.Answer(p.Passive)
		p.Reach(p.Active.Resolved(), back)
	}
	stage.Refused(p.Adapter, nobody) // Whatever was still on its way has then come.
	p.Listener.Requests.Empty("a surplus request")
	transfer.NoEvents(p.Active, p.Passive, filler)
}

// fullIDTable fills the client's table, since an active side keeps an id for each resolution and a passive side none.
func fullIDTable(t *suite.T) {
	const size = 32
	s := rig.Open(t, rig.UD)
	own := s.Adapter.Listen()
	client := fixture.Share(t, "listening too", own.Target)[fixture.Client]
	// A request that finds a table full is dropped. That ucm may overlook its timer has cases of its own.
	connect := func(to fixture.Target) error {
		return stage.Outrun(t, "dat_ep_connect",
			func() error { return s.EP.Connect(to.Address, to.Qualifier, dapl.Forever, rig.Question) })
	}
	var counts []int
	for _, release := range []string{"cm_free", "dat_ep_free", "dat_ep_free again"} {
		t.Step("fill, then " + release)
		var routes []*fixture.Route
		for len(routes) <= size {
			var err error
			if s.IsClient() {
				err = connect(s.Target)
			}
			if err != nil {
				t.ErrorIs("a connect too many", err, dapl.ErrInsufficientResources)
			}
			if fixture.Share(t, "full", err != nil)[fixture.Client] {
				break
			}
			if !s.IsClient() {
				t.Must(s.Request().Accept(s.EP.EP, rig.Answer))
			}
			s.Established()
			routes = append(routes, s.Route)
		}
		counts = append(counts, len(routes))
		stage.AtLeast(t, "resolutions that fit", size*3/4, len(routes))
		suite.Equal(t, "more resolutions than ids", false, len(routes) > size)
		suite.Equal(t, "resolutions that fit again", counts[0], len(routes))
		s.Talk()
		if !s.IsClient() {
			fixture.Idle(t) // A busy thread may not yet have given back the ids of the requests.
			t.Must(connect(client))
		}
		t.Barrier("asked")
		if s.IsClient() {
			makeRoom(s, routes, release == "cm_free")
			s.Route = own.Answer(s.EP)
			fixture.Idle(t) // Its thread has then dropped what was freed.
		} else {
			s.Route = s.EP.Resolved()
		}
		s.Talk()
	}
}

func makeRoom(s *rig.Side, routes []*fixture.Route, keepEndpoint bool) {
	if !keepEndpoint {
		s.T.Must(s.EP.Close())
		s.NewEndpoint()
		return
	}
	for _, route := range routes {
		s.T.Must(s.EP.FreeCM(route.Event.Extension.CM))
	}
	time.Sleep(2 * rig.ShortTimer) // Their time-wait must pass.
}
