package handshake

import (
	"fmt"
	"io"
	"net"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	only := stage.OnlyOn(harness.SCM, "only scm manages connections over TCP")
	suite.Register(
		suite.Case{Name: "connect/scm-foreign-client", Basis: protocol, Run: foreignSocketClient, Only: only,
			Profile: "default", Env: routed(map[string]string{}),
			Rule: "A server answers a client of this or an older release in the protocol's format, " +
				"and hangs up on a malformed one."},
		suite.Case{Name: "connect/scm-foreign-server", Basis: protocol, Run: foreignSocketServer, Only: only,
			Profile: "default", Env: routed(map[string]string{}),
			Rule: "A client asks a server of this or an older release in the protocol's format, " +
				"and reports a malformed reply as a failure."},
	)
}

// goodbye is all that scm sends to disconnect. Its RTU is as long: the start of a header.
var goodbye = []byte{0, 0, 0xde, 0xad}

var failures = append(stage.Refusals(), dapl.EventBroken, dapl.EventAcceptCompletionError)

// socketPeer is the scripted end of one of scm's sockets.
type socketPeer struct {
	*net.TCPConn
	t *suite.T
}

func peerOn(t *suite.T, conn *net.TCPConn) socketPeer {
	t.PlaysPeer()
	deadline, _ := t.Wait().Deadline()
	t.Must(conn.SetDeadline(deadline))
	return socketPeer{conn, t}
}

// nextPeer awaits a socket from the provider.
func nextPeer(t *suite.T, front *net.TCPListener) socketPeer {
	deadline, _ := t.Wait().Deadline()
	t.Must(front.SetDeadline(deadline))
	conn, err := front.AcceptTCP()
	t.Must(bare(err))
	return peerOn(t, stage.Socket(conn, nil)(t))
}

// padding is what a header of that version has beyond today's.
func padding(version uint16) []byte {
	if version < versionWidePorts {
		return make([]byte, 2)
	}
	return nil
}

func (p socketPeer) send(h header, private []byte) {
	p.write(slices.Insert(h.with(private), headerSize, padding(h.Version)...))
}

func (p socketPeer) write(data []byte) { p.t.Must(bare(fixture.Err(p.Write(data)))) }

func (p socketPeer) read(n int) []byte {
	data := make([]byte, n)
	p.t.Must(bare(fixture.Err(io.ReadFull(p, data))))
	return data
}

// bare takes the port numbers out of a socket's error, which becomes a signature.
func bare(err error) error {
	if failed, ok := err.(*net.OpError); ok { //nolint:errorlint // The net package returns it unwrapped.
		return failed.Err
	}
	return err
}

// hungUp awaits the end of the stream, with no more bytes before it.
func (p socketPeer) hungUp() {
	rest, err := io.ReadAll(p)
	suite.Equal(p.t, "further bytes", 0, len(rest))
	if err != nil {
		p.t.ErrorIs("the end of the socket", bare(err), unix.ECONNRESET)
	}
}

// malformed calls try for each way in which a message can be wrong, with a function that sends it.
func malformed(a *fixture.Adapter, op cmtrace.Op, try func(send func(socketPeer))) {
	tooLong, cutShort := offer(a, versionMTU, op), offer(a, versionMTU, op)
	tooLong.PrivateSize, cutShort.PrivateSize = mostPrivate+1, mostPrivate
	for _, bad := range []struct {
		name    string
		message []byte
	}{
		{"too much private data", tooLong.with(make([]byte, mostPrivate+1))},
		{"private data cut short", cutShort.with(question)},
	} {
		a.T.Step(bad.name)
		try(func(p socketPeer) {
			p.write(bad.message)
			_ = p.CloseWrite() // It fails if the provider has hung up already.
		})
	}
}

