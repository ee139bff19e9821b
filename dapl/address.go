package dapl

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"syscall"
	"unsafe"
)

// Address is an adapter's address as the bytes of a C sockaddr, padded with zeros. scm and cma use
// a sockaddr_in; ucm lays its LID, QP number and GID over a sockaddr_in6.
type Address [syscall.SizeofSockaddrInet6]byte

// AddressFromBytes converts the bytes of a sockaddr_in or a sockaddr_in6.
func AddressFromBytes(sockaddr []byte) (Address, error) {
	var a Address
	if len(sockaddr) != syscall.SizeofSockaddrInet4 && len(sockaddr) != len(a) {
		return a, fmt.Errorf("dapl: a socket address has %d or %d bytes, not %d",
			syscall.SizeofSockaddrInet4, len(a), len(sockaddr))
	}
	copy(a[:], sockaddr)
	return a, nil
}

// AddressFromIP converts an IP address, with port 0 and without its zone.
func AddressFromIP(ip netip.Addr) Address {
	var a Address
	if ip = ip.Unmap(); ip.Is4() {
		binary.NativeEndian.PutUint16(a[:], syscall.AF_INET)
		copy(a[4:], ip.AsSlice())
	} else if ip.IsValid() {
		binary.NativeEndian.PutUint16(a[:], syscall.AF_INET6)
		copy(a[8:], ip.AsSlice())
	}
	return a
}

// Family is the address family, such as syscall.AF_INET. Peer addresses that ucm reports have none.
func (a Address) Family() uint16 { return binary.NativeEndian.Uint16(a[:]) }

// Bytes returns the sockaddr: 16 bytes for AF_INET, otherwise 28.
func (a Address) Bytes() []byte {
	if a.Family() == syscall.AF_INET {
		return a[:syscall.SizeofSockaddrInet4]
	}
	return a[:]
}

// AddrPort returns the IP address and port. For ucm these are the GID and the LID.
func (a Address) AddrPort() netip.AddrPort {
	port := binary.BigEndian.Uint16(a[2:])
	if a.Family() == syscall.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(a[4:])), port)
	}
	return netip.AddrPortFrom(netip.AddrFrom16([16]byte(a[8:])), port)
}

func (a Address) String() string {
	switch {
	case a == Address{}:
		return "no address"
	case a.Family() == syscall.AF_INET:
		return a.AddrPort().String()
	}
	return fmt.Sprintf("%v flow %#x", a.AddrPort(), binary.BigEndian.Uint32(a[4:]))
}

// copyAddress reads a provider's sockaddr, and no more than its family says is there.
func copyAddress(p unsafe.Pointer) (a Address) {
	if p == nil {
		return a
	}
	copy(a[:], unsafe.Slice((*byte)(p), syscall.SizeofSockaddrInet4))
	if a.Family() != syscall.AF_INET {
		a = *(*Address)(p)
	}
	return a
}
