// Package handshake holds the cases of each provider's own way to connect. In most, the suite itself plays the peer,
// message by message. Two copies of one build agree on any mistake in the protocol; a peer of another release
// does not.
package handshake

import (
	"encoding/binary"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

const protocol suite.Basis = "the connection protocol of released providers"

// Versions of the protocol, named for what each brought.
const (
	versionTooOld    = 5
	versionOldest    = 6
	versionReadDepth = 7
	versionWidePorts = 8
	versionMTU       = 9
)

const (
	headerSize  = 148
	mostPrivate = 68
	serviceRC   = 2
	serviceUD   = 4
	// mtu1024 is a value of enum ibv_mtu. A peer that names none is taken to have oldMTU bytes.
	mtu1024, oldMTU = 3, 2048
	// peerReads is how many reads the scripted peer serves at once: fewer than an endpoint asks for.
	peerReads = 2
)

// node is the address of a queue pair.
type node struct {
	Family, LID uint16
	QPN         uint32
	GID         [16]byte
	Port        uint16
	SL, Service uint8
}

// header starts every message of both providers. scm uses neither the ports nor the ids.
type header struct {
	Version                                             uint16
	Op                                                  cmtrace.Op
	SourcePort, DestPort                                uint16
	SourceQPN, DestQPN                                  uint32
	PrivateSize, _                                      uint16
	SourceID, DestID                                    uint32
	ReadsIn, SourcePortHigh, DestPortHigh, Retries, MTU uint8
	_                                                   [3]byte
	Source, Dest                                        node
	_                                                   [2]node
}

var versions = []uint16{versionMTU, versionWidePorts, versionReadDepth, versionOldest}

var question, answer = fixture.Pattern(1, 24), fixture.Pattern(2, 24)

// with returns the bytes of a message.
func (h header) with(private []byte) []byte {
	h.PrivateSize = max(h.PrivateSize, uint16(len(private)))
	encoded, _ := binary.Append(nil, binary.BigEndian, h) // It fails only for types of no fixed size.
	return append(encoded, private...)
}

func decode(t *suite.T, message []byte) (h header) {
	t.Must(fixture.Err(binary.Decode(message, binary.BigEndian, &h)))
	fixture.SameBytes(t, "the header, with zeros in its unused fields", h.with(nil), message[:headerSize])
	return h
}

// offer is what the scripted peer says of itself. Its queue pair does not exist, and nothing is sent to it.
func offer(a *fixture.Adapter, version uint16, op cmtrace.Op) header {
	h := header{Version: version, Op: op, ReadsIn: peerReads}
	h.Source = node{LID: uint16(a.Device().LID), QPN: 0xabcdef, GID: [16]byte{0xfe, 0x80, 15: 0x77}, Service: serviceRC}
	if version >= versionMTU {
		h.MTU = mtu1024
	}
	return h
}

// agreedMTU is the path MTU in bytes after a peer has sent h.
func agreedMTU(h header) int {
	if h.MTU == 0 {
		return oldMTU
	}
	return 128 << h.MTU
}

// describes checks the header of a request or a reply from e.
func describes(e *fixture.Endpoint, h header, op cmtrace.Op, mtu int, private []byte) {
	t := e.Adapter.T
	suite.Require(t, "type of message", op, h.Op)
	suite.Equal(t, "version is the newest or later", true, h.Version >= versionMTU)
	suite.Equal(t, "size of private data", len(private), int(h.PrivateSize))
	suite.Equal(t, "reads served", e.Attr.MaxRDMAReadIn, int(h.ReadsIn))
	suite.Equal(t, "MTU", mtu, 128<<h.MTU)
	suite.Equal(t, "the unused port", 0, h.Source.Port)
	suite.Equal(t, "resends", 0, h.Retries)
	suite.Equal(t, "service", serviceRC, h.Source.Service)
	fixture.Same(t, "LID", e.Adapter.Device().LID, int(h.Source.LID))
	suite.Equal(t, "the GID is a link-local one", [2]byte{0xfe, 0x80}, [2]byte(h.Source.GID[:]))
	suite.Equal(t, "the GID is whole", true, h.Source.GID[15] != 0 || h.Source.GID[14] != 0)
}

// heeds checks that e, which has just been established, was set up for the peer that sent h.
func heeds(e *fixture.Endpoint, h header) {
	t := e.Adapter.T
	qp := fixture.Snapshot(t).Requested.RC
	suite.Equal(t, "path_mtu", agreedMTU(h), qp.MTU)
	if h.Version >= versionReadDepth {
		suite.Equal(t, "max_rd_atomic", peerReads, qp.ReadsOut)
	} else if t.Provider.Kind == harness.SCM { // ucm reads the field in any version.
		suite.Equal(t, "max_rd_atomic", e.Attr.MaxRDMAReadOut, qp.ReadsOut)
	}
	fixture.Same(t, "dgid", h.Source.GID, qp.Path.GID)
	e.InState("ep_state", dapl.StateConnected)
}

// refusesConnected checks that a datagram endpoint's request cannot be accepted with a connected one.
func refusesConnected(a *fixture.Adapter, cr *dapl.CR) {
	stage.RefusedAs(a.T, "accept with a connected endpoint", cr.Accept(a.Endpoint().EP, nil),
		dapl.ErrInvalidHandle, dapl.SubInvalidHandleEP)
}

// routed makes the peer's GID reach the device, where it can be seen.
func routed(settings map[string]string) map[string]string {
	settings["DAPL_GLOBAL_ROUTING"] = "1"
	return settings
}
