package conformance

import (
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

const (
	// toolVariable names the tool that this process is to run: it is inside `dtestx sim`.
	toolVariable = "DTESTX_TEST_TOOL"
	// toolsAtOnce is more than the cores, because most of these tools sleep for seconds.
	toolsAtOnce = 6

	daplPort     = 15828
	verbsPort    = 18515
	cDtestx      = "/usr/bin/dtestx"
	cDtestxPass  = "immed/atomic test PASSED"
	perftestLine = `(?m)^ *%d +%d +\d+\.\d+` // bytes, iterations and a first figure
)

// tool is a server and a client of one of Debian's programs.
type tool struct {
	name string
	run  func(t *testing.T)
}

func stockTools() []tool {
	tools := []tool{ // The longest go first.
		repeated(20, overTCP("ib_send_lat -c UD -e -r 1", fmt.Sprintf(perftestLine, 2, 1000))),
		overTCP("ib_read_bw -a -c XRC -n 16", fmt.Sprintf(perftestLine, 8<<20, 16)),
	}
	for _, provider := range []string{"soft-ucm", "soft-scm", "soft-cma"} {
		tools = append(tools, cDtestxOn(provider), dtestOn(provider))
	}
	// dtestcm's server takes a disconnect for an established event if it comes first, as it can over
	// scm's separate sockets. With one connection it cannot.
	tools = append(tools, dtestcmOn("soft-ucm", 200), dtestcmOn("soft-cma", 200), dtestcmOn("soft-scm", 1))
	// dapltest finds its server by IP address, which ucm has not.
	tools = append(tools, dapltestOn("soft-scm"), dapltestOn("soft-cma"))
	for _, line := range []string{
		"ibv_rc_pingpong", "ibv_rc_pingpong -e", "ibv_ud_pingpong", "ibv_ud_pingpong -e", "ibv_srq_pingpong",
	} {
		tools = append(tools, overTCP(line+" -c -n 200", `200 iters in`))
	}
	tools = append(tools,
		overTCP("ibv_xsrq_pingpong -n 200", `success`),
		overRDMA("ib_write_bw -R -b", "", "127.0.0.1", verbsPort, fmt.Sprintf(perftestLine, 65536, 5000)),
		overRDMA("rping -a 127.0.0.1 -p 7174 -C 50 -V -v", "-s", "-c", 7174, `rdma-ping-49:`),
		overRDMA("rping -a ::1 -p 7174 -C 50 -V -v -q", "-s", "-c", 7174, `rdma-ping-49:`),
		overRDMA("ucmatose -c 20 -m", "-b 127.0.0.1", "-s 127.0.0.1", 7471, `return status 0`),
		overRDMA("udaddy", "-b 127.0.0.1", "-s 127.0.0.1", 7174, `return status 0`),
		tool{"rdma_server", func(t *testing.T) {
			server := start(t, "rdma_server -s 127.0.0.1")
			server.awaitRDMA(7471)
			start(t, "rdma_client -s 127.0.0.1").passes("end 0")
			server.passes("end 0")
		}},
	)
	for _, operation := range []string{"send", "write", "read", "atomic"} {
		for _, measure := range []string{"bw", "lat"} {
			tools = append(tools, overTCP("ib_"+operation+"_"+measure+" -n 200", `(?m)^ *\d+ +200 +\d+\.\d+`))
		}
	}
	return tools
}

// overTCP is a tool whose sides meet on a TCP port. The client must print pattern.
func overTCP(line, pattern string) tool {
	return tool{line, func(t *testing.T) {
		server := start(t, line)
		server.awaitTCP(verbsPort)
		start(t, line+" 127.0.0.1").passes(pattern)
		server.passes("")
		require.NotContains(t, server.output(), "invalid data")
	}}
}

// overRDMA is a tool whose sides meet through the connection manager.
func overRDMA(line, serverFlags, clientFlags string, port int, pattern string) tool {
	return tool{line, func(t *testing.T) {
		server := start(t, line+" "+serverFlags)
		server.awaitRDMA(port)
		start(t, line+" "+clientFlags).passes(pattern)
		server.passes("")
	}}
}

func repeated(times int, once tool) tool {
	return tool{once.name, func(t *testing.T) {
		for range times {
			once.run(t)
		}
	}}
}

// startLateClient works round a race in the C dtestx and dtest: the server sends its address before
// it listens there, and the client does not retry. The test takes the address, waits until the
// server prints ready, and only then passes the address to the client.
func startLateClient(server *process, ready, client string, answers bool) *process {
	t := server.t
	address := fmt.Sprintf("127.0.0.1:%d", daplPort)
	server.awaitTCP(daplPort)
	fromServer, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = fromServer.Close() })
	message := make([]byte, 128)
	size, err := io.ReadAtLeast(fromServer, message, 1)
	require.NoError(t, err)
	if answers { // A connected test makes no use of the client's address.
		_, err = fromServer.Write(message)
		require.NoError(t, err)
	}
	server.awaitText(ready)

	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if toClient, err := listener.Accept(); err == nil {
			_, _ = toClient.Write(message[:size])
			_, _ = io.Copy(io.Discard, toClient)
			_ = toClient.Close()
		}
	}()
	return start(t, client)
}

