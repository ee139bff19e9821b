package pair

import (
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/ucm"
)

// badMessages are keyed by what must be said of them. The sender hangs up after any but the empty one.
var badMessages = map[string]string{
	"short message: the connection closed after 5 of 128": "0100:",
	"oversized message":         strings.Repeat("0", 200),
	`garbled message "\x1b[2J"`: "\x1b[2J" + strings.Repeat("\x00", 124),
	"silent peer: timed out with no message after waiting 1s": "",
}

func say(t *testing.T, conn net.Conn, message string) {
	t.Helper()
	t.Cleanup(func() { _ = conn.Close() })
	if message != "" {
		_, err := io.WriteString(conn, message)
		require.NoError(t, err)
		_ = conn.(*net.TCPConn).CloseWrite() // The other side may have hung up first.
	}
}

// meetClient starts a client, and returns it with the server's end of its connection.
func meetClient(s stage, args ...string) (*process, net.Conn) {
	s.t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	require.NoError(s.t, err)
	defer func() { _ = listener.Close() }()
	client := s.client(strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), args...)
	require.NoError(s.t, listener.SetDeadline(time.Now().Add(time.Minute)))
	conn, err := listener.Accept()
	require.NoError(s.t, err, client.text())
	return client, conn
}

func TestAClientNamesABadServer(t *testing.T) {
	t.Parallel()
	for says, message := range badMessages {
		client, conn := meetClient(newStage(t, ""), "--timeout=1s")
		say(t, conn, message)
		client.ends(exit.CannotRun, says)
	}
}

func TestAServerDropsBadClientsAndServesTheNext(t *testing.T) {
	t.Parallel()
	s := newStage(t, "")
	server, port := s.server("--timeout=3s")
	for _, message := range badMessages {
		conn, err := net.Dial("tcp", net.JoinHostPort(loopback, port))
		require.NoError(t, err)
		say(t, conn, message)
	}
	for _, says := range []string{"short message", "oversized message", "garbled message", "silent peer"} {
		server.await(`dropped the connection from 127.0.0.1:\d+, and still waiting: ` + says + `.*pid=\d+ role=server`)
	}
	assert.NotContains(t, server.text(), "\x1b")
	s.client(port).ends(exit.Passed)
	server.ends(exit.Passed)
}

func TestABadPeerAfterAValidReply(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		version int
		then    string
		status  int
		says    string
	}{
		{ucm.Version, "", exit.CannotRun, `agree on the test: waiting for the other ranks at "options": timed out after 1s`},
		{ucm.Version, "\x00\x00\x00\x02{]", exit.CannotRun, "garbled control message"},
		{ucm.Version, "\xff\xff\xff\xff", exit.CannotRun, "control message of 4294967295 bytes"},
		{ucm.Version + 1, "", exit.CannotRun, "another release of dtestx"},
		{0, "", exit.Failed, "connect: timed out after 1s waiting for a connection request"},
		{0, "bye", exit.Failed, "the peer is gone"},
	} {
		server, port := newStage(t, "").server("--timeout=1s")
		reply, err := ucm.Message{Address: ucm.Address{LID: 99, QPN: 99}, Provider: "/no/such.so",
			Version: c.version}.Encode(ucm.Client)
		require.NoError(t, err)
		conn, err := net.Dial("tcp", net.JoinHostPort(loopback, port))
		require.NoError(t, err)
		_, err = conn.Write(reply)
		require.NoError(t, err)
		// A marked reply is answered with one more byte, and nothing may be sent before it.
		_, err = io.ReadFull(conn, make([]byte, ucm.MessageSize+min(c.version, 1)))
		require.NoError(t, err)
		if c.version == 0 {
			server.await("The peer is the C dtestx")
		}
		say(t, conn, c.then)
		server.ends(c.status, c.says)
	}
}
