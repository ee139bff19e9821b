package conformance

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

const (
	// toolVariable names the tool that this process is to run: it is inside `dtestx sim`.
	toolVariable = "DTESTX_TEST_TOOL"
	// toolsAtOnce is more than the cores, because most of these tools sleep for seconds.
	toolsAtOnce = 6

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
		repeated(20, byAddress("ib_send_lat -c UD -e -r 1", fmt.Sprintf(perftestLine, 2, 1000))),
		byAddress("ib_read_bw -a -c XRC -n 16", fmt.Sprintf(perftestLine, 8<<20, 16)),
	}
	for _, provider := range []string{"soft-ucm", "soft-scm", "soft-cma"} {
		tools = append(tools,
			daplTool(cDtestx+" -P "+provider, cDtestxPass), daplTool("dtest -w -P "+provider, "Test Complete. PASSED"))
	}
	// dtestcm's server takes a disconnect for an established event if it comes first, as it can over
	// scm's separate sockets. With one connection it cannot.
	tools = append(tools, dtestcmOn("soft-ucm", 200), dtestcmOn("soft-cma", 200), dtestcmOn("soft-scm", 1))
	// dapltest finds its server by IP address, which ucm has not.
	tools = append(tools, dapltestOn("soft-scm"), dapltestOn("soft-cma"))
	for _, line := range []string{
		"ibv_rc_pingpong", "ibv_rc_pingpong -e", "ibv_ud_pingpong", "ibv_ud_pingpong -e", "ibv_srq_pingpong",
	} {
		tools = append(tools, byAddress(line+" -c -n 200", `200 iters in`))
	}
	overCM := byAddress("ib_write_bw -R -b", fmt.Sprintf(perftestLine, 65536, 5000))
	tools = append(tools,
		byAddress("ibv_xsrq_pingpong -n 200", `success`),
		overCM, lateListener(overCM),
		sides("rping -a 127.0.0.1 -p 7174 -C 50 -V -v", "-s", "-c", `rdma-ping-49:`),
		sides("rping -a ::1 -p 7174 -C 50 -V -v -q", "-s", "-c", `rdma-ping-49:`),
		sides("ucmatose -c 20 -m", "-b 127.0.0.1", "-s 127.0.0.1", `return status 0`),
		sides("udaddy", "-b 127.0.0.1", "-s 127.0.0.1", `return status 0`),
		tool{"rdma_server", func(t *testing.T) {
			server := start(t, "rdma_server -s 127.0.0.1")
			start(t, "rdma_client -s 127.0.0.1").passes("end 0")
			server.passes("end 0")
		}},
	)
	for _, operation := range []string{"send", "write", "read", "atomic"} {
		for _, measure := range []string{"bw", "lat"} {
			tools = append(tools, byAddress("ib_"+operation+"_"+measure+" -n 200", `(?m)^ *\d+ +200 +\d+\.\d+`))
		}
	}
	return slices.Concat(tools, otherTransports(), libfabricTools(), ucxTools())
}

// otherTransports runs perftest on UC, XRC and SRD. No UC send outnumbers the receives posted at the start.
func otherTransports() (tools []tool) {
	const figures = `(?m)^ *\d+ +100 +\d+\.\d+`
	for _, line := range []string{
		"ib_send_bw -c UC", "ib_send_lat -c UC", "ib_write_bw -c UC",
		"ib_send_bw -c XRC -b", "ib_send_lat -c XRC", "ib_write_bw -c XRC -b", "ib_write_lat -c XRC",
		"ib_read_lat -c XRC", "ib_atomic_bw -c XRC",
		"ib_send_bw -c SRD", "ib_send_lat -c SRD", "ib_send_bw -c SRD -b -r 8", "ib_send_lat -c SRD -s 4096",
	} {
		tools = append(tools, byAddress(line+" -n 100", figures))
	}
	return append(tools, byAddress("ibv_uc_pingpong -c -n 200", `200 iters in`),
		byAddress("ib_write_bw -c XRC -q 2 -n 50", figures))
}

