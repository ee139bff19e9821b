package dapl_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/host/qualifier"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.MainOnFabric(m) }

func patiently(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	t.Cleanup(cancel)
	return ctx
}

// ok unwraps the results of a call that must succeed: ok(ia.CreatePZ())(t).
func ok[V any](value V, err error) func(testing.TB) V {
	return func(t testing.TB) V {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func open(t testing.TB, name string) (*dapl.IA, *dapl.PZ) {
	ia := ok(dapl.Open(name))(t)
	t.Cleanup(func() { require.NoError(t, ia.Close()) })
	return ia, ok(ia.CreatePZ())(t)
}

func onEachProvider(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range []string{"soft-ucm", "soft-scm", "soft-cma"} {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

// end is an endpoint with its dispatchers and some memory.
type end struct {
	*dapl.EP
	dapl.EPConfig
	memory *dapl.LMR
}

func attributes(service dapl.ServiceType) *dapl.EPAttr {
	return &dapl.EPAttr{
		Service: service, MaxMessageSize: 1024, MaxRDMASize: 1024, MaxRecvDTOs: 32, MaxRequestDTOs: 32,
		MaxRecvIOV: 2, MaxRequestIOV: 2, MaxRDMAReadIn: 4, MaxRDMAReadOut: 4, MaxRDMAReadIOV: 2, MaxRDMAWriteIOV: 2,
	}
}

func newEnd(t testing.TB, ia *dapl.IA, pz *dapl.PZ, attr *dapl.EPAttr) end {
	config := dapl.EPConfig{
		PZ: pz, Attr: attr,
		RecvEVD:    ok(ia.CreateEVD(64, dapl.StreamDTO, nil))(t),
		RequestEVD: ok(ia.CreateEVD(64, dapl.StreamDTO, nil))(t),
		ConnectEVD: ok(ia.CreateEVD(8, dapl.StreamConnection, nil))(t),
	}
	e := end{ok(ia.CreateEP(config))(t), config, ok(ia.AllocLMR(pz, 1024, dapl.PrivAll|dapl.PrivRemoteAtomic))(t)}
	t.Cleanup(func() {
		require.NoError(t, e.Close())
		require.NoError(t, e.memory.Close())
	})
	return e
}

// handshake is what both ends saw of their connection.
type handshake struct {
	listener         *dapl.PSP
	request          dapl.Event
	asked            dapl.CRParam
	client, accepted dapl.Event
}

func connect(t testing.TB, name string, service dapl.ServiceType) (client, server end, h handshake) {
	ia, pz := open(t, name)
	client, server = newEnd(t, ia, pz, attributes(service)), newEnd(t, ia, pz, attributes(service))
	requests := ok(ia.CreateEVD(8, dapl.StreamCR, nil))(t)
	h.listener = ok(ia.CreatePSP(ok(qualifier.Reserve())(t).Qualifier, requests, dapl.PSPConsumer))(t)
	require.NoError(t, client.Connect(ok(ia.Address())(t), h.listener.Qualifier(), dapl.Forever, []byte("ask")))
	h.request = ok(requests.Wait(patiently(t)))(t)
	h.asked = ok(h.request.Request.CR.Query())(t)
	require.NoError(t, h.request.Request.CR.Accept(server.EP, []byte("yes")))
	h.accepted, h.client = ok(server.ConnectEVD.Wait(patiently(t)))(t), ok(client.ConnectEVD.Wait(patiently(t)))(t)
	return client, server, h
}

// completed awaits a successful completion.
func completed(t testing.TB, evd *dapl.EVD, cookie uint64) dapl.Event {
	t.Helper()
	event := ok(evd.Wait(patiently(t)))(t)
	require.Equal(t, dapl.StatusSuccess, event.DTO.Status)
	require.Equal(t, cookie, event.DTO.Cookie)
	return event
}
