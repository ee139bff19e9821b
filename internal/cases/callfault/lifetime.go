package callfault

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	const doing = "an adapter is opened"
	sweep{name: "open", doing: doing, run: open}.registerFull(ledger.Alloc)
	for name, target := range map[string]string{
		"alloc-pd": "ibv_alloc_pd", "create-channel": "ibv_create_comp_channel", "create-cq": "ibv_create_cq",
		"create-qp": "ibv_create_qp", "modify-qp": "ibv_modify_qp", "notify": "ibv_req_notify_cq",
		"query-gid": "ibv_query_gid", "query-port": "ibv_query_port",
	} {
		sweep{name: "open-" + name, doing: doing, target: target, run: open}.register()
	}
	only := suite.Only{Kinds: []harness.Kind{harness.SCM, harness.CMA}, Because: "fault/call-open-each has ucm's"}
	for name, target := range map[string]string{
		"socket": "socket", "connect": "connect", "accept": "accept", "thread": "pthread_create", "pipe": "pipe",
	} {
		sweep{name: "open-" + name, doing: doing, target: target, run: open, only: only, thorough: name == "pipe"}.register()
	}
	sweep{name: "tear-down", doing: "a connection is ended and its objects are freed", target: ledger.AnyCall,
		thorough: true, run: tearDown}.register()
	sweep{name: "tear-down-ud", doing: "a datagram endpoint and its address handles are freed", target: ledger.AnyCall,
		needs: suite.UD, thorough: true, run: tearDownDatagram}.register()
}

func open(t *suite.T, trap *trap) {
	var ia *dapl.IA
	var err error
	trap.around("open", func() {
		call := trap.startAtRest(func() (err error) {
			ia, err = dapl.Open(t.Provider.Name)
			return err
		})
		if t.Provider.Software { // A real device may keep a sound open asleep for a while.
			err = call.PromptResult("dat_ia_open")
		} else {
			err = call.Result("dat_ia_open")
		}
	})
	trap.excuses(err)
	wentNoFurther(t)
	// An open that succeeded must have left the device usable; after one that failed, the next must.
	if next, err := dapl.Open(t.Provider.Name); t.NoError("", err) {
		a := fixture.Open(t)
		fixture.Ping(a.Pair())
		closeAdapter(a)
		t.NoError("", next.Close())
	} else {
		trap.stuck = true
	}
	if err == nil {
		t.Returns("dat_ia_close", hangAfter, func() { t.NoError("", ia.Close()) })
	}
}

func tearDown(t *suite.T, trap *trap) {
	e, peer := fixture.Pair(t)
	buffer := e.Buffer(64)
	fixture.Disconnect(e, peer, dapl.Graceful)
	freeEach(trap, e.Adapter, e, buffer, e.Recv, e.Request, e.Adapter.Zone())
}

func tearDownDatagram(t *suite.T, trap *trap) {
	a := fixture.Open(t)
	e := a.Datagram()
	fixture.Resolve(e, a.Datagram())
	freeEach(trap, a, e)
}

// freeEach stops at a free that fails. The adapter then tries that one again, which must work.
func freeEach(trap *trap, a *fixture.Adapter, objects ...fixture.Closable) {
	var err error
	trap.around("free", func() {
		a.T.Returns("a free", hangAfter, func() {
			for i := 0; i < len(objects) && err == nil; i++ {
				err = objects[i].Close()
			}
		})
	})
	trap.excuses(err)
	closeAdapter(a)
}
