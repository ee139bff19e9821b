package conformance

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

const rpingPort = 7174

// rpingOn starts one side of an rping as a rank of fabric.
func rpingOn(t *testing.T, fabric *softib.Fabric, rank int, side string) *process {
	library, err := softib.Library.Path()
	require.NoError(t, err)
	cmd := testenv.Command(t, "rping", side, "-a", "127.0.0.1", "-C", "1", "-v")
	cmd.Env = slices.Concat(os.Environ(), fabric.RankEnv(rank), []string{"LD_PRELOAD=" + library})
	return startCommand(t, cmd)
}

func newFabric(t *testing.T) *softib.Fabric {
	fabric, err := softib.Create(softib.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, fabric.Close()) })
	return fabric
}

// Soft-RoCE has no such outages to compare with. One server outlasts every refusal, and then serves.
func TestConnectionsDoNotCrossOutagesOrFabrics(t *testing.T) {
	const failed = 255
	fabric := newFabric(t)
	t.Setenv(softib.Variable, fabric.Dir())
	server := rpingOn(t, fabric, 0, "-s")
	server.awaitRDMA(rpingPort)

	rpingOn(t, newFabric(t), 1, "-c").endsWith(failed, "REJECTED, error 8")

	require.NoError(t, fabric.Partition(0, 1))
	rpingOn(t, fabric, 1, "-c").endsWith(failed, "UNREACHABLE, error -110")
	require.NoError(t, fabric.Heal(0, 1))

	require.NoError(t, fabric.PortDown(1))
	rpingOn(t, fabric, 1, "-c").endsWith(failed, "ROUTE_ERROR")
	require.NoError(t, fabric.PortUp(1))

	rpingOn(t, fabric, 1, "-c").passes("rdma-ping-0")
	server.passes("rdma-ping-0")
}
