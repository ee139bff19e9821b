package callfault

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	const doing = "an adapter is opened"
	sweep{name: "open", doing: doing, run: open}.registerFull()
	sweep{name: "open-create-qp", doing: doing, target: "ibv_create_qp", run: open}.register()
}

func open(t *suite.T, trap *trap) {
	var ia *dapl.IA
	var err error
	trap.around("open", func() {
		t.Returns("dat_ia_open", hangAfter, func() { ia, err = dapl.Open(t.Provider.Name) })
	})
	trap.excuses(err)
	// An open that succeeded must have left the device usable; after one that failed, the next must.
	a := fixture.Open(t)
	fixture.Ping(a.Pair())
	closeAdapter(a)
	if err == nil {
		t.Returns("dat_ia_close", hangAfter, func() { t.NoError("", ia.Close()) })
	}
}
