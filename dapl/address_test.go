package dapl_test

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/dapl"
)

func TestAddressRoundTripsThroughBytes(t *testing.T) {
	raw := make([]byte, 28)
	for i := range raw {
		raw[i] = byte(i + 1)
	}
	for _, family := range []uint16{0, syscall.AF_INET6} {
		binary.NativeEndian.PutUint16(raw, family)
		assert.Equal(t, raw, ok(dapl.AddressFromBytes(raw))(t).Bytes())
	}
	binary.NativeEndian.PutUint16(raw, syscall.AF_INET)
	address := ok(dapl.AddressFromBytes(raw[:16]))(t)
	assert.Equal(t, raw[:16], address.Bytes())
	assert.Equal(t, "5.6.7.8:772", address.String())
}

func TestAddressFromBytesRefusesOtherLengths(t *testing.T) {
	for _, n := range []int{0, 15, 17, 27, 29} {
		_, err := dapl.AddressFromBytes(make([]byte, n))
		assert.ErrorContains(t, err, fmt.Sprintf("not %d", n))
	}
}

func TestAddressFromIP(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.1": "192.0.2.1", "::ffff:192.0.2.1": "192.0.2.1", "2001:db8::1": "2001:db8::1",
	} {
		assert.Equal(t, want, dapl.AddressFromIP(netip.MustParseAddr(text)).AddrPort().Addr().String())
	}
	assert.Equal(t, "no address", dapl.AddressFromIP(netip.Addr{}).String())
}
