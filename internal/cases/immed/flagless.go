package immed

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(suite.Case{Name: "immed/completion-without-the-flag", Basis: suite.Header("dat_ib_extensions.h"),
		Profile: "small", Run: withoutTheFlag,
		Rule: "A write with immediate data completes as one, on a device that tells only the receiver of the data."})
}

func withoutTheFlag(t *suite.T) {
	client, server := fixture.Pair(t)
	client.Adapter.NeedImmediate()
	t.Must(server.PostRecv(1, 0))
	t.Must(client.PostRDMAWriteImmed(2, 0, server.Buffer(8).AllRemote(), 7, client.Buffer(8).All()))
	suite.Equal(t, "type", dapl.ExtRDMAWriteImmed, client.Sent(2).Extension.Type)
	server.Received(1)
}
