//go:build cluster

package clustertest

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

const slurmConfig = `ClusterName=lab
SlurmctldHost=%[2]s(127.0.0.1)
SlurmUser=root
AuthInfo=socket=%[1]s/munge.socket
StateSaveLocation=%[1]s
SlurmdSpoolDir=%[1]s
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MessageTimeout=60
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=node1 NodeHostname=%[2]s NodeAddr=127.0.0.1 CPUs=32
PartitionName=lab Nodes=node1 Default=YES
`

// startSlurm starts a cluster of one node, node1, which srun then finds through the environment.
func startSlurm(t *testing.T) {
	require.Zero(t, os.Getuid(), "slurmd needs root")
	dir, err := os.MkdirTemp("", "slurm") // The paths of its sockets must be short.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	host, err := os.Hostname()
	require.NoError(t, err)
	host, _, _ = strings.Cut(host, ".")
	config := filepath.Join(dir, "slurm.conf")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, slurmConfig, dir, host), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "munge.key"), []byte(rand.Text()+rand.Text()), 0o600))
	t.Setenv("SLURM_CONF", config)
	addInterface(t)

	startDaemon(t, "Created", "/usr/sbin/munged", "--foreground", "--force", "--key-file", dir+"/munge.key",
		"--socket", dir+"/munge.socket", "--pid-file", dir+"/munge.pid", "--seed-file", dir+"/munge.seed")
	startDaemon(t, "Running as primary controller", "/usr/sbin/slurmctld", "-D", "-c")
	startDaemon(t, "slurmd started", "/usr/sbin/slurmd", "-D", "-N", "node1")
	require.Eventually(t, func() bool {
		state, _ := testenv.Command(t, "sinfo", "--noheader", "--format=%T").Output()
		return string(state) == "idle\n"
	}, time.Minute, 100*time.Millisecond, "the node comes up")
}

// addInterface gives the test's network an interface that leads nowhere. With loopback alone,
// mpirun refuses to start, and getaddrinfo's AI_ADDRCONFIG finds no IPv4 for Slurm.
func addInterface(t *testing.T) {
	const script = "ip link add lab type veth peer name lab-end && ip address add 192.0.2.1/24 dev lab && " +
		"ip link set lab up && ip link set lab-end up"
	ran := testenv.Run(t, testenv.Command(t, "sh", "-c", script))
	require.Zero(t, ran.Status, "%s", ran)
}
