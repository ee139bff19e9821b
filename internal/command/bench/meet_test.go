package bench

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// server is one that waits on loopback, on a fabric of its own.
type server struct {
	cmd    *exec.Cmd
	output *bufio.Reader
	port   string
}

func oneSide(t *testing.T, env []string, line string) *exec.Cmd {
	cmd := testenv.Command(t, testenv.Binary(t), strings.Fields("bench "+patient+" "+line)...)
	cmd.Env = env
	return cmd
}

func startServer(t *testing.T, line string) *server {
	t.Helper()
	fabric, err := softib.Create(softib.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, fabric.Close()) })
	s := &server{cmd: oneSide(t, append(os.Environ(), fabric.Env()...), "--bind 127.0.0.1 --port 0 "+line)}
	pipe, err := s.cmd.StdoutPipe()
	require.NoError(t, err)
	s.cmd.Stderr, s.output = s.cmd.Stdout, bufio.NewReader(pipe)
	require.NoError(t, s.cmd.Start())
	s.port = s.await(t, "waiting for a client on TCP port ")
	return s
}

// await returns the rest of the first line that begins so.
func (s *server) await(t *testing.T, beginning string) string {
	t.Helper()
	for seen := ""; ; {
		line, err := s.output.ReadString('\n')
		seen += line
		require.NoError(t, err, seen)
		if rest, found := strings.CutPrefix(line, beginning); found {
			return strings.TrimSpace(rest)
		}
	}
}

func (s *server) client(t *testing.T, line string) *exec.Cmd {
	return oneSide(t, s.cmd.Env, line+" 127.0.0.1 --port "+s.port)
}

func (s *server) end() (status int, output string) {
	rest, _ := io.ReadAll(s.output)
	_ = s.cmd.Wait()
	return s.cmd.ProcessState.ExitCode(), string(rest)
}

func TestServerTakesTheClientsPlan(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"soft-ucm", "soft-cma"} {
		ours, theirs := filepath.Join(t.TempDir(), "server.json"), filepath.Join(t.TempDir(), "client.json")
		s := startServer(t, "-P "+provider+" --json "+ours)
		ran := testenv.Run(t, s.client(t, "send-bw -b -q2 -n 20 --min-size 1K --max-size 3K --count 2 "+
			"--verify -P "+provider+" --json "+theirs))
		require.Zero(t, ran.Status, "%v", ran)
		status, output := s.end()
		require.Zero(t, status, output)
		assert.Contains(t, output, "send-bw RC both ways")
		assert.Len(t, results(t, ours), 3)
		assert.Equal(t, results(t, theirs), results(t, ours))
	}
}

func TestBothSidesGiveARefusal(t *testing.T) {
	t.Parallel()
	for line, says := range map[string]string{
		"read-bw":             "the server was started for send-bw, and the client asks for read-bw",
		"send-bw -c UD -s 8K": "needs 8192 bytes in a datagram (the MTU), and the limit is 4096",
		"send-bw -c SRD":      "soft0 has no SRD transport",
	} {
		s := startServer(t, "send-bw -P soft-ucm")
		ran := testenv.Run(t, s.client(t, line+" -P soft-ucm"))
		status, output := s.end()
		assert.Equal(t, []int{2, 2}, []int{status, ran.Status})
		assert.Contains(t, output, says)
		assert.Contains(t, ran.Stderr, says)
	}
}

func TestServerNoticesItsClientDie(t *testing.T) {
	t.Parallel()
	s := startServer(t, "-P soft-ucm")
	client := s.client(t, "read-lat -e -D 1h -P soft-ucm")
	require.NoError(t, client.Start())
	s.await(t, " #bytes")
	require.NoError(t, client.Process.Kill())
	_ = client.Wait()
	status, output := s.end()
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "the client is gone")
}