func foreignSocketClient(t *suite.T) {
	a, listener := stage.Listening(t)
	dial := func() socketPeer {
		return peerOn(t, stage.Socket(net.DialTCP("tcp4", nil, stage.TCPAddress(listener.Target)))(t))
	}
	refused := func(send func(socketPeer)) {
		p := dial()
		send(p)
		p.hungUp()
		listener.Requests.Empty("a request")
	}
	malformed(a, cmtrace.REQ, refused)
	t.Step("a version that is too old")
	refused(func(p socketPeer) { p.send(offer(a, versionTooOld, cmtrace.REQ), nil) })

	accept := func(ours header) (socketPeer, *fixture.Endpoint) {
		p, server := dial(), a.Endpoint()
		p.send(ours, question)
		cr := listener.Request()
		stage.Carries(t, question, fixture.Get(cr.Query())(t).PrivateData)
		t.Must(cr.Accept(server.EP, answer))
		describes(server, decode(t, p.read(headerSize+len(padding(ours.Version)))), cmtrace.REP, agreedMTU(ours), answer)
		fixture.SameBytes(t, "private data", answer, p.read(len(answer)))
		return p, server
	}
	for _, version := range versions {
		t.Step(fmt.Sprint("accept version ", version))
		ours := offer(a, version, cmtrace.REQ)
		p, server := accept(ours)
		p.write(ours.as(cmtrace.RTU).with(nil)[:len(goodbye)])
		server.Expect(dapl.EventEstablished)
		heeds(server, ours)
		p.inspectOtherEnd()
		t.Must(server.Disconnect(dapl.Graceful))
		fixture.SameBytes(t, "the disconnect", goodbye, p.read(len(goodbye)))
		p.hungUp()
		server.Expect(dapl.EventDisconnected)
	}

	t.Step("a disconnect right behind the RTU")
	ours := offer(a, versionMTU, cmtrace.REQ)
	p, server := accept(ours)
	p.write(append(ours.as(cmtrace.RTU).with(nil)[:len(goodbye)], goodbye...))
	server.Expect(dapl.EventEstablished)
	server.Expect(dapl.EventDisconnected)

	t.Step("another message in place of the RTU")
	p, server = accept(ours)
	p.write(goodbye)
	server.Expect(failures...)
	server.InState("ep_state", dapl.StateDisconnected)
	p.hungUp()

	t.Step("a request that the provider turns down")
	fixture.AwaitRest(t)
	accepted := fixture.HoldAt(t, ledger.Point{Function: "accept", After: true, During: ledger.InProviderThread})
	p = dial()
	accepted.Await().Release() // The next allocation is for the request.
	fixture.WithFault(t, ledger.Fault{Function: ledger.Alloc, Nth: 1}, func() {
		p.send(ours, nil)
		suite.Equal(t, "type of message", cmtrace.ProviderREJ, decode(t, p.read(headerSize)).Op)
	})
	p.hungUp()

	t.Step("a datagram endpoint's request")
	ours.Source.Service = serviceUD
	dial().send(ours, nil)
	refusesConnected(a, listener.DatagramRequest())
}

func foreignSocketServer(t *suite.T) {
	a := fixture.Open(t)
	target := stage.UnusedTarget(a)
	front := stage.Socket(net.ListenTCP("tcp4", stage.TCPAddress(target)))(t)
	asked := func() (socketPeer, *fixture.Endpoint) {
		client := a.Endpoint()
		client.Dial(target, question)
		p := nextPeer(t, front)
		describes(client, decode(t, p.read(headerSize)), cmtrace.REQ, a.MTU(), question)
		fixture.SameBytes(t, "private data", question, p.read(len(question)))
		flags := stage.FromHost(unix.FcntlInt(p.inspectOtherEnd(), unix.F_GETFL, 0))(t)
		suite.Equal(t, "a connect can block its caller", false, flags&unix.O_NONBLOCK == 0)
		return p, client
	}
	malformed(a, cmtrace.REP, func(send func(socketPeer)) {
		p, client := asked()
		send(p)
		client.Expect(failures...)
		client.InState("ep_state", dapl.StateDisconnected)
		p.hungUp()
	})
	t.Step("a malformed reply to a datagram endpoint")
	active, tooLong := a.Datagram(), offer(a, versionMTU, cmtrace.REP)
	tooLong.Source.Service, tooLong.PrivateSize = serviceUD, mostPrivate+1
	active.Dial(target, nil)
	nextPeer(t, front).send(tooLong, nil)
	active.Expect(dapl.EventUDError)
	for _, version := range versions {
		t.Step(fmt.Sprint("version ", version))
		p, client := asked()
		ours := offer(a, version, cmtrace.REP)
		p.send(ours, answer)
		fixture.SameBytes(t, "the RTU", ours.as(cmtrace.RTU).with(nil)[2:4], p.read(len(goodbye))[2:])
		stage.Carries(t, answer, client.Expect(dapl.EventEstablished).Connection.PrivateData)
		heeds(client, ours)
		p.write(goodbye)
		client.Expect(dapl.EventDisconnected)
	}
}
