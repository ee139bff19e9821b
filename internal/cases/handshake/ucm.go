package handshake

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

var onlyUCM = stage.OnlyOn(harness.UCM, "only ucm manages connections with datagrams")

func init() {
	suite.Register(
		suite.Case{Name: "connect/ucm-foreign-client", Basis: protocol, Run: foreignDatagramClient, Only: onlyUCM,
			Profile: "default", Env: routed(rig.Impatient(rig.DREQTimer)),
			Rule: "A server answers a client of this or an older release in the protocol's format, " +
				"and ignores malformed requests."},
		suite.Case{Name: "connect/ucm-foreign-server", Basis: protocol, Run: foreignDatagramServer, Only: onlyUCM,
			Profile: "default", Env: routed(rig.Impatient(rig.REPTimer)),
			Rule: "A client asks a server of this or an older release in the protocol's format, " +
				"and ignores messages of other connections."},
		suite.Case{Name: "connect/ucm-wide-ports", Basis: protocol, Run: widePorts, Only: onlyUCM,
			Needs: suite.Software, Env: stage.PatientUCM(),
			Rule: "Ports that differ only in their high byte are different ports, both of listeners and of clients."},
	)
}

// qpnAt is where an adapter's address has the number of the connection manager's queue pair.
const qpnAt = 4

// datagramPeer is a datagram endpoint that talks to its own adapter's connection manager.
type datagramPeer struct {
	t     *suite.T
	a     *fixture.Adapter
	toCM  *fixture.Route
	qpn   uint32
	in    *fixture.Buffer
	out   *fixture.Buffer
	taken int
}

const slotSize, slots = dapl.GRHSize + headerSize + mostPrivate, 60

func newDatagramPeer(t *suite.T) *datagramPeer {
	t.PlaysPeer()
	a := fixture.Open(t)
	e := a.Datagram()
	forth, back := fixture.Resolve(e, a.Datagram())
	forth.AH.QPN = binary.BigEndian.Uint32(a.Address[qpnAt:])
	p := &datagramPeer{t: t, a: a, toCM: forth, qpn: back.AH.QPN, in: e.Buffer(slots * slotSize), out: e.Buffer(slotSize)}
	for slot := range slots {
		t.Must(e.PostRecv(uint64(slot), 0, p.in.Segment(slot*slotSize, slotSize)))
	}
	return p
}

func (p *datagramPeer) send(h header, private []byte) {
	p.toCM.Send(1, p.out.Segment(0, copy(p.out.Data, h.with(private))))
}

// next awaits the next message, whatever it is.
func (p *datagramPeer) next() []byte {
	e, slot := p.toCM.From, p.taken%slots
	message := slices.Clone(p.in.Data[slot*slotSize:][dapl.GRHSize:e.Received(uint64(slot)).DTO.Length])
	p.t.Must(e.PostRecv(uint64(slot), 0, p.in.Segment(slot*slotSize, slotSize)))
	p.taken++
	return message
}

// catchUp returns the messages that the connection manager has sent by the time that it has read all of ours.
func (p *datagramPeer) catchUp() (sent []header) {
	const nobody = 1
	p.send(p.request(versionMTU, nobody, nobody), nil)
	for {
		h := decode(p.t, p.next())
		if h.Op == cmtrace.ProviderREJ && h.SourcePort == nobody {
			return sent
		}
		sent = append(sent, h)
	}
}

// dawdle lets a time pass that ucm's timers measure, and its thread notice. Nothing may happen to e meanwhile.
func dawdle(e *fixture.Endpoint, d time.Duration) {
	time.Sleep(d + rig.ShortTimer)
	fixture.AwaitRest(e.Adapter.T)
	e.Conn.Empty("an event")
}

