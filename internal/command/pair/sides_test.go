package pair

import (
	"net"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestTwoTerminalsMeetOnTheDefaultFabric(t *testing.T) {
	terminals := stage{t, []string{scratch.RootVariable + "=" + t.TempDir()}}
	server, port := terminals.server()
	terminals.client(port, "-U8", "-mb", "512").ends(exit.Passed,
		"Running as Client - soft-ucm UD test 8 endpoint(s) v209", udPassed)
	server.ends(exit.Passed, "Taking the client's options: -U 8 -m -b 512", "received 8 datagrams of 472 bytes", udPassed)
	assert.Regexp(t, `\d+ Local Address AF_INET6 - \S+ flowinfo\(QPN\)=0x\w+, port\(LID\)=0x\w+\n`, server.text())
}

func TestTheLastOfTwoFlagsWins(t *testing.T) {
	s := newStage(t, "")
	server, port := s.server("-c", "-s", "-U", "9", "-u", "-h", loopback)
	s.client(port, "-u", "-U4").ends(exit.Passed)
	server.ends(exit.Passed, "Running as Server - soft-ucm UD test 4 endpoint(s)")
}

func TestAClientWaitsForItsServer(t *testing.T) {
	if !testenv.OwnNetwork(t) {
		return
	}
	s := newStage(t, "")
	client := s.start("-Psoft-scm", "-s", "-h", "localhost", patient)
	client.await(`no server yet .*pid=\d+ role=client`)
	s.start("-Psoft-scm", patient).ends(exit.Passed, "Local Address AF_INET - 127.0.0.1 port 31112", connectedPassed)
	client.ends(exit.Passed, connectedPassed)

	s.start("-Psoft-scm", "-h", loopback, "--timeout=100ms").ends(exit.CannotRun,
		"no server at TCP 127.0.0.1:15828 after trying for 100ms: connection refused", "an address of the server's host")
}

func TestABusyQualifier(t *testing.T) {
	if !testenv.OwnNetwork(t) {
		return
	}
	holder, err := net.Listen("tcp", loopback+":32112")
	require.NoError(t, err)
	defer func() { _ = holder.Close() }()
	s := newStage(t, "")
	server := s.start("-Psoft-scm", patient)
	s.start("-Psoft-scm", "-h", loopback, patient).ends(exit.Passed)
	server.ends(exit.Passed, "qualifier 31112 is busy (with scm, that is TCP port 32112)")
}

func TestABusyPort(t *testing.T) {
	s := newStage(t, "")
	_, port := s.server()
	s.start("-Psoft-ucm", "--bind", loopback, "--port", port).ends(exit.CannotRun, "TCP port "+port+" is busy")
}

func TestDisagreementsStopBothSides(t *testing.T) {
	for _, c := range []struct{ server, client, says string }{
		{"-u", "", "the server has -U 4 and the client the connected test"},
		{"-U2 -m -b300", "-U3", "-U 2 and the client -U 3; the server has -m and the client no -m; " +
			"the server has -b 300 and the client -b 256"},
		{"", "-b 67108865", "a server takes at most 67108864 from its client"},
		{"", "-P soft-scm", "the server's provider is ucm and the client's is scm"},
	} {
		s := newStage(t, "")
		server, port := s.server(strings.Fields(c.server)...)
		s.client(port, strings.Fields(c.client)...).ends(exit.CannotRun, c.says)
		server.ends(exit.CannotRun, c.says)
	}

	server, port := newStage(t, "").server()
	newStage(t, "").client(port).ends(exit.CannotRun, "different software fabrics")
	server.ends(exit.CannotRun, "different software fabrics")
}

func TestSettingsThatDifferAreNamedOnBothSides(t *testing.T) {
	s := newStage(t, "")
	server, port := s.with("DAPL_ACK_RETRY=5").server()
	for _, side := range []*process{s.with("DAPL_ACK_RETRY=6").client(port), server} {
		side.ends(exit.Passed)
		assert.Regexp(t, `DAPL_ACK_RETRY.*(5.*6|6.*5)`, side.text())
	}
}

func TestMemlockIsExplainedOnBothSides(t *testing.T) {
	s := newStage(t, "")
	server, port := s.server()
	client := s.with("LD_PRELOAD="+planter(t), "PLANTED_BUG=memlock").run(
		"prlimit", "--memlock=65536", testenv.Binary(t), "-Psoft-ucm", "-h", loopback, "--port", port, "-b4000000", patient)
	for _, side := range []*process{client, server} {
		side.ends(exit.CannotRun, "the memlock limit is 65536 bytes", "ulimit -l")
		assert.Regexp(t, `8000\d+ bytes must be locked`, side.text())
	}
}

func TestAFailureIsPrintedByBothSides(t *testing.T) {
	s := newStage(t, "drop:req:all")
	server, port := s.server()
	const failure = "connect: timed out after 2s waiting for the connection (the peer's fabric address is LID"
	s.client(port, "--timeout=2s").ends(exit.Failed, failure, "test FAILED")
	server.ends(exit.Failed, "the client failed: "+failure, "test FAILED")
}

func TestASideThatIsKilledInMidTest(t *testing.T) {
	for _, victim := range []string{"server", "client"} {
		s := newStage(t, "drop:req:all") // That holds both sides in the same step.
		server, port := s.server("-v")
		dying, other := server, s.client(port, "-v")
		if victim == "client" {
			dying, other = other, dying
		}
		other.await(`step: connect`)
		worker, err := strconv.Atoi(dying.await(`step: connect.*pid=(\d+)`)[1])
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(worker, syscall.SIGKILL))
		dying.ends(exit.CannotRun, "was killed by SIGKILL from outside, so there is no verdict")
		other.ends(exit.Failed, "connect: the "+victim+" is gone")
	}
}

func TestInterruptingAWaitingServer(t *testing.T) {
	server, port := newStage(t, "").server()
	before := server.text()
	require.NoError(t, server.cmd.Process.Signal(syscall.SIGINT))
	server.ends(exit.OfSignal(syscall.SIGINT))
	assert.Equal(t, "dtestx: interrupted by SIGINT\n", strings.TrimPrefix(server.text(), before))

	successor, err := net.Listen("tcp", net.JoinHostPort(loopback, port))
	require.NoError(t, err, "the port is free again")
	assert.NoError(t, successor.Close())
}
