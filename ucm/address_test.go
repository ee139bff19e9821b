package ucm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSockaddrLayout(t *testing.T) {
	address := Address{LID: 0x0102, QPN: 0x030405, GID: [16]byte{0: 0xfe, 15: 9}, Scope: 4}
	raw := address.Sockaddr()
	assert.Equal(t, []byte{1, 2, 0, 3, 4, 5, 0xfe}, raw[2:9])
	assert.Equal(t, []byte{9, 0, 0, 0, 4}, raw[23:])
	assert.Equal(t, []byte{127, 0, 0, 1}, scmMessage.Address.Sockaddr()[4:8])

	for _, want := range []Address{address, scmMessage.Address} {
		got, err := ParseSockaddr(want.Sockaddr())
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestBadSockaddrs(t *testing.T) {
	for says, raw := range map[string][]byte{
		"of 3 bytes":  {1, 2, 3},
		"of 20 bytes": ucmMessage.Address.Sockaddr()[:20],
		"family 0":    make([]byte, sizeUCM),
	} {
		_, err := ParseSockaddr(raw)
		assert.ErrorContains(t, err, says)
	}
}

func TestUCMReachesOnlyUCM(t *testing.T) {
	assert.NoError(t, ucmMessage.Address.Reaches(Address{LID: 2, QPN: 3}))
	assert.ErrorContains(t, ucmMessage.Address.Reaches(scmMessage.Address), "different kinds of provider")
}