// receive awaits the next message, which must be of that type, and on its way to the sender of ours. It passes
// over those of the stale types.
func (p *datagramPeer) receive(op cmtrace.Op, ours header, stale ...cmtrace.Op) (h header, private []byte) {
	message := p.next()
	for slices.Contains(stale, decode(p.t, message).Op) {
		message = p.next()
	}
	h = decode(p.t, message)
	suite.Require(p.t, "type of message", op, h.Op)
	suite.Equal(p.t, "version is the newest or later", true, h.Version >= versionMTU)
	fixture.Same(p.t, "source queue pair", p.toCM.AH.QPN, h.SourceQPN)
	fixture.Same(p.t, "destination queue pair", p.qpn, h.DestQPN)
	fixture.Same(p.t, "destination port", ours.SourcePort, h.DestPort)
	suite.Equal(p.t, "high byte of the destination port", ours.SourcePortHigh, h.DestPortHigh)
	fixture.Same(p.t, "source LID", p.a.Device().LID, int(h.Source.LID))
	suite.Equal(p.t, "service", ours.Source.Service, h.Source.Service)
	if op != cmtrace.REQ {
		fixture.Same(p.t, "source port", ours.DestPort, h.SourcePort)
		suite.Equal(p.t, "high byte of the source port", ours.DestPortHigh, h.SourcePortHigh)
		fixture.Same(p.t, "destination", ours.Source, h.Dest)
	}
	return h, message[headerSize:]
}

func (h header) as(op cmtrace.Op) header {
	h.Op = op
	return h
}

// request returns the header of a new connection to a qualifier.
func (p *datagramPeer) request(version uint16, qualifier uint64, port uint16) header {
	h := offer(p.a, version, cmtrace.REQ)
	h.SourcePort, h.SourcePortHigh, h.SourceID, h.SourceQPN = port, 0x56, 0x560000|uint32(port), p.qpn
	h.DestPort, h.DestQPN, h.Dest = uint16(qualifier), p.toCM.AH.QPN, node{LID: h.Source.LID, Service: serviceRC}
	return h
}

// target is where the peer listens.
func (p *datagramPeer) target() fixture.Target {
	target := fixture.Target{Address: p.a.Address, Qualifier: 0x1234}
	binary.BigEndian.PutUint32(target.Address[qpnAt:], p.qpn)
	return target
}

// reply returns the header of an answer from target, as far as it is known before the request.
func (p *datagramPeer) reply(version uint16) header {
	h := offer(p.a, version, cmtrace.REP)
	h.SourcePort, h.SourceID, h.SourceQPN = uint16(p.target().Qualifier), 0x777, p.qpn
	return h
}

func (h header) answering(request header) header {
	h.DestPort, h.DestPortHigh, h.DestID = request.SourcePort, request.SourcePortHigh, request.SourceID
	h.DestQPN, h.Dest = request.SourceQPN, request.Source
	return h
}

func foreignDatagramClient(t *suite.T) {
	p := newDatagramPeer(t)
	listener := p.a.Listen()
	qualifier := listener.Target.Qualifier

	t.Step("no memory for a request")
	count := fixture.WithFault(t, ledger.Fault{Function: ledger.Alloc, Nth: 1}, func() {
		p.send(p.request(versionMTU, qualifier, 6), nil)
		suite.Equal(t, "answers", 0, len(p.catchUp())) // Catching up takes no memory.
	})
	suite.Equal(t, "allocations that failed", 1, count.Fired)

	t.Step("malformed requests")
	before := fixture.Snapshot(t)
	p.send(p.request(versionTooOld, qualifier, 1), nil)
	tooLong := p.request(versionMTU, qualifier, 2)
	tooLong.PrivateSize = mostPrivate + 1
	p.send(tooLong, nil)

	t.Step("no listener")
	ours := p.request(versionMTU, t.Qualifier(), 3)
	ours.DestPortHigh = 1
	p.send(ours, nil)
	p.receive(cmtrace.ProviderREJ, ours)
	listener.Requests.Empty("a request")
	fixture.NoGrowth(t, fixture.AwaitReturn(t, before), 1, "kept")

	t.Step("reject")
	ours = p.request(versionMTU, qualifier, 4)
	p.send(ours, question)
	t.Must(listener.Request().Reject(answer))
	rejection, private := p.receive(cmtrace.UserREJ, ours)
	fixture.SameBytes(t, "private data", answer, private)
	fixture.Same(t, "GID", [16]byte(p.a.Address[8:]), rejection.Source.GID)

	t.Step("a burst")
	p.burst(listener)

	t.Step("a datagram endpoint's request")
	ours = p.request(versionMTU, qualifier, 5)
	ours.Source.Service = serviceUD
	p.send(ours, nil)
	cr := listener.DatagramRequest()
	refusesConnected(p.a, cr)
	t.Must(cr.Reject(nil))
	p.receive(cmtrace.UserREJ, ours)

	for _, version := range versions {
		t.Step(fmt.Sprint("accept version ", version))
		p.accepted(listener, p.request(version, qualifier, 0x100+version))
	}
}

