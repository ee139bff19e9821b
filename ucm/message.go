package ucm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"
)

const (
	// MessageSize is the size of each of the exchange's two messages.
	MessageSize = 128
	// MaxName is the longest provider name that the C tool has room for.
	MaxName = 63
	// Version numbers what two sides that use this package say to each other after the exchange.
	Version = 1

	// markerOffset is just past the longest text and its NUL.
	markerOffset = 96
	fieldCount   = 5
)

// Errors in a peer's message.
var (
	ErrShort     = errors.New("short message")
	ErrOversized = errors.New("oversized message")
	ErrGarbled   = errors.New("garbled message")
	ErrSilent    = errors.New("silent peer")
)

// Role is a side of the exchange. Its value is that side's rank in a group of two.
type Role int

// The roles.
const (
	Server Role = iota
	Client
)

// Other is the peer's role.
func (r Role) Other() Role { return 1 - r }

func (r Role) String() string {
	if r == Server {
		return "server"
	}
	return "client"
}

// marker is what a sender puts behind its text. It names the role because the C client sends the
// server's own bytes back.
func (r Role) marker() string { return "dtestx-go " + r.String() + " " }

// Message is what one side tells the other.
type Message struct {
	Address Address
	// Provider is the sender's name for its provider, except that the C client repeats the
	// server's. It is for display only.
	Provider string
	// Version is the sender's Version, or 0 for the C tool. Listener.Accept and Dial set it.
	Version int
}

// Encode lays the message out as the side from sends it. The provider's name is cut to MaxName
// bytes, and any blank or unprintable byte in it becomes "_".
func (m Message) Encode(from Role) ([]byte, error) {
	a := m.Address
	if err := a.Validate(); err != nil {
		return nil, fmt.Errorf("the local fabric address is unusable: %w", err)
	}
	var ip uint32
	if a.IsIP() {
		ip, a = binary.LittleEndian.Uint32(a.IP.AsSlice()), Address{}
	}
	// The C tool prints fields that are in network order as little-endian integers.
	text := fmt.Sprintf("%04x:%08x:%08x:%08x:%s",
		bits.ReverseBytes16(a.LID), bits.ReverseBytes32(a.QPN), a.Scope, ip, plainName(m.Provider))
	raw := make([]byte, MessageSize)
	copy(raw, text)
	if m.Version > 0 {
		copy(raw[markerOffset:MessageSize-1], from.marker()+strconv.Itoa(m.Version))
	}
	return raw, nil
}

func plainName(name string) string {
	plain := []byte(name[:min(len(name), MaxName)])
	for i, b := range plain {
		if b <= ' ' || b > '~' {
			plain[i] = '_'
		}
	}
	if len(plain) == 0 {
		return "_"
	}
	return string(plain)
}

// Decode reads a message that the side from sent. The address in it is valid, and the name is
// printable ASCII.
func Decode(raw []byte, from Role) (Message, error) {
	switch {
	case len(raw) < MessageSize:
		return Message{}, fmt.Errorf("%w: %d of %d bytes", ErrShort, len(raw), MessageSize)
	case len(raw) > MessageSize:
		return Message{}, fmt.Errorf("%w: more than %d bytes", ErrOversized, MessageSize)
	}
	text, _, terminated := bytes.Cut(raw, []byte{0})
	message, err := parseText(string(text))
	if err == nil && !terminated {
		err = errors.New("it has no NUL")
	}
	if err != nil {
		return Message{}, fmt.Errorf("%w %+.48q: %w", ErrGarbled, text, err)
	}
	message.Version = markedVersion(raw[markerOffset:], from)
	return message, nil
}

func parseText(text string) (Message, error) {
	fields := strings.SplitN(text, ":", fieldCount)
	if len(fields) != fieldCount {
		return Message{}, errors.New("it is not LID:QPN:SCOPE:IPV4:PROVIDER")
	}
	var numbers [fieldCount - 1]uint32
	for i, field := range [...]struct {
		name   string
		digits int
	}{{"LID", 4}, {"QPN", 8}, {"scope", 8}, {"IPv4", 8}} {
		number, err := strconv.ParseUint(fields[i], 16, 32)
		if err != nil || len(fields[i]) != field.digits {
			return Message{}, fmt.Errorf("its %s field is not %d hex digits", field.name, field.digits)
		}
		numbers[i] = uint32(number)
	}
	name := fields[fieldCount-1]
	if name == "" || len(name) > MaxName {
		return Message{}, fmt.Errorf("its provider name has %d bytes, not 1 to %d", len(name), MaxName)
	}
	lid, qpn := bits.ReverseBytes16(uint16(numbers[0])), bits.ReverseBytes32(numbers[1])
	address := Address{LID: lid, QPN: qpn, Scope: numbers[2]}
	if ip := numbers[3]; ip != 0 {
		address = Address{IP: netip.AddrFrom4([4]byte(binary.LittleEndian.AppendUint32(nil, ip)))}
	}
	return Message{Address: address, Provider: plainName(name)}, address.Validate()
}

func markedVersion(tail []byte, from Role) int {
	text, _, _ := bytes.Cut(tail, []byte{0})
	number, marked := strings.CutPrefix(string(text), from.marker())
	version, err := strconv.ParseUint(number, 10, 16)
	if !marked || err != nil {
		return 0
	}
	return int(version)
}
