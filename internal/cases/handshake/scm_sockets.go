package handshake

import (
	"bytes"
	"io"
	"net"
	"net/netip"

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
		suite.Case{Name: "connect/scm-asks-again", Basis: protocol, Run: asksAgain, Only: only, Needs: suite.Software,
			Rule: "A client asks again if its socket is refused, and once more if the server, which may be an old one, " +
				"hangs up; the earlier tries leave nothing."},
		suite.Case{Name: "ia/listens-only-where-it-must", Basis: suite.Robustness, Run: listensOnlyWhereItMust,
			Needs: suite.Software,
			Rule:  "A provider listens for itself only on loopback, and for a service point on the adapter's address."},
	)
}

// socket is a descriptor of this process, with its IPv4 addresses.
type socket struct {
	fd        int
	own, peer netip.AddrPort
}

func sockets() (all []socket) {
	const descriptors = 1024
	addrPort := func(address unix.Sockaddr, _ error) netip.AddrPort {
		if ipv4, ok := address.(*unix.SockaddrInet4); ok {
			return netip.AddrPortFrom(netip.AddrFrom4(ipv4.Addr), uint16(ipv4.Port))
		}
		return netip.AddrPort{}
	}
	for fd := range descriptors {
		if own := addrPort(unix.Getsockname(fd)); own.IsValid() {
			all = append(all, socket{fd, own, addrPort(unix.Getpeername(fd))})
		}
	}
	return all
}

// inspectOtherEnd checks that the provider's end of the socket, which is in this process, holds no small message
// back. It returns a copy of that end, which stays open as a forked child's would.
func (p socketPeer) inspectOtherEnd() uintptr {
	t := p.t
	for _, s := range sockets() {
		if s.peer.String() == p.LocalAddr().String() && s.own.String() == p.RemoteAddr().String() {
			delay := stage.FromHost(unix.GetsockoptInt(s.fd, unix.IPPROTO_TCP, unix.TCP_NODELAY))(t)
			suite.Equal(t, "TCP_NODELAY", true, delay != 0)
			inherited := stage.FromHost(unix.Dup(s.fd))(t)
			t.Cleanup(func() { _ = unix.Close(inherited) })
			return uintptr(inherited)
		}
	}
	t.Fatalf("the provider's socket", "no descriptor is connected to %v", p.LocalAddr())
	return 0
}

func listensOnlyWhereItMust(t *suite.T) {
	listensOn := func(what string, allowed netip.Addr) {
		for _, s := range sockets() {
			if listens, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); listens != 0 {
				suite.Equal(t, what, true, s.own.Addr().IsLoopback() || s.own.Addr() == allowed)
			}
		}
	}
	var ia *dapl.IA
	hold := fixture.HoldAt(t, ledger.Point{Function: "listen", After: true, During: "dat_ia_open"})
	open := fixture.Start(t, func() (err error) {
		ia, err = dapl.Open(t.Provider.Name)
		return err
	})
	if hold.Catches(open) {
		listensOn("its own socket is on loopback", netip.Addr{})
	}
	hold.Release()
	t.Must(open.Result("dat_ia_open"))
	a, _ := stage.Listening(t)
	listensOn("a service point's socket is on the adapter's address", a.Address.AddrPort().Addr())
	t.Must(ia.Close())
}

func asksAgain(t *suite.T) {
	a := fixture.Open(t)
	target := stage.UnusedTarget(a)
	var front *net.TCPListener
	round := func(step string, play func(client *fixture.Endpoint)) {
		t.Step(step)
		before := fixture.Snapshot(t)
		a.Scoped(func() { play(a.Endpoint()) })
		fixture.NoGrowth(t, fixture.AwaitReturn(t, before), 1, "kept")
	}
	// serve answers a request in that version's format, and has the client end the connection.
	serve := func(p socketPeer, client *fixture.Endpoint, version uint16) {
		p.send(offer(a, version, cmtrace.REP), nil)
		client.Expect(dapl.EventEstablished)
		t.Must(client.Disconnect(dapl.Graceful))
		client.Expect(dapl.EventDisconnected)
		rest, _ := io.ReadAll(p)
		suite.Equal(t, "the disconnect comes", true, bytes.HasSuffix(rest, goodbye))
	}
	round("a server that listens late", func(client *fixture.Endpoint) {
		hold := fixture.HoldAt(t, ledger.Point{Function: "connect", Nth: 2, During: ledger.InProviderThread})
		client.Dial(target, question)
		hold.Await()
		front = stage.Socket(net.ListenTCP("tcp4", stage.TCPAddress(target)))(t)
		hold.Release()
		p := nextPeer(t, front)
		describes(client, decode(t, p.read(headerSize)), cmtrace.REQ, a.MTU(), question)
		fixture.SameBytes(t, "private data", question, p.read(len(question)))
		serve(p, client, versionMTU)
	})
	hangUp := func(p socketPeer) { t.Must(p.CloseWrite()) }
	round("a server that hangs up once", func(client *fixture.Endpoint) {
		client.Dial(target, nil)
		hangUp(nextPeer(t, front))
		version := uint16(versionReadDepth)
		if a.MTU() < oldMTU { // A server that old cannot agree on less.
			version = versionMTU
		}
		serve(nextPeer(t, front), client, version)
	})
	twice := func(step string, refuse func(socketPeer)) {
		round(step, func(client *fixture.Endpoint) {
			client.Dial(target, nil)
			refuse(nextPeer(t, front))
			refuse(nextPeer(t, front))
			client.Expect(failures...)
		})
	}
	twice("a server that hangs up twice", hangUp)
	twice("a server that is too old", func(p socketPeer) { p.send(offer(a, versionTooOld, cmtrace.REP), nil) })
}