func widePorts(t *suite.T) {
	p := newDatagramPeer(t)
	listener := p.a.Listen()
	ours := p.request(versionMTU, listener.Target.Qualifier, 1)
	ours.DestPortHigh = 1
	p.send(ours, nil)
	stage.Settle(p.a)
	if event, err := listener.Requests.Dequeue(); err == nil {
		t.Errorf("the listener gets no request", "it got one")
		t.Must(event.Request.CR.Reject(nil))
	}
	p.next()

	t.Step("two clients")
	first := p.request(versionMTU, listener.Target.Qualifier, 2)
	p.send(first, nil)
	cr := listener.Request()
	// Only a request that is sent again is compared with those that are known.
	twin := first
	twin.SourcePortHigh, twin.SourceID, twin.Retries = 0x57, 0x570002, 1
	p.send(twin, nil)
	stage.Settle(p.a)
	t.Must(cr.Reject(nil))
	p.receive(cmtrace.UserREJ, first)
	if event, err := listener.Requests.Dequeue(); suite.Equal(t, "the second is heard", true, err == nil) {
		t.Must(event.Request.CR.Reject(nil))
		p.receive(cmtrace.UserREJ, twin)
	}
}

// burst sends requests of the greatest length in one go, so that several wait in the server's buffers together.
func (p *datagramPeer) burst(listener *fixture.Listener) {
	const requests = 12
	e := p.toCM.From
	out, ours := e.Buffer(requests*slotSize), make([]header, requests)
	for i := range ours {
		ours[i] = p.request(versionMTU, listener.Target.Qualifier, uint16(0x200+i))
		copy(out.Data[i*slotSize:], ours[i].with(fixture.Pattern(uint64(i), mostPrivate)))
	}
	for i := range ours {
		p.t.Must(e.PostSendUD(uint64(i), 0, p.toCM.AH, out.Segment(i*slotSize, headerSize+mostPrivate)))
	}
	for i := range ours {
		e.Sent(uint64(i))
		cr := listener.Request()
		stage.Carries(p.t, fixture.Pattern(uint64(i), mostPrivate), fixture.Get(cr.Query())(p.t).PrivateData)
		p.t.Must(cr.Reject(nil))
		p.receive(cmtrace.UserREJ, ours[i])
	}
}

// accepted plays the client of a whole connection, with each message that the server may get twice.
func (p *datagramPeer) accepted(listener *fixture.Listener, ours header) {
	t, server := p.t, p.a.Endpoint()
	p.send(ours, question)
	t.Must(listener.Request().Accept(server.EP, answer))
	reply, private := p.receive(cmtrace.REP, ours)
	describes(server, reply, cmtrace.REP, agreedMTU(ours), answer)
	fixture.SameBytes(t, "private data", answer, private)
	fixture.Same(t, "destination id", ours.SourceID, reply.DestID)
	suite.Equal(t, "the source id is set", true, reply.SourceID != 0)

	dawdle(server, rig.ShortTimer)
	ours.Retries = 1
	p.send(ours, question)
	again, _ := p.receive(cmtrace.REP, ours)
	suite.Equal(t, "resends of the reply", 1, again.Retries)

	ours.DestID = reply.SourceID
	p.send(ours.as(cmtrace.RTU), nil)
	server.Expect(dapl.EventEstablished)
	heeds(server, ours)
	p.send(ours.as(cmtrace.RTU), nil)
	for range 2 {
		p.send(ours.as(cmtrace.DREQ), nil)
		p.receive(cmtrace.DREP, ours)
	}
	server.Expect(dapl.EventDisconnected)
}

