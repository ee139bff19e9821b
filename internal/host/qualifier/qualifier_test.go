package qualifier

import (
	"fmt"
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReservedPortRefusesConnectsUntilItsOwnerListens(t *testing.T) {
	seen := map[uint64]bool{}
	for range 200 {
		reservation, err := Reserve()
		require.NoError(t, err)
		t.Cleanup(reservation.Release)
		require.False(t, seen[reservation.Qualifier])
		seen[reservation.Qualifier] = true

		address := fmt.Sprintf("127.0.0.1:%d", reservation.Qualifier+scmPortOffset)
		_, err = net.Dial("tcp", address)
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)
		listener, err := net.Listen("tcp", address) // Go sets SO_REUSEADDR, as scm does.
		require.NoError(t, err)
		require.NoError(t, listener.Close())
	}
}
