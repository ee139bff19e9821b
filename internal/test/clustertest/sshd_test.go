//go:build cluster

package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

// lab is an sshd on loopback, which an ssh configuration calls node1 and node2. Nothing listens
// for the host "down".
type lab struct {
	// launcher is the value for --launcher.
	launcher string
	// cache is XDG_CACHE_HOME, and scratch DTESTX_TMPDIR, in each login.
	cache, scratch string
}

const sshdConfig = `ListenAddress 127.0.0.1:2222
HostKey %[1]s/host
AuthorizedKeysFile %[1]s/user.pub
PidFile none
StrictModes no
UsePAM no
SetEnv XDG_CACHE_HOME=%[1]s/cache DTESTX_TMPDIR=%[1]s/scratch
`

const sshConfig = `Host down
	Port 2223
Host *
	HostName 127.0.0.1
	Port 2222
	IdentityFile %[1]s/user
	IdentitiesOnly yes
	UserKnownHostsFile %[1]s/known_hosts
	HostKeyAlias lab
`

func startLab(t *testing.T) lab {
	dir := t.TempDir()
	for _, key := range []string{"host", "user"} {
		keygen := testenv.Command(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key))
		ran := testenv.Run(t, keygen)
		require.Zero(t, ran.Status, "%s", ran)
	}
	hostKey, err := os.ReadFile(filepath.Join(dir, "host.pub"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"sshd_config": fmt.Sprintf(sshdConfig, dir), "ssh_config": fmt.Sprintf(sshConfig, dir),
		"known_hosts": "lab " + string(hostKey),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	require.NoError(t, os.Mkdir(filepath.Join(dir, "scratch"), 0o700))
	if os.Getuid() == 0 { // As root, sshd needs the folder that its service would make.
		require.NoError(t, os.MkdirAll("/run/sshd", 0o755))
	}

	startDaemon(t, "Server listening", "/usr/sbin/sshd", "-D", "-e", "-f", filepath.Join(dir, "sshd_config"))
	return lab{
		launcher: "ssh -F " + filepath.Join(dir, "ssh_config"),
		cache:    filepath.Join(dir, "cache"), scratch: filepath.Join(dir, "scratch"),
	}
}

// processes lists what the lab's logins started and still runs, by its first argument.
func (l lab) processes(argument string) []int { return processes(argument, "XDG_CACHE_HOME="+l.cache) }