// profile is the device that has the tool's transport.
func (each tool) profile() string {
	if strings.Contains(each.name, "-c SRD") {
		return "efa"
	}
	return softib.DefaultProfile
}

// sides is a tool whose server and client differ in their flags. The client must print pattern.
// It starts first, so that a flaw in testenv.ListenFirst does not hide behind a head start.
func sides(line, serverFlags, clientFlags, pattern string) tool {
	return tool{line, func(t *testing.T) {
		client, server := start(t, line+" "+clientFlags), start(t, line+" "+serverFlags)
		client.passes(pattern)
		server.passes("")
		require.NotContains(t, server.output(), "invalid data")
	}}
}

// byAddress is a tool whose client is told the server's address.
func byAddress(line, pattern string) tool { return sides(line, "", "127.0.0.1", pattern) }

// lateListener forces perftest's race. With -R its sides shake hands, and only then does the server
// listen for the measured connection. A client that is refused tries again with ids that it has freed.
func lateListener(once tool) tool {
	return tool{once.name + " with a late listener", func(t *testing.T) {
		late := testenv.CC(t, "testdata/late_listen.c", "-shared", "-fPIC", "-ldl")
		t.Setenv("LD_PRELOAD", late+":"+os.Getenv("LD_PRELOAD"))
		once.run(t)
	}}
}

func repeated(times int, once tool) tool {
	return tool{once.name, func(t *testing.T) {
		for range times {
			once.run(t)
		}
	}}
}

// daplTool is one of DAPL's own tools. Both sides must print pattern.
func daplTool(line, pattern string) tool {
	return tool{strings.TrimPrefix(line, "/usr/bin/"), func(t *testing.T) {
		client, server := start(t, line+" -h 127.0.0.1"), start(t, line)
		client.passes(pattern)
		server.passes(pattern)
	}}
}

func dtestcmOn(provider string, connections int) tool {
	line := fmt.Sprintf("dtestcm -w -c %d -b %d -P %s", connections, min(connections, 50), provider)
	return daplTool(line, fmt.Sprintf("(?s)ALL %d CONNECTED.*Test Complete", connections))
}

func dapltestOn(provider string) tool {
	const transactions = " client RW 4096 1 server RW 2048 4 server RR 1024 1 client RR 2048 1" +
		" client SR 1024 3 -f server SR 256 3 -f"
	flags := " -n 20000 -D " + provider
	return tool{"dapltest -D " + provider, func(t *testing.T) {
		server := start(t, "dapltest -T S"+flags)
		client := start(t, "dapltest -T T -s 127.0.0.1 -V -t 4 -w 2 -i 50"+flags+transactions)
		client.passes(`Total RDMA Write +: +\d`)
		start(t, "dapltest -T Q -s 127.0.0.1"+flags).passes("")
		server.passes("")
		require.NotRegexp(t, `(?i)error|fail|mismatch`, client.output()+server.output())
	}}
}

// TestStockToolsRunUnmodified gives each tool a fabric and a network of its own, by running again inside them.
func TestStockToolsRunUnmodified(t *testing.T) {
	if name := os.Getenv(toolVariable); name != "" {
		for _, each := range stockTools() {
			if each.name == name {
				each.run(t)
				return
			}
		}
		t.Fatalf("no tool is named %q", name)
	}
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	only := "-test.run=^" + regexp.QuoteMeta(t.Name()) + "$"
	listenFirst := testenv.ListenFirst(t)
	var running sync.WaitGroup
	turns := make(chan struct{}, toolsAtOnce)
	for _, each := range stockTools() {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(each.name, func(t *testing.T) {
				again := []string{"sim", "--profile", each.profile(), "--", listenFirst, self, "-test.v", only}
				cmd := testenv.Netns(testenv.Command(t, testenv.Binary(t), again...))
				cmd.Env = append(os.Environ(), toolVariable+"="+each.name)
				startCommand(t, cmd).passes("--- PASS")
			})
		})
	}
	running.Wait()
}
