// Package cmtrace decodes the software fabric's record of ucm's connection messages, and prints it
// as a ladder.
package cmtrace

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/result"
)

// Op is the type of a message, numbered as on the wire.
type Op uint16

// The types of message.
const (
	REQ Op = iota + 1
	REP
	// UserREJ comes from dat_cr_reject, and ProviderREJ from the provider, as when nothing listens.
	UserREJ
	ProviderREJ
	RTU
	DREQ
	DREP
)

var opNames = map[Op]string{
	REQ: "REQ", REP: "REP", UserREJ: "REJ", ProviderREJ: "REJ", RTU: "RTU", DREQ: "DREQ", DREP: "DREP",
}

func (op Op) String() string {
	if name, known := opNames[op]; known {
		return name
	}
	return fmt.Sprintf("op %d", op)
}

// Offsets in the provider's ib_cm_msg_t, whose numbers are big-endian.
const (
	opAt             = 2
	sourcePortAt     = 4
	destPortAt       = 6
	sourcePortHighAt = 29
	destPortHighAt   = 30
	retriesAt        = 31
	sourceQPTypeAt   = 63
	headerSize       = 148
)

// The versions of the protocol that dapl 2.1.10 knows. They share one layout, but before widePorts the
// high bytes of the ports and the count of retries were reserved.
const (
	oldestVersion = 6
	widePorts     = 8
	newestVersion = 9
)

// services names the values of enum ibv_qp_type.
var services = map[byte]string{2: "RC", 4: "UD"}

// Message is a datagram with its header decoded. If it is too short for one, or of an unknown
// version, Op is 0.
type Message struct {
	softib.Datagram
	Version int
	Op      Op
	// SourcePort and DestPort tell the connections of two processes apart. A listener's port is
	// the low 16 bits of its qualifier.
	SourcePort, DestPort int
	// Retries is the sender's count of what it has sent again on this connection.
	Retries int
	// Service is "RC" or "UD" in a request or a reply.
	Service string
	// Private is how many bytes follow the header. The header's own count is stale in an RTU, a
	// DREQ or a DREP.
	Private int
}

// Decode decodes each datagram.
func Decode(datagrams []softib.Datagram) []Message {
	messages := make([]Message, len(datagrams))
	for i, datagram := range datagrams {
		messages[i] = decode(datagram)
	}
	return messages
}

func decode(datagram softib.Datagram) Message {
	m, data := Message{Datagram: datagram}, datagram.Data
	if len(data) < headerSize {
		return m
	}
	short := func(at int) int { return int(binary.BigEndian.Uint16(data[at:])) }
	if m.Version = short(0); m.unknownVersion() {
		return m
	}
	m.Op, m.Private = Op(short(opAt)), len(data)-headerSize
	m.SourcePort, m.DestPort = short(sourcePortAt), short(destPortAt)
	if m.Version >= widePorts {
		m.SourcePort |= int(data[sourcePortHighAt]) << 16
		m.DestPort |= int(data[destPortHighAt]) << 16
		m.Retries = int(data[retriesAt])
	}
	if m.Op == REQ || m.Op == REP {
		m.Service = services[data[sourceQPTypeAt]]
	}
	return m
}

// Results decodes datagrams into the form that reports keep.
func Results(datagrams []softib.Datagram) []result.Message {
	var results []result.Message
	for _, m := range Decode(datagrams) {
		results = append(results, result.Message{
			Seconds: m.Time.Seconds(), From: m.From, To: m.To, Name: m.name(), Detail: m.detail(), Fault: m.fate(),
		})
	}
	return results
}

func (m Message) unknownVersion() bool {
	return len(m.Data) >= headerSize && (m.Version < oldestVersion || m.Version > newestVersion)
}

func (m Message) name() string {
	if m.unknownVersion() {
		return fmt.Sprintf("v%d?", m.Version)
	}
	return m.Op.String()
}

func (m Message) detail() string {
	if m.unknownVersion() {
		return fmt.Sprintf("unknown protocol version %d, %d bytes", m.Version, len(m.Data))
	}
	if len(m.Data) < headerSize {
		return fmt.Sprintf("only %d bytes", len(m.Data))
	}
	parts := []string{strings.TrimSpace(fmt.Sprintf("%s port %d to %d", m.Service, m.SourcePort, m.DestPort))}
	if m.Op == ProviderREJ {
		parts = append(parts, "by the provider")
	}
	if m.Private > 0 {
		parts = append(parts, fmt.Sprintf("%d B private", m.Private))
	}
	if m.Retries > 0 {
		parts = append(parts, fmt.Sprintf("retry %d", m.Retries))
	}
	if m.Version != newestVersion {
		parts = append(parts, fmt.Sprintf("protocol version %d", m.Version))
	}
	return strings.Join(parts, ", ")
}

// fate says what befell the message. As in result.Message, it begins with "drop" if the message did not arrive.
func (m Message) fate() string {
	switch {
	case m.Fault == nil && m.Lost == "":
		return ""
	case m.Fault == nil:
		return "dropped: " + string(m.Lost)
	case m.Fault.Action == fault.Drop:
		return m.Fault.String()
	case m.Lost != "" || m.Fault.Action == fault.ErrorCompletion:
		return "dropped: " + m.Fault.String()
	}
	return m.Fault.String()
}
