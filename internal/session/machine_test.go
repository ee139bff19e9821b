package session

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyThisMachineIsLocal(t *testing.T) {
	own := []net.Addr{&net.IPNet{IP: net.IPv4(192, 0, 2, 1), Mask: net.CIDRMask(24, 32)}}
	assert.True(t, anyLocal([]net.IP{net.IPv6loopback}, own))
	assert.True(t, anyLocal([]net.IP{net.IPv4(192, 0, 2, 2), net.IPv4(192, 0, 2, 1)}, own))
	assert.False(t, anyLocal([]net.IP{net.IPv4(192, 0, 2, 2)}, own))
}
