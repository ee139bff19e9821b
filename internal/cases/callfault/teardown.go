package callfault

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	sweep{name: "tear-down", doing: "a connection is ended and its objects are freed", target: ledger.AnyCall, thorough: true, run: tearDown}.register()
	sweep{name: "tear-down-ud", doing: "a datagram endpoint and its address handles are freed", target: ledger.AnyCall,
		needs: suite.UD, thorough: true, run: tearDownDatagram}.register()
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
