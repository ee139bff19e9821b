package ep

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(suite.Case{Name: "ep/error-without-a-completion", Basis: suite.Header("dat.h"),
		Run: errorWithoutACompletion, Needs: suite.Software,
		Rule: "An endpoint that its peer's forbidden write has broken is named in an asynchronous event."})
}

func errorWithoutACompletion(t *suite.T) {
	a := fixture.Open(t)
	local := a.BufferWith(fixture.BufferSpec{Size: 8, Privileges: dapl.PrivLocalRead | dapl.PrivLocalWrite})
	for _, srq := range []*dapl.SRQ{nil, a.SRQ(4)} {
		client, server := a.Endpoint(), a.Endpoint(fixture.WithSRQ(srq))
		fixture.Connect(client, server)
		t.Must(client.PostRDMAWrite(1, 0, local.AllRemote(), client.Buffer(8).All()))
		fixture.Same(t, "dat_handle", server.Handle(), a.Async.Expect(dapl.EventAsyncEPBroken).Async.Handle)
		server.InState("the server's state", dapl.StateDisconnected)
		client.Request.Finished(1, dapl.StatusRemoteAccess)
		client.Expect(dapl.EventBroken)
		stage.Settle(a)
	}
	t.Leaves(dapl.EventAsyncEPBroken) // The device also tells when it has done with the shared queue.
}
