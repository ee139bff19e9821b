package disconnect

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(suite.Case{Name: "disconnect/broken-frees-its-request", Basis: suite.Robustness,
		Run:  brokenFreesItsRequest,
		Rule: "A listener whose only connection broke keeps nothing of it, so the adapter closes gracefully."})
}

func brokenFreesItsRequest(t *suite.T) {
	a, listener := stage.Listening(t)
	client, server := a.Endpoint(), a.Endpoint()
	listener.Join(client, server)
	closed := client.Adapter.BufferWith(fixture.BufferSpec{Size: 8, Privileges: dapl.PrivLocalRead | dapl.PrivLocalWrite})
	stage.Writes(server, closed.AllRemote(), server.Buffer(8).All(), dapl.StatusRemoteAccess)
	server.Expect(dapl.EventBroken)
	t.Must(server.Close())
	t.Step("close")
	stage.CloseGracefully(a)
}
