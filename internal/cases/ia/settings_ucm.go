package ia

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{
			Name: "ia/setting-inline-with-private-data", Basis: suite.Robustness, Run: settingInlineWithPrivateData,
			Rule: "A connection request with private data is sent though DAPL_MAX_INLINE covers only its header.",
			Only: datagramCM, Needs: suite.Software,
			Env: map[string]string{"DAPL_MAX_INLINE": "148"},
		},
		suite.Case{
			Name: "ia/setting-cm-queues", Basis: settings, Run: settingCMQueues,
			Rule: "DAPL_UCM_QP_SIZE sizes the connection manager's queues, which serve more messages than they hold.",
			Only: datagramCM,
			Env:  map[string]string{"DAPL_UCM_QP_SIZE": "16", "DAPL_UCM_CQ_SIZE": "16", "DAPL_UCM_TX_BURST": "4"},
		},
		suite.Case{
			Name: "ia/setting-cm-table", Basis: settings, Run: settingCMTable,
			Rule: "The table of connection ids grows by chunks of DAPL_UCM_ENTRY_BITS, and connections in every chunk work.",
			Only: datagramCM,
			Env:  map[string]string{"DAPL_UCM_ENTRY_BITS": "2", "DAPL_UCM_ARRAY_BITS": "8"},
		},
	)
}

func settingInlineWithPrivateData(t *suite.T) {
	a := fixture.Open(t)
	client, server, listener := a.Endpoint(), a.Endpoint(), a.Listen()
	client.Dial(listener.Target, fixture.Pattern(1, 32))
	listener.Accept(server)
	client.Expect(dapl.EventEstablished)
}

func settingCMQueues(t *suite.T) {
	a := fixture.Open(t)
	qp := fixture.Snapshot(t).Requested.UD
	suite.Equal(t, "max_send_wr", 16, qp.SendDepth)
	suite.Equal(t, "max_recv_wr", 16, qp.RecvDepth)
	listener := a.Listen()
	for range 15 {
		listener.Join(a.Endpoint(), a.Endpoint())
	}
}

func settingCMTable(t *suite.T) {
	a := fixture.Open(t)
	listener := a.Listen()
	var clients, servers [6]*fixture.Endpoint
	for i := range clients {
		clients[i], servers[i] = a.Endpoint(), a.Endpoint()
		listener.Join(clients[i], servers[i])
	}
	for i := range clients {
		fixture.Ping(clients[i], servers[i])
		fixture.Disconnect(clients[i], servers[i], dapl.Graceful)
	}
}
