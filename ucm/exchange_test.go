package ucm

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	loopback = "127.0.0.1"
	long     = time.Minute
)

func listen(t *testing.T, port int) *Listener {
	t.Helper()
	listener, err := Listen(t.Context(), loopback, port)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	return listener
}

func acceptLater(t *testing.T, listener *Listener) <-chan *Peer {
	accepted := make(chan *Peer, 1)
	go func() {
		peer, err := listener.Accept(t.Context(), ucmMessage, long)
		assert.NoError(t, err)
		accepted <- peer
	}()
	return accepted
}

func dialer(listener *Listener) Dialer {
	return Dialer{Host: loopback, Port: listener.Addr().Port, Patience: long, Timeout: long}
}

// greeted connects as a stranger would, and returns the server's message.
func greeted(t *testing.T, listener *Listener) (net.Conn, []byte) {
	t.Helper()
	conn, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	greeting := make([]byte, MessageSize)
	_, err = io.ReadFull(conn, greeting)
	require.NoError(t, err)
	return conn, greeting
}

func TestAClientThatStartsFirstMeetsItsServer(t *testing.T) {
	listener := listen(t, 0)
	client := dialer(listener)
	require.NoError(t, listener.Close())
	var accepted <-chan *Peer
	client.OnRetry = func(error) { accepted = acceptLater(t, listen(t, client.Port)) }

	server, err := client.Dial(t.Context(), scmMessage)
	require.NoError(t, err)
	assert.Equal(t, Message{ucmMessage.Address, "ucm", Version}, server.Message)
	peer := <-accepted
	assert.Equal(t, Message{scmMessage.Address, "scm", Version}, peer.Message)
	assert.NoError(t, errors.Join(server.Conn.Close(), peer.Conn.Close()))
}

func TestAServerOutlastsBadConnections(t *testing.T) {
	listener := listen(t, 0)
	drops := make(chan error)
	listener.OnDrop = func(_ net.Addr, reason error) { drops <- reason }
	accepted := acceptLater(t, listener)

	greeted(t, listener) // Stays silent to the end.
	for kind, reply := range map[error][]byte{
		ErrShort: {'0'}, ErrGarbled: padded("hello"), ErrOversized: make([]byte, 500),
	} {
		conn, _ := greeted(t, listener)
		_, err := conn.Write(reply)
		require.NoError(t, errors.Join(err, conn.Close()))
		assert.ErrorIs(t, <-drops, kind)
	}

	conn, echo := greeted(t, listener)
	_, err := conn.Write(echo)
	require.NoError(t, err)
	peer := <-accepted
	assert.True(t, peer.IsC(), "a client that echoes the marker is the C tool")
	assert.NoError(t, peer.Conn.Close())
}

func TestListeningOnABusyPort(t *testing.T) {
	_, err := Listen(t.Context(), loopback, listen(t, 0).Addr().Port)
	assert.ErrorContains(t, err, "is busy")
}

func TestASilentServer(t *testing.T) {
	client := dialer(listen(t, 0))
	client.Timeout = 20 * time.Millisecond
	_, err := client.Dial(t.Context(), ucmMessage)
	assert.ErrorIs(t, err, ErrSilent)
	assert.ErrorContains(t, err, "after waiting 20ms")
}

func TestCancellationEndsBothSides(t *testing.T) {
	stop := errors.New("stop")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(stop)
	listener := listen(t, 0)
	_, err := dialer(listener).Dial(ctx, ucmMessage)
	assert.ErrorIs(t, err, stop)
	_, err = listener.Accept(ctx, ucmMessage, long)
	assert.ErrorIs(t, err, stop)
}
