package dapl_test

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/dapl"
)

func TestEndpointAttributesRoundTrip(t *testing.T) {
	ia, pz := open(t, "soft-scm")
	attr := &dapl.EPAttr{
		MaxMessageSize: 1001, MaxRDMASize: 1002, MaxRecvDTOs: 13, MaxRequestDTOs: 14, MaxRecvIOV: 3, MaxRequestIOV: 4,
		MaxRDMAReadIn: 5, MaxRDMAReadOut: 6, SRQSoftHighWatermark: 7, MaxRDMAReadIOV: 1, MaxRDMAWriteIOV: 2,
		Provider: dapl.NamedAttrs{{Name: "name", Value: "value"}},
	}
	e := newEnd(t, ia, pz, attr)
	runtime.GC()
	param := ok(e.Query())(t)
	assert.Equal(t, *attr, param.Attr)
	assert.Equal(t, []dapl.Handle{pz.Handle(), e.RecvEVD.Handle(), e.RequestEVD.Handle(), e.ConnectEVD.Handle()},
		[]dapl.Handle{param.PZ, param.RecvEVD, param.RequestEVD, param.ConnectEVD})
	assert.Equal(t, ok(ia.Address())(t), param.LocalAddress)
	assert.Equal(t, dapl.StateUnconnected, ok(e.Status())(t).State)
}

func TestConnectionEventsAreDecoded(t *testing.T) {
	onEachProvider(t, func(t *testing.T, name string) {
		client, server, h := connect(t, name, dapl.ServiceRC)
		assert.Equal(t, dapl.EventRequest, h.request.Number)
		assert.Equal(t, h.listener.Handle(), h.request.Request.ServicePoint)
		assert.Equal(t, h.listener.Qualifier(), h.request.Request.Qualifier)
		assert.Equal(t, ok(server.Query())(t).LocalAddress, h.request.Request.LocalAddress)
		assert.True(t, bytes.HasPrefix(h.asked.PrivateData, []byte("ask")), "%q", h.asked.PrivateData)
		assert.ErrorIs(t, h.request.Request.CR.Reject(nil), dapl.ErrClosed, "an accepted request is gone")

		assert.Equal(t, dapl.EventEstablished, h.client.Number)
		assert.Equal(t, client.Handle(), h.client.Connection.EP)
		assert.Equal(t, server.Handle(), h.accepted.Connection.EP)
		assert.True(t, bytes.HasPrefix(h.client.Connection.PrivateData, []byte("yes")), "%q", h.client.Connection.PrivateData)
	})
}