func cDtestxOn(provider string) tool {
	line := cDtestx + " -P " + provider
	return tool{"dtestx -P " + provider, func(t *testing.T) {
		server := start(t, "stdbuf -oL "+line+" -v")
		startLateClient(server, "waiting for connect[0] request", line+" -h 127.0.0.1", true).passes(cDtestxPass)
		server.passes(cDtestxPass)
	}}
}

func dtestOn(provider string) tool {
	line := "dtest -w -P " + provider
	return tool{line, func(t *testing.T) {
		server := start(t, "stdbuf -oL "+line)
		startLateClient(server, "waiting for connect request", line+" -h 127.0.0.1", false).passes("Test Complete. PASSED")
		server.passes("Test Complete. PASSED")
	}}
}

func dtestcmOn(provider string, connections int) tool {
	line := fmt.Sprintf("dtestcm -w -c %d -b %d -P %s", connections, min(connections, 50), provider)
	complete := fmt.Sprintf("(?s)ALL %d CONNECTED.*Test Complete", connections)
	return tool{line, func(t *testing.T) {
		server := start(t, line)
		server.awaitTCP(daplPort)
		start(t, line+" -h 127.0.0.1").passes(complete)
		server.passes(complete)
	}}
}

func dapltestOn(provider string) tool {
	const transactions = " client RW 4096 1 server RW 2048 4 server RR 1024 1 client RR 2048 1 client SR 1024 3 -f server SR 256 3 -f"
	flags := " -n 20000 -D " + provider
	return tool{"dapltest -D " + provider, func(t *testing.T) {
		server := start(t, "stdbuf -oL dapltest -T S"+flags)
		server.awaitText("Service Point Ready")
		client := start(t, "dapltest -T T -s 127.0.0.1 -V -t 4 -w 2 -i 50"+flags+transactions)
		client.passes(`Total RDMA Write +: +\d`)
		start(t, "dapltest -T Q -s 127.0.0.1"+flags).passes("")
		server.passes("")
		require.NotRegexp(t, `(?i)error|fail|mismatch`, client.output()+server.output())
	}}
}

// TestStockToolsRunUnmodified gives each tool a fabric and a network of its own, by running again inside them.
func TestStockToolsRunUnmodified(t *testing.T) {
	t.Parallel()
	if name := os.Getenv(toolVariable); name != "" {
		for _, each := range stockTools() {
			if each.name == name {
				each.run(t)
				return
			}
		}
		t.Fatalf("no tool is named %q", name)
	}
	self, err := os.Executable()
	require.NoError(t, err)
	again := []string{"sim", "--", self, "-test.v", "-test.run=^" + regexp.QuoteMeta(t.Name()) + "$"}
	var running sync.WaitGroup
	turns := make(chan struct{}, toolsAtOnce)
	for _, each := range stockTools() {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(each.name, func(t *testing.T) {
				cmd := testenv.Netns(testenv.Command(t, testenv.Binary(t), again...))
				cmd.Env = append(os.Environ(), toolVariable+"="+each.name)
				startCommand(t, cmd).passes("--- PASS")
			})
		})
	}
	running.Wait()
}
