package ucm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"syscall"
)

// Limits of InfiniBand addresses.
const (
	// MaxLID is the highest unicast LID. The ucm provider indexes arrays by LID without a check.
	MaxLID = 0xBFFF
	// MaxQPN is the highest queue pair number.
	MaxQPN = 1<<24 - 1
)

// The layout of sockaddr_in and sockaddr_in6, on which the ucm provider lays its own fields.
const (
	sizeIPv4    = 16
	sizeUCM     = 28
	offsetLID   = 2
	offsetIP    = 4
	offsetQPN   = 4
	offsetGID   = 8
	offsetScope = 24
)

// Address is where a provider is found on the fabric. The scm and cma providers have an IP. The ucm
// provider has none, and uses the other fields.
type Address struct {
	// IP is an IPv4 address, or the zero Addr.
	IP netip.Addr
	// LID is the port's local identifier (sin6_port).
	LID uint16
	// QPN is the queue pair that manages connections (sin6_flowinfo). It is new on each open.
	QPN uint32
	// GID is the port's first global identifier (sin6_addr). The exchange does not carry it.
	GID [16]byte
	// Scope is sin6_scope_id read as big-endian: the port number, service level and queue pair type.
	Scope uint32
}

// ParseSockaddr decodes the bytes of a sockaddr_in or sockaddr_in6, as a provider reports them.
func ParseSockaddr(raw []byte) (Address, error) {
	if len(raw) < sizeIPv4 {
		return Address{}, fmt.Errorf("a socket address of %d bytes is too short", len(raw))
	}
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == syscall.AF_INET:
		return Address{IP: netip.AddrFrom4([4]byte(raw[offsetIP:]))}, nil
	case family != syscall.AF_INET6:
		return Address{}, fmt.Errorf("address family %d is neither AF_INET nor AF_INET6", family)
	case len(raw) < sizeUCM:
		return Address{}, fmt.Errorf("an AF_INET6 address of %d bytes is too short", len(raw))
	}
	return Address{
		LID:   binary.BigEndian.Uint16(raw[offsetLID:]),
		QPN:   binary.BigEndian.Uint32(raw[offsetQPN:]),
		GID:   [16]byte(raw[offsetGID:]),
		Scope: binary.BigEndian.Uint32(raw[offsetScope:]),
	}, nil
}

// Sockaddr encodes the address for dat_ep_connect. It has the size of a sockaddr_in6 in either case.
func (a Address) Sockaddr() []byte {
	raw := make([]byte, sizeUCM)
	if a.IsIP() {
		binary.NativeEndian.PutUint16(raw, syscall.AF_INET)
		copy(raw[offsetIP:], a.IP.AsSlice())
		return raw
	}
	binary.NativeEndian.PutUint16(raw, syscall.AF_INET6)
	binary.BigEndian.PutUint16(raw[offsetLID:], a.LID)
	binary.BigEndian.PutUint32(raw[offsetQPN:], a.QPN)
	copy(raw[offsetGID:], a.GID[:])
	binary.BigEndian.PutUint32(raw[offsetScope:], a.Scope)
	return raw
}

// IsIP tells an IPv4 address from a ucm one.
func (a Address) IsIP() bool { return a.IP.IsValid() }

// Validate says why no peer could connect to the address, if that is so.
func (a Address) Validate() error {
	switch {
	case a.IsIP() && (!a.IP.Is4() || a.IP.IsUnspecified()):
		return fmt.Errorf("%s is not the IPv4 address of a host", a.IP)
	case a.IsIP():
		return nil
	case a.LID == 0 || a.QPN == 0:
		return errors.New("it has neither an IPv4 address nor both a LID and a QPN")
	case a.LID > MaxLID:
		return fmt.Errorf("LID %#x is not a unicast LID", a.LID)
	case a.QPN > MaxQPN:
		return fmt.Errorf("QPN %#x has more than 24 bits", a.QPN)
	}
	return nil
}

// Reaches says why a provider with this address could not connect to remote, if that is so.
func (a Address) Reaches(remote Address) error {
	if a.IsIP() == remote.IsIP() {
		return nil
	}
	return fmt.Errorf("the sides use different kinds of provider: "+
		"this one's address is %s and the peer's is %s; ucm talks only to ucm", a, remote)
}

func (a Address) String() string {
	if a.IsIP() {
		return a.IP.String()
	}
	return fmt.Sprintf("LID %#x QPN %#x", a.LID, a.QPN)
}
