package disconnect

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "disconnect/broken-frees-its-request", Basis: suite.Robustness,
			Run:  func(t *suite.T) { brokenFreesItsRequest(t, false) },
			Rule: "A listener whose only connection broke keeps nothing of it, so the adapter closes gracefully."},
		suite.Case{Name: "disconnect/broken-after-listener-freed", Basis: suite.Manual("dat_psp_free"),
			Run:  func(t *suite.T) { brokenFreesItsRequest(t, true) },
			Rule: "A listener that was freed before its only connection broke is gone, so the adapter closes gracefully."},
	)
}

func brokenFreesItsRequest(t *suite.T, listenerFirst bool) {
	a, listener := stage.Listening(t)
	client, server := a.Endpoint(), a.Endpoint()
	listener.Join(client, server)
	if listenerFirst {
		t.Must(listener.Close())
	}
	release := stage.HoldCMA(t) // Otherwise the end of the disconnect may come first, and clean up.
	closed := client.Adapter.BufferWith(fixture.BufferSpec{Size: 8, Privileges: dapl.PrivLocalRead | dapl.PrivLocalWrite})
	stage.Writes(server, closed.AllRemote(), server.Buffer(8).All(), dapl.StatusRemoteAccess)
	server.Expect(dapl.EventBroken)
	release()
	t.Must(server.Close())
	stage.FreeConnected(client)
	t.Step("close")
	stage.CloseGracefully(a)
}