func foreignDatagramServer(t *suite.T) {
	p := newDatagramPeer(t)
	t.ErrorIs("a connect to port 0", p.a.Endpoint().Connect(p.target().Address, 1<<16, dapl.Forever, nil),
		dapl.ErrInvalidAddress, dapl.ErrInvalidParameter)
	for _, version := range []uint16{versionMTU, versionWidePorts} {
		t.Step(fmt.Sprint("version ", version))
		client, ours := p.a.Endpoint(), p.reply(version)
		client.Dial(p.target(), question)
		request, private := p.receive(cmtrace.REQ, ours)
		describes(client, request, cmtrace.REQ, p.a.MTU(), question)
		fixture.SameBytes(t, "private data", question, private)
		suite.Equal(t, "the source id is set", true, request.SourceID != 0)
		suite.Equal(t, "the server's queue pair, before it is known", 0, request.Dest.QPN)
		ours = ours.answering(request)
		dawdle(client, rig.ShortTimer)
		p.strays(ours.as(cmtrace.UserREJ))
		p.answered(client, ours)
	}
}

// asked has a client dial the peer, and returns the header of the answer to its request.
func (p *datagramPeer) asked(client *fixture.Endpoint) header {
	ours := p.reply(versionMTU)
	if client.Attr.Service == dapl.ServiceUD {
		ours.Source.Service = serviceUD
	}
	client.Dial(p.target(), nil)
	request, _ := p.receive(cmtrace.REQ, ours)
	return ours.answering(request)
}

// connected returns a new client that is connected to the peer, and the header of the peer's messages to it.
func (p *datagramPeer) connected() (*fixture.Endpoint, header) {
	client := p.a.Endpoint()
	ours := p.asked(client)
	p.send(ours, nil)
	p.receive(cmtrace.RTU, ours, cmtrace.REQ)
	client.Expect(dapl.EventEstablished)
	return client, ours
}

// strays sends copies of a message that each belong to another connection.
func (p *datagramPeer) strays(h header) {
	strays := slices.Repeat([]header{h}, 6)
	strays[0].SourcePort++
	strays[1].DestPort++
	strays[2].SourceQPN++
	strays[3].DestQPN++
	strays[4].Source.LID++
	strays[5].DestID, strays[5].DestPort = 1<<24, 0
	for _, stray := range strays {
		p.send(stray, nil)
	}
}

// answered plays the server of a whole connection, with each message that the client may get twice.
func (p *datagramPeer) answered(client *fixture.Endpoint, ours header) {
	t := p.t
	ready := func(resends uint8) {
		p.send(ours, answer)
		rtu, _ := p.receive(cmtrace.RTU, ours)
		fixture.Same(t, "destination id", ours.SourceID, rtu.DestID)
		suite.Equal(t, "MTU", agreedMTU(ours), 128<<rtu.MTU)
		suite.Equal(t, "resends of the RTU", resends, rtu.Retries)
		ours.DestID = 0 // A release that has no ids is matched by its ports.
	}
	ready(0)
	stage.Carries(t, answer, client.Expect(dapl.EventEstablished).Connection.PrivateData)
	heeds(client, ours)
	ready(1)
	t.Must(client.Disconnect(dapl.Graceful))
	p.receive(cmtrace.DREQ, ours)
	client.InState("ep_state before the answer", dapl.StateDisconnectPending)
	p.send(ours.as(cmtrace.DREP), nil)
	client.Expect(dapl.EventDisconnected)
	ready(1)
}
